import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_o1.documents import Document, extract

PROSE = [
    f"In year {n} the keepers of the Varn lighthouse trimmed its lamp each night and logged the ships."
    for n in range(9)
]
STORY = "".join(f"<p>{paragraph}</p>" for paragraph in PROSE)


def lines(body):
    return extract(f"<html><body>{body}".encode()).text.split("\n")


def test_the_main_text_is_kept_and_the_furniture_is_not():
    page = f"""<!doctype html><title>Varn &amp; its light</title><style>p {{}}</style>
        <header><a href=/>Home</a></header><nav><a href=/a>About</a></nav>
        <div class="cookieBanner">We use cookies so that we can follow you around wherever you go.</div>
        <article><h1>The <em>Varn</em> light</h1>{STORY}<script>track()</script><p hidden>Unseen</p>
        <div class="share-buttons"><a href=/s>Share</a></div>
        <h2 id=comments>Keepers</h2><ul><li><a href=/k>Ada Rusk</a></ul></article>
        <div id=comments>{STORY.replace("keepers", "readers") * 3}</div><footer>All rights reserved</footer>"""
    text = "\n".join(["# The Varn light", *PROSE, "## Keepers", "- Ada Rusk"])
    assert extract(page.encode()) == Document("Varn & its light", text)


@pytest.mark.parametrize("wrapper", ['div class="has-sidebar"', "aside", "form", "div hidden", "div class=comments"])
def test_a_misleading_wrapper_does_not_hide_the_text(wrapper):
    assert lines(f"<{wrapper}>{STORY * 4}") == PROSE * 4


def test_a_text_cut_into_parts_is_kept_whole():
    page = (
        f"<h1>Varn</h1><p>{PROSE[0]}</p><div class=part>{STORY}</div><div>Buy now</div><div class=part>It closed.</div>"
    )
    assert lines(page) == [PROSE[0], *PROSE, "It closed."]


def test_a_list_of_links_under_a_short_introduction_is_kept():
    names = [f"Light {n}" for n in range(300)]
    items = "".join(f"<li><a href=/{n}>{name}</a>" for n, name in enumerate(names))
    assert lines(f"<main><p>{PROSE[0]}</p><ul>{items}</ul></main>") == [PROSE[0], *(f"- {name}" for name in names)]


def test_a_table_reads_row_by_row_and_each_row_stands_alone():
    table = """<table><caption>Wrecks</caption><tr><th>Year<th>Ship<th>Crew
        <tr><td rowspan=2>1871<td><a href=/t>Tern</a><td><ul><li>Rusk<li>Oake</ul>
        <tr><td>Gull<td>12<tr><td>1902<td><td>3</table>"""
    assert lines(table) == [
        "Wrecks",
        "Year | Ship | Crew",
        "1871 | Tern | Rusk; Oake",
        "1871 | Gull | 12",
        "1902 |  | 3",
    ]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "<tr><th rowspan=2>Ship<th colspan=2>1871<tr><th>In<th>Out<tr><td>Tern<td colspan=2>n/a",
            ["Ship | 1871 | 1871", "Ship | In | Out", "Tern | n/a | n/a"],
        ),
        ("<tr><td colspan=2 rowspan=2>Lost<td>1<tr><td>2", ["Lost | Lost | 1", "Lost | Lost | 2"]),
        ("<tr><th colspan=2>Wrecks<tr><td>Tern<td colspan=999>Lost", ["Wrecks", "Tern | Lost"]),
        (
            "<tr><td>Tern<td><img alt=Yes><td><svg aria-label=No></svg><td><b class=sr-only>Due</b><td><img alt=UK>Ayr",
            ["Tern | Yes | No | Due | Ayr"],
        ),
    ],
)
def test_each_value_stays_in_its_column(rows, expected):
    assert lines(f"<table>{rows}</table>") == expected


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>1.5</sup>", "10^1.5"),
        ("10<sup><i>6</i></sup>", "10^6"),
        ("10<sup>–3 </sup>m", "10^-3 m"),
        ("2<sup>n+1</sup>", "2^{n+1}"),
        ("<a href=/m>10<sup>6</sup></a>", "10^6"),
        ("101<sub>2</sub> H<sub>2</sub>O", "101_2 H2O"),
        ("1998<sup><a href=#n>12</a></sup> 1999<sup>[3]</sup>", "1998[12] 1999[3]"),
        ("1<sup>st</sup> Varn<sup>®</sup>", "1st Varn®"),
        ("<del>$99</del><ins>$49</ins> <s>10 </s>5<s></s>", "~~$99~~$49 ~~10~~ 5"),
        ("<del><p>Free on Sundays.</p></del>", "~~Free on Sundays.~~"),
    ],
)
def test_raised_lowered_and_struck_text_keeps_its_meaning(markup, text):
    assert lines(markup) == [text]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>It has <span class=market-share>23%</span> of it.", "It has 23% of it."),
        ("<li>Take <span class=recommended-dose><a href=/d>5 mg</a></span>.", "- Take 5 mg."),
        ("<p>It <em class=modal-verb>may</em> rain.", "It may rain."),
        ("<table class=market-share><tr><td><a href=/v>Varn</a><td class=comments>23%</table>", "Varn | 23%"),
        ("<div id=social-security><p>Paid at 67.</div>", "Paid at 67."),
        ("<ul class=menu><li>Lasagne, 12 euros</ul>", "- Lasagne, 12 euros"),
        ("<aside class='admonition warning'><a href=/r>Never as root.</a></aside>", "Never as root."),
        ("<aside><p>The lamp burnt colza oil.</aside>", "The lamp burnt colza oil."),
    ],
)
def test_a_name_that_sounds_like_furniture_deletes_no_fact(markup, text):
    assert lines(f"<main>{STORY}{markup}</main>") == [*PROSE, text]


@pytest.mark.parametrize("wrapper", ["main", "div role=main"])
def test_a_short_section_of_the_declared_main_text_is_kept(wrapper):
    hours = "<section><h2>Opening hours</h2><p>Monday to Friday, 9 to 5.</section>"
    assert lines(f"<{wrapper}><div>{STORY}</div>{hours}") == [*PROSE, "## Opening hours", "Monday to Friday, 9 to 5."]


def test_a_table_that_lays_out_the_page_keeps_its_paragraphs():
    assert lines(f"<table><tr><td><a href=/>Home</a><td>{STORY * 3}</table>") == PROSE * 3


@pytest.mark.parametrize(
    ("box", "facts"),
    [
        ("<aside><table><tr><th>Area<td>41 m<sup>2</sup></table></aside>", ["Area | 41 m^2"]),
        ("<aside class=portable-infobox><h3>Keeper</h3><div><a href=/r>Rusk</a></div></aside>", ["### Keeper", "Rusk"]),
        ("<table><tr><td>Height<td>31 m</table>", ["Height | 31 m"]),
        ("<dl><dt>Lit<dd>1871</dl>", ["Lit", "1871"]),
    ],
)
def test_an_infobox_is_kept_even_outside_the_main_text(box, facts):
    assert lines(f"<article>{STORY}</article>{box}") == PROSE + facts


def test_a_folded_answer_is_kept():
    fold = "<h3><button>Is it open?</button></h3><div class=accordion-panel hidden>On Sundays.</div>"
    assert lines(STORY + fold)[-2:] == ["### Is it open?", "On Sundays."]


def test_code_keeps_its_lines():
    assert lines("<pre>if lit:\n    <span class=comment># rest</span><br>    wait()</pre>") == [
        "if lit:",
        "    # rest",
        "    wait()",
    ]


@pytest.mark.parametrize(
    "formula",
    [
        r"""<span class=mwe-math-element><span class=mwe-math-mathml-inline style="display: none">
            <math alttext="\frac{a}{x^{2}}"><mi>a</mi></math></span><img alt="again"></span>""",
        r"""<span class=katex><span class=katex-mathml><math><semantics><mi>a</mi>
            <annotation encoding="application/x-tex">\frac{a}{x^{2}}</annotation></semantics></math></span>
            <span class=katex-html>ax2</span></span>""",
        r'<script type="math/tex; mode=display">\frac{a}{x^{2}}</script>',
        r'<img class=latex alt="\frac{a}{x^{2}}">',
        "<math><mfrac><mi>a</mi> <msup><mi>x</mi><mn>2</mn></msup></mfrac></math>",
        """<mjx-container><mjx-frac><mjx-c class=mjx-c1D44E></mjx-c>
            <mjx-msup><mjx-c class=mjx-c1D465></mjx-c><mjx-c class=mjx-c32></mjx-c></mjx-msup>
            </mjx-frac></mjx-container>""",
    ],
    ids=["wikipedia", "katex", "mathjax-2", "image", "mathml", "mathjax-3"],
)
def test_a_formula_reads_once_as_tex(formula):
    assert lines(f"<p>It dims as {formula} does.") == [r"It dims as $\frac{a}{x^{2}}$ does."]


def test_thousands_of_unclosed_tags_lose_nothing():
    assert " ".join(lines("<font>word<br>" * 3000)).split() == ["word"] * 3000


TAGS = "div p table tr td th pre sup sub del a li h1 dl math mfrac aside nav main br".split()  # noqa: SIM905


@given(
    st.lists(
        st.sampled_from([f"<{t} rowspan=2 colspan=2>" for t in TAGS] + [f"</{t}>" for t in TAGS] + ["word "]),
        max_size=60,
    )
)
def test_no_tag_soup_costs_a_long_paragraph(soup):
    paragraph = " ".join(PROSE)
    assert paragraph in lines(f"<p>{paragraph}</p>{''.join(soup)}")
