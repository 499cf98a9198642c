import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_o1.core.steps import Search
from search_o1.searcher.providers import PROVIDERS
from search_o1.searcher.query import Query, phrase


def phrased(name, query, **lists):
    return phrase(Search(query, **lists), PROVIDERS[name].dialect)


@pytest.mark.parametrize(
    ("name", "query", "sent"),
    [
        ("searxng", "!! !g :fr <3 !:<tea\n!ddg at 5:30!", "g fr 3 tea ddg at 5:30!"),
        ("searxng", "site:a.example/docs C++ vector<int>", "site:a.example/docs C++ vector<int>"),
        ("searxng", "\x00!g tea", "g tea"),
        ("ddgs", "\\tea !w g!", "tea w g"),
        ("wikipedia", "insource:/a.*/ who is Curie? site:wikipedia.org", "insource /a. / who is Curie"),
        ("brave", "site:a.example " + "tea " * 99, "tea " * 49 + "site:a.example"),
        ("brave", "茶" * 999 + " site:a.example/x", "茶" * 383 + " site:a.example/x"),
        (
            "serper",
            "tea " * 99 + "(site:a.example OR site:b.example)",
            "tea " * 29 + "site:a.example OR site:b.example",
        ),
    ],
)
def test_commands_are_neutralised_and_a_long_query_keeps_its_filter(name, query, sent):
    assert phrased(name, query).text == sent


@pytest.mark.parametrize(
    ("query", "filters"),
    [
        ("tea", "site:a.example OR site:xn--bcher-kva.example"),
        ("tea site:docs.a.example", "site:docs.a.example"),
        ("tea site:other.example", "site:a.example OR site:xn--bcher-kva.example"),
    ],
)
def test_the_models_filter_narrows_the_jobs_lists_and_never_widens_them(query, filters):
    sent = phrased("brave", query, allow_domains=("a.example", "bücher.example"), block_domains=("ads.a.example",))
    assert sent.text == f"tea {filters} -site:ads.a.example"


def test_filters_become_lists_where_the_provider_takes_lists():
    sent = phrased("tavily", "site:https://A.example/x tea -site:b.example")
    assert sent == Query("tea", 10, ("a.example",), ("b.example",))


WORDS = st.text() | st.sampled_from(["!g", "site:a.example!g", "site:" + "a" * 300 + "/" + "b" * 200, "tea " * 200])


@given(st.sampled_from(sorted(PROVIDERS)), st.lists(WORDS), st.integers(0, 100))
def test_any_query_fits_the_providers_limits(name, words, domains):
    text = phrased(name, " ".join(words), allow_domains=tuple(f"d{n}.example" for n in range(domains))).text
    assert len(text) <= PROVIDERS[name].dialect.chars
    assert len(text.split()) <= PROVIDERS[name].dialect.words
    assert name != "searxng" or not any(word[0] in "!:<" for word in text.split())
