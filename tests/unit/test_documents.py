import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_o1.documents import Document, Unreadable, extract
from tests.support.documents import archive, docx, pdf

NOTES = "# Café notes\n\nZoë paid £5 for a “crème brûlée” in Besançon.\n\n- <b>stays</b> as written"
LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<00> <00>]"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n"])
def test_text_reads_the_same_however_it_was_saved(encoding, newline):
    assert extract(NOTES.replace("\n", newline).encode(encoding), name="notes.md") == Document("Café notes", NOTES)


@pytest.mark.parametrize(
    "text", ["Zoë\n", "It costs £5.", "Señor Muñoz", "naïve", "ação", "Ærø – Århus", "São Tomé", "5 €", "20 °C"]
)
def test_a_few_words_in_windows_1252_are_not_taken_for_another_script(text):
    assert extract(text.encode("cp1252")).text == text.strip()


@pytest.mark.parametrize(
    ("charset", "text"),
    [
        ("gb2312", "北京是中国的首都"),
        ("big5", "臺北是一座城市"),
        ("shift_jis", "東京は日本の首都です"),
        ("iso-2022-jp", "東京は日本の首都です"),
        ("euc-kr", "서울은 수도입니다"),
        ("koi8-r", "Москва"),
        ("iso-8859-2", "Łódź"),
        ("windows-1253", "Αθήνα"),
    ],
)
def test_a_declared_charset_is_obeyed_wherever_it_is_declared(charset, text):
    body = f"<p>{text}</p>".encode(charset)
    equivalent = f'<meta http-equiv="Content-Type" content="text/html; charset={charset}">'
    assert extract(body, content_type=f"text/html; charset={charset}").text == text
    assert extract(f"<meta charset='{charset}'>".encode() + body).text == text
    assert extract(f"<html><!--{' ' * 3000}-->{equivalent}".encode() + body).text == text


def test_utf_8_survives_a_wrong_label_and_a_stray_byte():
    text = "Grüße aus Köln, schöne Größe. " * 5
    assert extract(f"<meta charset=latin1><p>{text}".encode()).text == text.strip()
    assert extract(f"<meta charset=utf-8><p>{text}".encode() + b"\xff.").text.startswith(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_beats_every_label(encoding):
    data = "\ufeff<meta charset=koi8-r><p>Zürich 東京".encode(encoding)
    assert extract(data, content_type="text/html; charset=iso-8859-1").text == "Zürich 東京"


@pytest.mark.parametrize("label", [{"name": "a.md"}, {"content_type": "text/markdown"}])
def test_markdown_may_begin_with_html_and_quote_a_pdf_header(label):
    text = "<title>Notes</title>\n\nIf a<b and c>d, it starts with %PDF-1.7 and ends with %%EOF"
    assert extract(text.encode(), **label).text == text


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.docx", rb"{\rtf1\ansi Hello}", "RTF"),
        ("a.pdf", b"version https://git-lfs.github.com/spec/v1\nsize 12", "git lfs pull"),
        ("a.pdf", b"<html>Please log in", "not a PDF"),
    ],
)
def test_a_file_that_is_not_what_its_name_says_is_refused(name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        extract(data, name=name)


def test_nul_bytes_are_dropped():
    assert extract(b"one\0 two").text == extract(b"<html><p>one\0 two").text == "one two"


@pytest.mark.parametrize("before", [b"", b"\r\nNotice: a script printed this\n"])
@pytest.mark.parametrize("after", [b"", b"\n<!-- This page was made in 0.2 seconds by a script -->"])
def test_a_pdf_is_read_to_its_end_whatever_it_is_called(before, after):
    pages = [f"This is page {n}." for n in range(1, 101)]
    assert extract(before + pdf(*pages) + after, name="a.html", content_type="text/html").text == "\n\n".join(pages)


def test_a_docx_keeps_its_tables_and_leaves_out_deleted_text():
    cell = "<tc><p><r><t>{}</t></r></p></tc>".format
    body = (
        "<p><r><t>Har</t></r><r><t>bour</t><tab/><t>dues</t></r><del><r><delText>old</delText></r></del></p><p/>"
        f"<tbl><tr>{cell('Ship')}{cell('Flag')}{cell('Fee')}</tr><tr>{cell('Tern')}{cell('')}{cell('40')}</tr></tbl>"
    )
    assert extract(docx(body, "Dues")) == Document("Dues", "Harbour dues\nShip | Flag | Fee\nTern |  | 40")


def run(text, style=""):
    return f"<r><rPr>{style}</rPr><t>{text}</t></r>"


RAISED = "<vertAlign val='superscript'/>"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (run(10) + run(6, RAISED) + run(" on the 1") + run("st", RAISED), "10^6 on the 1st"),
        (run(10) + run("-", RAISED) + "<proofErr/>" + run(3, RAISED), "10^-3"),
        (run(99, "<strike/>") + run(49, "<strike val='0'/>"), "~~99~~49"),
        (run("Unseen", "<vanish/>") + run("Seen", "<vanish val='false'/>"), "Seen"),
        (f"<oMath><f><num>{run(1)}</num><den>{run(2)}</den></f></oMath>", r"$\frac{1}{2}$"),
        (
            f"<oMath><rad><deg/><e><sSup><e><d><e>{run('a+b')}</e></d></e><sup>{run(3)}</sup></sSup></e></rad></oMath>",
            r"$\sqrt{(a+b)^{3}}$",
        ),
        (
            f"<oMath><nary><naryPr><chr val='∑'/></naryPr><sub>{run('i')}</sub><sup/><e>{run('x')}</e></nary></oMath>",
            "$∑_{i} x$",
        ),
        (f"<tr><tc><tcPr><gridSpan val='2'/></tcPr>{run(1871)}</tc><tc>{run(1902)}</tc></tr>", "1871 | 1871 | 1902"),
    ],
)
def test_a_docx_reads_as_it_looks(body, text):
    assert extract(docx(f"<p>{body}</p>")).text == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no text"),
        (b"<html><script>start()</script><div id=app></div>", "no text"),
        (random.Random(0).randbytes(5000), "not HTML, PDF, DOCX or text"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not HTML, PDF, DOCX or text"),
        (pdf("", ""), "OCR"),
        (pdf("secret", trailer=LOCK), "password"),
        (pdf("cut short")[:60], "damaged"),
        (docx("<p/>")[:80], "damaged"),
        (docx("<p>"), "damaged"),
        (archive({"xl/workbook.xml": "<a/>"}), "not a DOCX"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save it as DOCX"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_names_the_cause(data, cause):
    with pytest.raises(Unreadable, match=cause):
        extract(data)


def test_a_docx_that_inflates_hugely_is_refused():
    with pytest.raises(Unreadable, match="inflates"):
        extract(archive({"word/document.xml": b" " * 100_000_001}))


@given(st.sampled_from([b"", b"<html>", b"%PDF-", b"PK\x03\x04", b"\xff\xfe", b"<meta charset=gbk>"]), st.binary())
def test_any_bytes_give_storable_text_or_a_cause(start, rest):
    with suppress(Unreadable):
        document = extract(start + rest)
        assert document.text
        assert b"\0" not in (document.title + document.text).encode()
