from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from search_o1.core.terms import MAX_SENTENCE_CHARS, find_terms, sentences, terms, words

FRAGMENTS = [
    "Running ",
    "runs",
    "the ",
    "dying",
    "Café",
    "北京",
    "大学",
    "2019",
    ". ",
    "。",
    "\n",
    " ",
    "ß",
    "é",
    "x" * 300,
]
prose = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=30).map("".join)


def split(text, min_chars=0):
    return [text[start:end] for start, end in sentences(text, min_chars)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The RIVERS of Kraków", "river krakow"),
        ("Cafe\u0301 Łódź Straße", "café lodz strasse"),
        ("Curie’s discoveries", "Curie discovery"),
        ("ＧＰＵ２０２４ ﬁsh", "gpu2024 fish"),
        ("ther\xadmometer", "thermometer"),
    ],
)
def test_spellings_of_the_same_words_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


def test_stop_words_go_and_negations_stay():
    assert terms("It was not the cat") == ["not", "cat"]


def test_chinese_gives_characters_and_pairs_but_no_pair_across_punctuation():
    assert sorted(terms("2019年北京，雨")) == sorted(["2019", "年", "北", "京", "年北", "北京", "雨"])


def test_words_stay_whole_in_scripts_with_vowel_signs_or_syllable_blocks():
    assert words("हिन्दी, 한국어! が") == ["हिन्दी", "한국어", "が"]


def test_threads_get_the_same_terms():
    texts = [f"nationalisations running{n} generously " * 200 for n in range(32)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(terms, texts)) == list(map(terms, texts))


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. J. Smith left the U.S. Army on Jan. 5.", "He was 3.5 km away!", "Was he?"],
        ['She said "go."', "It rained.[12]", "It stopped."],
        ["北京是首都。", "他说：“好！”", "真的吗？"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert split(" ".join(expected)) == expected


def test_each_line_and_table_row_stands_alone():
    assert split("Heading\r\n\r\n| a | 1 |\n| b | 2 |\n") == ["Heading", "| a | 1 |", "| b | 2 |"]


def test_short_lines_run_on_when_asked():
    assert split("Born\n1867\nWarsaw\nDied\n1934", min_chars=12) == ["Born\n1867\nWarsaw", "Died\n1934"]


def test_an_endless_sentence_is_cut_between_words():
    assert {word for part in split("lantern " * 500) for word in part.split()} == {"lantern"}


@settings(derandomize=True, deadline=None)
@given(prose, st.sampled_from([0, 60]))
def test_sentences_are_ordered_and_bounded_and_lose_nothing(text, min_chars):
    spans = sentences(text, min_chars)
    assert all(0 < end - start <= MAX_SENTENCE_CHARS for start, end in spans)
    assert all(one[1] <= other[0] for one, other in pairwise(spans))
    assert "".join("".join(split(text, min_chars)).split()) == "".join(text.split())


@settings(derandomize=True, deadline=None)
@given(st.lists(prose, max_size=4), prose)
def test_finding_terms_agrees_with_listing_them(texts, query):
    wanted = set(terms(query))
    assert find_terms(texts, wanted) == [wanted.intersection(terms(text)) for text in texts]


def test_a_term_is_found_in_a_word_that_stemming_changes_early():
    assert find_terms(["She lay dying.", "Skies"], set(terms("die sky"))) == [{"die"}, {"sky"}]
