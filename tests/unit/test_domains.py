import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_o1.core.domains import permits


@pytest.mark.parametrize(
    ("url", "domain"),
    [
        ("https://a.example/x", "a.example"),
        ("https://deep.www.a.example", "a.example"),
        ("https://a.example", "example"),
        ("HTTPS://A.Example./x", "a.EXAMPLE"),
        ("https://b.example:pw@a.example:8443/", "a.example"),
        ("https://%61.example/", "a.example"),
        ("https://ａ。example。/", "a.example"),
        ("https://BÜCHER.example/", "xn--bcher-kva.example"),
        ("https://xn--bcher-kva.example/", "bücher.example"),
        ("https://xn--strae-oqa.example/", "straße.example"),
        ("https://my_site.a.example/", "a.example"),
    ],
)
def test_every_spelling_of_a_domain_is_covered(url, domain):
    assert permits(url, [domain], [])
    assert not permits(url, [], [domain])


@pytest.mark.parametrize(
    "url",
    [
        "https://nota.example/",
        "https://a.example.b.example/",
        "https://a.example@b.example/",
        "https://b.example/a.example?a.example#.a.example",
        "retriever:a.example",
    ],
)
def test_a_lookalike_is_not_covered(url):
    assert not permits(url, ["a.example"], [])
    assert permits(url, [], ["a.example"])


def test_a_block_beats_an_allow():
    assert not permits("https://ads.a.example", ["a.example"], ["ads.a.example"])


@pytest.mark.parametrize("url", ["https://[a.example/", "https://a.example\\@b.example/"])
def test_a_url_with_no_clear_host_cannot_pass_a_block(url):
    assert not permits(url, [], ["a.example"])


@given(st.text(), st.text(min_size=1))
def test_nothing_passes_a_domain_that_is_both_allowed_and_blocked(rest, domain):
    assert not permits(f"https://{rest}", [domain], [domain])
