from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from search_o1.core.citations import MAX_CITATIONS, cite, quoted
from search_o1.core.sources import Citation, Passage

BORN = "Ines Halvorsen (born 4 March 1854 in Bergen) was a Norwegian harbour engineer."
DESIGNED = "She designed the Velmora lighthouse in 1880, at a cost of 12,500 crowns."
DAMAGE = "The tower was not damaged in the great storm of 1902."
HEIGHT = "It is 31.5 metres tall and has three galleries."
SOLD = "Olav Brekke sold the island to Marta Lund."
RANK = "It remains the largest lighthouse on the coast."
TEXT = f"{BORN} {DESIGNED}\n\n{DAMAGE} {HEIGHT} {RANK}\n{SOLD}"
PAGE = Passage("https://a.example/", "Ines Halvorsen - Encyclopedia", "page", 700, TEXT)

BUILT = "维尔莫拉灯塔位于青岛市，由工程师林海于1932年设计建造。"
CHINESE = Passage("https://b.example/", "维尔莫拉灯塔", "page", 0, f"这里风景优美。{BUILT}灯塔至今仍在使用。")


@pytest.mark.parametrize(
    ("claim", "quote"),
    [
        (DESIGNED, DESIGNED),
        ("The Velmora lighthouse was designed by **Ines Halvorsen** in 1880.", f"{BORN} {DESIGNED}"),
        ("According to page 2, Olav Brekke sold the island.", SOLD),
        ("Based on the search results, the lighthouse cost 12500 crowns (Web Pages 1, 3 and 7).", DESIGNED),
        ("Halvorsen, an engineer, was born in Bergen on March 4th, 1854 [2].", BORN),
        ("1. **Birth date:** Mar 4, 1854", BORN),
        ("The great storm of 1902 didn't damage the tower.", DAMAGE),
        ("- Galleries: 3", HEIGHT),
        ("The island was sold by Olav Brekke.", SOLD),
        ("The Norwegian engineer from Bergen designed the Velmora lighthouse.", f"{BORN} {DESIGNED}"),
        ("Bergen", BORN),
        ("根据网页2，维尔莫拉灯塔是林海在1932年设计的。", BUILT),
        ("**林海**设计了这座灯塔。", BUILT),
    ],
)
def test_an_honest_claim_gets_the_sentence_that_supports_it(claim, quote):
    assert [citation.quote for citation in cite(claim, [PAGE, CHINESE], 1)] == [quote]


@pytest.mark.parametrize(
    "claim",
    [
        DESIGNED.replace("1880", "1881"),
        DESIGNED.replace("1880", "1854"),
        DESIGNED.replace("12,500", "12,050"),
        DESIGNED.replace("12,500", "12,500 million"),
        DESIGNED.replace("Velmora", "Skarvik"),
        DESIGNED.replace("She", "Gustav"),
        DESIGNED.replace("designed", "never designed"),
        DESIGNED.replace("designed", "didn’t design"),
        BORN.replace("March", "May"),
        BORN.replace("born", "died"),
        BORN.replace("Bergen", "Velmora"),
        HEIGHT.replace("31.5", "5.31"),
        HEIGHT.replace("three", "four"),
        DAMAGE.replace(" not", ""),
        RANK.replace("largest", "smallest"),
        "Ines Halvorsen was murdered in Bergen.",
        "Ines Halvorsen kept bees and played the cello.",
        "The pages do not say who designed the Velmora lighthouse.",
        "There is no information on the tower and the great storm of 1902.",
        "It is unclear whether Halvorsen designed the Velmora lighthouse.",
        "Who designed the Velmora lighthouse?",
        "No helpful information found.",
        BUILT.replace("1932", "1933"),
        BUILT.replace("林海", "王明"),
        BUILT.replace("林海", "林江"),
        BUILT.replace("位于", "不位于"),
        "网页未提及维尔莫拉灯塔的设计。",
        "",
    ],
)
def test_a_claim_that_no_passage_holds_gets_nothing(claim):
    assert cite(claim, [PAGE, CHINESE], 1) == ()


def test_only_the_supported_claims_of_a_finding_are_cited_and_each_once():
    finding = f"## Velmora lighthouse\n\nAbout Ines Halvorsen:\n- {HEIGHT} It was painted green in 1990.\n* {HEIGHT}"
    start = PAGE.start + TEXT.index(HEIGHT)
    expected = Citation(PAGE.url, PAGE.title, HEIGHT, "page", start, start + len(HEIGHT), 3, HEIGHT)
    assert cite(finding, [PAGE], 3) == (expected,)


def test_the_page_is_preferred_to_its_snippet_which_serves_when_alone():
    snippet = replace(PAGE, part="snippet", start=0, text=HEIGHT)
    assert [citation.part for citation in cite(HEIGHT, [snippet, PAGE], 1)] == ["page"]
    assert [citation.part for citation in cite(HEIGHT, [snippet], 1)] == ["snippet"]


def test_a_long_finding_gets_a_handful():
    text = " ".join(f"The keeper lit lamp {n} at dusk." for n in range(100, 130))
    assert len(cite(text, [replace(PAGE, text=text)], 1)) == MAX_CITATIONS


texts = st.lists(st.sampled_from([BORN, DAMAGE, BUILT, " ", "\n", "**", "not "]) | st.text(max_size=9)).map("".join)


@settings(derandomize=True, deadline=None)
@given(texts, texts, st.integers(0, 50))
def test_a_quote_is_always_an_exact_slice_of_what_was_shown(finding, text, start):
    for citation in cite(f"{finding}\n{text}", [replace(PAGE, start=start, text=text[start:])], 1):
        assert citation.start >= start
        assert text[citation.start : citation.end] == citation.quote != ""


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("jose marti", True),
        ("JOSÉ MARTÍ.", True),
        ("January 28 1853", True),
        ("1250", True),
        ("US", True),
        ("Hawaii", True),
        ("青岛", True),
        ("Mart", False),
        ("185", False),
        ("250", False),
        ("3", False),
        ("Martí José", False),
        ("?", False),
    ],
)
def test_an_answer_is_quoted_only_as_whole_words(answer, expected):
    quote = "José Martí (January 28, 1853) left the U.S. with 1,250 books for Hawai'i, 3.5 days from 青岛市."
    assert quoted(answer, [Citation("u", "t", quote, "page", 0, len(quote), 1, "")]) is expected
