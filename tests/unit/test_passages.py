import random
from dataclasses import replace
from itertools import groupby, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from search_o1.core.passages import select
from search_o1.core.sources import Page
from search_o1.core.steps import Read

QUERY = "Who designed the Velmora lighthouse?"
FACT = "The Velmora lighthouse was designed by Ines Halvorsen, a harbour engineer from Bergen."
VOCABULARY = "meadow barley copper window market season valley ladder butter cotton gravel pepper saddle timber"


def filler(chars, seed=0):
    dice = random.Random(seed)
    lines = (" ".join(dice.choices(VOCABULARY.split(), k=14)).capitalize() + "." for _ in range(chars // 100))
    return "\n".join(lines)


def page(name, text, snippet="", title="Notes"):
    return Page(f"https://{name}.example/", title, snippet, text)


def others(count=9, chars=8_000):
    return [page(f"other{n}", filler(chars, n + 1), f"Summary number {n}.") for n in range(count)]


def looks(pages, query=QUERY, budgets=(3_000, 12_000), **options):
    return select(pages, Read(query, (), budgets=budgets, **options))


def text_of(look):
    return " … ".join(passage.text for passage in look)


def prompt_chars(look):
    return sum(len(title) + 15 for _, title in {(p.url, p.title) for p in look}) + sum(len(p.text) + 3 for p in look)


def test_a_fact_deep_in_the_last_page_comes_first():
    deep = page("deep", f"{filler(80_000)}\n{FACT}\n{filler(5_000, 99)}")
    first = looks([*others(), deep])[0]
    assert FACT in text_of(first)
    assert first[0].url == deep.url


def test_a_chinese_fact_is_found():
    dice = random.Random(0)
    noise = ["".join(dice.choices("春夏秋冬山水风雨花草日月", k=70)) + "。" for _ in range(300)]
    fact = "维尔莫拉灯塔由工程师林海设计。"
    pages = [page("a", "".join(noise[:150])), page("b", "".join([*noise[150:280], fact, *noise[280:]]))]
    assert fact in text_of(looks(pages, "谁设计了维尔莫拉灯塔？", (500,))[0])


def test_the_sentence_after_a_match_comes_with_it_as_one_passage():
    pair = "Many visitors ask who designed the Velmora lighthouse, out on the cape. " + (
        "It was Ines Halvorsen, then only twenty-six and newly out of school."
    )
    assert pair in text_of(looks([*others(), page("p", f"{filler(9_000)}\n{pair}\n{filler(9_000, 50)}")])[0])


def test_the_reasoning_decides_between_equal_matches():
    facts = {
        "Norway": "The town hall was opened in 1911, and it is the pride of all Norway.",
        "Chile": "The town hall was opened in 1950, and it is the pride of all Chile..",
    }
    pages = [page("p", "\n".join([filler(30_000), facts["Norway"], filler(900, 1), facts["Chile"], filler(900, 2)]))]
    for country, fact in facts.items():
        assert text_of(looks(pages, "town hall opened", (120,), reasoning=f"I mean the one in {country}.")[0]) == fact


def test_with_no_word_in_common_each_pages_lead_is_shown():
    pages = [replace(other, snippet="") for other in others(5, 40_000)]
    assert {p.url for p in looks(pages)[-1] if p.start == 0} == {p.url for p in pages}


def test_every_look_keeps_every_snippet_even_of_a_page_that_failed():
    pages = [*others(), page("failed", "", "The keeper's name was Olav.")]
    for look in looks(pages):
        assert {p.text for p in look if p.part == "snippet"} == {p.snippet for p in pages}


def test_a_snippet_that_a_passage_holds_is_not_shown_twice():
    first = looks([page("p", f"{filler(9_000)}\n{FACT}", FACT[:50] + " ..."), *others()])[0]
    assert text_of(first).count(FACT[:50]) == 1


def test_long_snippets_leave_room_for_the_pages():
    pages = [replace(p, snippet=filler(2_000, 70)) for p in [*others(), page("p", f"{filler(9_000)}\n{FACT}")]]
    first = looks(pages)[0]
    assert FACT in text_of(first)
    assert sum(p.part == "snippet" for p in first) == len(pages)


def test_a_mirrors_copy_is_dropped_but_a_different_number_is_not():
    said = "The Velmora lighthouse was designed in {} by a young harbour engineer."
    copies = [said.format(1880), said.format(1880).upper() + "[3]", said.format(1881)]
    shown = text_of(looks([page(n, f"{copy}\n{filler(4_000, n)}") for n, copy in enumerate(copies)])[0])
    assert (shown.count("1880"), shown.count("1881")) == (1, 1)


def test_the_same_words_about_another_product_or_with_another_sign_are_no_copy():
    said = "The warranty covers a kettle that is stored at {} degrees or more."
    kettles = [("Alto kettle", 5), ("Brio kettle", 5), ("Brio kettle", -5)]
    pages = [page(n, f"{said.format(at)}\n{filler(4_000, n)}", title=title) for n, (title, at) in enumerate(kettles)]
    assert text_of(looks(pages, "Alto and Brio kettle warranty")[0]).count("The warranty covers") == 3


def test_a_page_stuffed_with_the_query_does_not_take_the_prompt():
    stuffed = "\n".join(f"Who designed the Velmora lighthouse, {n} Velmora lighthouse designs" for n in range(5_000))
    pages = [page("spam", stuffed, title=QUERY), page("p", f"{filler(9_000)}\n{FACT}"), *others(3)]
    assert FACT in text_of(looks(pages)[0])


def test_a_word_list_does_not_outrank_prose():
    listed = sorted([*(f"{word}{n}" for word in VOCABULARY.split() for n in range(2_000)), "designed", "lighthouse"])
    pages = [page("list", "\n".join([*listed, "velmora"])), page("p", f"{filler(9_000)}\n{FACT}")]
    assert looks(pages)[0][0].url == pages[1].url


def test_a_clear_winner_leaves_most_of_the_first_budget_unspent():
    first, second = looks([*others(), page("p", f"{FACT}\n{filler(9_000)}", title="Velmora")], budgets=(8_000, 20_000))
    assert prompt_chars(first) < 4_000 < 19_000 < prompt_chars(second)
    assert FACT in text_of(first)
    assert FACT in text_of(second)


def test_pages_that_fit_are_shown_whole_in_one_look():
    pages = others(3, 500)
    (look,) = looks(pages)
    assert [p.text for p in look if p.part == "page"] == [p.text for p in pages]


def test_nothing_to_read_gives_one_empty_look():
    assert looks([]) == looks([page("blank", " \n" * 9_000)]) == ((),)


def test_the_papers_window_surrounds_the_sentence_closest_to_the_snippet():
    long = page("p", f"{filler(20_000)}\n{FACT}\n{filler(20_000, 1)}", "lighthouse designed by Ines Halvorsen ...")
    ((snippet, window),) = looks([long], selection="window")
    assert snippet.text == long.snippet
    assert (window.start, len(window.text)) == (long.text.index(FACT) - 3_000, len(FACT) + 6_000)


def test_the_papers_window_falls_back_to_the_start():
    long = page("p", filler(20_000), "nothing alike")
    assert looks([long], selection="window")[0][1].text == long.text[:6_000]


def test_lead_shows_each_pages_start_or_else_its_snippet():
    pages = [page("p", filler(9_000), "unused"), page("failed", "", "Stands in.")]
    assert [[p.text for p in look] for look in looks(pages, selection="lead")] == [
        [pages[0].text[:3_000], "Stands in."]
    ]


FRAGMENTS = [FACT, filler(700), "灯塔。", "\n", "\n\n", " ", ". ", "x" * 600, "| a | 1 |\n"]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=20), max_size=15).map("".join)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(texts, texts.map(lambda text: text[:300]), st.text(max_size=30)), max_size=5),
    st.sampled_from([QUERY, "", "the", "灯塔"]),
    st.lists(st.integers(0, 4_000), min_size=1, max_size=3).map(sorted),
)
def test_looks_are_exact_ordered_slices_within_the_budget(contents, query, budgets):
    pages = {p.url: p for p in (page(n, *content) for n, content in enumerate(contents))}
    found = looks(list(pages.values()), query, tuple(budgets))
    assert 1 <= len(found) <= len(budgets)
    assert all(len(text_of(one)) < len(text_of(other)) for one, other in pairwise(found))
    for look, budget in zip(found, budgets[-len(found) :], strict=True):
        assert prompt_chars(look) <= budget
        for passage in look:
            source = pages[passage.url].text if passage.part == "page" else pages[passage.url].snippet
            assert passage.text.strip()
            assert source.startswith(passage.text, passage.start)
        groups = [[p for p in group if p.part == "page"] for _, group in groupby(look, lambda p: p.url)]
        assert len(groups) == len({p.url for p in look})
        assert all(a.start + len(a.text) < b.start for group in groups for a, b in pairwise(group))


def test_the_wider_look_holds_the_sentence_that_a_snippet_points_back_to():
    named, snippet = (
        "Ines Halvorsen was an engineer who spent her life on the coast.",
        "She is buried at Bergen, by the sea.",
    )
    deep = page("deep", f"{filler(30_000)}\n{named} {snippet}\n{filler(2_000, 99)}", snippet)
    rivals = [page(f"rival{n}", filler(9_000, n).replace("Meadow", "Lighthouse")) for n in range(9)]
    assert named in text_of(looks([*rivals[:2], deep, *rivals[2:]])[-1])
