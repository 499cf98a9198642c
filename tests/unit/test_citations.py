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


@pytest.mark.parametrize(
    ("frame", "one", "other"),
    [
        ("Vitamin {} deficiency causes rickets.", "C", "D"),
        ("Hepatitis {} is spread through blood.", "A", "B"),
        ("Charles {} was crowned in 1661.", "I", "II"),
        ("Rickets is caused by a lack of vitamin {}.", "A", "D"),
        ("The drug Zentra is approved for children {} 12.", "under", "over"),
        ("The treaty was signed {} 1920.", "before", "after"),
        ("The drug Zentra is {} for young children.", "safe", "unsafe"),
        ("The green paint is {} to young children.", "toxic", "non-toxic"),
        ("The temperature was {} degrees.", "40", "-40"),
        ("The oven was heated to {} overnight.", "200 °C", "200 °F"),
        ("The tower is 330 {} tall.", "feet", "metres"),
        ("The company's revenue was {}5 million in 2020.", "$", "€"),
        ("The emperor Augustus died in 14 {}.", "BC", "AD"),
        ("Python {} added pattern matching.", "3.1", "3.10"),
        ("Python {} fixed the parser.", "3.1.2", "3.1.4"),
        ("The first compiler was written in {}.", "C", "C++"),
    ],
)
def test_one_small_difference_is_a_contradiction(frame, one, other):
    def cited(claim, text):
        return bool(cite(frame.format(claim), [replace(PAGE, text=frame.format(text))], 1))

    assert (cited(one, one), cited(other, other), cited(one, other), cited(other, one)) == (True, True, False, False)


@pytest.mark.parametrize(
    ("claim", "text", "expected"),
    [
        ("Anna Berg was born in Rome.", "Anna Berg was born in Oslo. She died in Rome.", False),
        ("Anna Berg was born in Rome.", "Anna Berg moved to Rome. She was born in Oslo.", False),
        ("Anna Berg was born in 1950.", "Anna Berg was born in Oslo in 1921. She moved to Rome in 1950.", False),
        ("Anna Berg died in 1921.", "Anna Berg was born in 1921 and died in 1990.", False),
        ("Anna Berg died in Rome.", "Anna Berg was born in Oslo. She died in Rome.", True),
        ("The Tamble rises on Mount Orrin.", "Does the Tamble rise on Mount Orrin?", False),
        ("The Tamble rises on Mount Orrin.", "Does the Tamble rise on Mount Orrin? Certainly not.", False),
        ("The Tamble rises on Mount Orrin.", "It is a myth that the Tamble rises on Mount Orrin.", False),
        ("The Tamble rises on Mount Orrin.", "Where does the Tamble rise? On Mount Orrin.", True),
        ("The tower is 100 feet tall.", "The tower is 100 metres (330 feet) tall.", False),
        ("The tower is 330 feet tall.", "The tower is 100 m (330 ft) tall.", True),
        ("The tower is 100.0 meters tall.", "The tower is 100 m (330 ft) tall.", True),
        ("The tower cost 5 million dollars.", "The tower cost $5 million.", True),
        ("The pole reached minus 40 degrees.", "The pole reached −40 degrees.", True),
        ("The war lasted from 1914 to 1918.", "The war lasted 1914 -1918.", True),
        ("John F. Kennedy was born in a small house.", "John Kennedy was born in a small house.", True),
    ],
)
def test_words_must_be_asserted_and_belong_together(claim, text, expected):
    assert bool(cite(claim, [replace(PAGE, text=text)], 1)) is expected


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


@pytest.mark.parametrize(
    ("answer", "holds", "lacks"),
    [
        ("-40", "It fell to −40 degrees.", "It was 40 degrees."),
        ("40", "It was 30-40 degrees.", "It was -40 degrees."),
        ("C++", "It is written in C++.", "It is written in C and Perl."),
        ("C#", "It is written in C#.", "It is written in C."),
        ("C", "It is written in C.", "It is written in C++."),
        ("A", "It holds vitamin A.", "A river is a river."),
        ("$5", "It cost US$5.", "It cost €5."),
    ],
)
def test_signs_and_labels_are_part_of_an_answer(answer, holds, lacks):
    found = [quoted(answer, [Citation("u", "t", quote, "page", 0, len(quote), 1, "")]) for quote in (holds, lacks)]
    assert found == [True, False]
