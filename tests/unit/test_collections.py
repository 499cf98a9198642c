import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_o1.collections import indexing, json_lines
from search_o1.collections.chunks import MAX_CHUNK_BYTES, split
from search_o1.documents import Unreadable

PIECES = st.sampled_from(["word ", "End. ", "\n", "\n\n", "\n## Heading\n", "湖水。", "x", "🌊", " "])


def read(data):
    return [(line, document.title, document.text) for line, document in json_lines.read(io.BytesIO(data))]


@given(st.lists(st.tuples(PIECES, st.integers(1, 900)), max_size=12))
def test_chunks_are_bounded_word_for_word_and_lose_nothing(runs):
    text = "".join(piece * times for piece, times in runs)
    chunks = list(split(text))
    assert all(chunk in text and 0 < len(chunk.encode()) <= MAX_CHUNK_BYTES for chunk in chunks)
    assert "".join("".join(chunks).split()) == "".join(text.split())


def test_a_heading_starts_a_chunk():
    body = "A sentence of some length. " * 50
    assert [chunk[:6] for chunk in split(f"# One\n\n{body}\n\n## Two\n\n{body}")] == ["# One\n", "## Two"]


def test_wrapped_text_is_cut_between_sentences():
    assert {chunk[-7:] for chunk in split("This sentence is\nwrapped in the\nmiddle. " * 200)} == {"middle."}


@pytest.mark.parametrize(
    ("record", "title", "text"),
    [
        ({"title": "Tide", "text": "It turns.", "id": 1}, "Tide", "It turns."),
        ({"id": "0", "contents": '"Tide"\nIt turns.\nTwice.'}, "Tide", "It turns.\nTwice."),
        ({"contents": "It turns."}, "", "It turns."),
        ({"title": "Tide", "contents": "It turns.\nTwice."}, "Tide", "It turns.\nTwice."),
        ({"title": 1984, "text": "A year."}, "1984", "A year."),
        ({"title": float("nan"), "text": "It\x00 turns.\ud800"}, "", "It turns."),
        ({"title": "Tide", "text": None}, "Tide", "Tide"),
    ],
)
def test_a_line_gives_its_title_and_text(record, title, text):
    assert read(json.dumps(record).encode()) == [(1, title, text)]


LONG = "A long first paragraph. " * 20 + "The code is ZX81."


@pytest.mark.parametrize("record", [{"contents": f"{LONG}\nMore."}, {"title": LONG, "text": "More."}])
def test_a_title_that_is_too_long_to_keep_is_not_lost(record):
    assert read(json.dumps(record).encode())[0][2] == f"{LONG}\nMore."


def test_an_own_html_file_loses_only_its_navigation_and_what_is_hidden(tmp_path):
    (page := tmp_path / "a.html").write_text(
        f"<nav>Home</nav><div><p>{LONG}</div><div class=comments>Agreed.</div><p hidden>No</p><footer>Call 12.</footer>"
    )
    assert [chunk.text for chunk in indexing.read(page, "a.html")] == [f"{LONG}\nAgreed.\nCall 12."]


def test_a_file_saved_on_windows_reads_the_same():
    data = '\ufeff{"text": "潮\u2028汐"}\r\n\r\n  \r\n{"text": "two"}\r\n'.encode()
    assert read(data) == [(1, "", "潮\u2028汐"), (4, "", "two")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "is not JSON"),
        (b'["text"]', "must be an object"),
        (b'{"body": "words"}', 'must be an object with "text"'),
        (b'{"text": ["words"]}', 'has a "text" that is not a string'),
        (b'{"text": "caf\xe9"}', "is not UTF-8"),
        pytest.param(b"[" * 100_000, "is nested too deeply", id="deep"),
        pytest.param(b" " * (json_lines.MAX_LINE_BYTES + 1), "is longer than 16 MiB", id="long"),
    ],
)
def test_a_bad_line_is_named_by_its_number(line, cause):
    with pytest.raises(Unreadable, match=f"line 3 {cause}"):
        read(b'{"text": "good"}\n\n' + line)
