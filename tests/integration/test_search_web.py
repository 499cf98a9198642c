"""Each provider, against a loopback server that gives its documented replies."""

import asyncio
import json
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from ddgs.exceptions import DDGSException, TimeoutException
from redis.asyncio import Redis

from search_o1.core.sources import Hit
from search_o1.core.steps import Search
from search_o1.errors import Outage, Refusal, UserError
from search_o1.searcher import client
from search_o1.searcher.pace import Pace
from search_o1.searcher.web import WebSearch, configured
from search_o1.settings import Settings

KEY = "sk-very-secret"
URL = "https://a.example/tea"
TEA = Search("tea")
HITS = {
    "searxng": {
        "results": [{"url": URL, "title": "Tea", "content": "hot & <wet>"}],
        "unresponsive_engines": [["g", "x"]],
    },
    "brave": {
        "web": {"results": [{"url": URL, "title": "Tea", "description": "<strong>hot</strong> &amp; &lt;wet&gt;"}]}
    },
    "serper": {"organic": [{"link": URL, "title": "Tea", "snippet": "hot & <wet>"}]},
    "tavily": {"results": [{"url": URL, "title": "Tea", "content": "hot & <wet>", "raw_content": None}]},
    "exa": {"results": [{"url": URL, "title": "Tea", "highlights": ["hot & <wet>"]}]},
    "bing": {"webPages": {"value": [{"url": URL, "name": "<b>Tea</b>", "snippet": "<b>hot</b> &amp; <wet>"}]}},
    "wikipedia": {
        "query": {"search": [{"title": "Tea", "snippet": '<span class="searchmatch">hot</span> &amp; &lt;wet>'}]}
    },
    "retriever": {"result": [[{"document": {"id": "4", "contents": '"Tea"\nhot & <wet>'}, "score": 0.8}]]},
}
KEYED = {f"{name}_api_key": KEY for name in ("brave", "serper", "tavily", "exa", "bing")}


@pytest.fixture
async def world(serve, redis_url):
    """Every provider on one server. Each gives its hits, unless `replies` has a (status, body, headers) for it."""

    async def answer(request):
        name, path = request.match_info["name"], request.match_info["path"]
        sent = await request.json() if request.method == "POST" else dict(request.query)
        world.asked.append(
            SimpleNamespace(name=name, route=f"{request.method} /{path}", sent=sent, headers=request.headers)
        )
        reply = world.replies.get(name, (200, HITS[name]))
        if callable(reply):
            return await reply(request)
        status, body, *headers = reply
        return web.Response(
            status=status, text=body if isinstance(body, str) else json.dumps(body), headers=dict(*headers)
        )

    def searcher(names, ddgs=None, **more):
        assert ddgs or "ddgs" not in names
        urls = {f"{name}_url": f"{base}/{name}" for name in HITS}
        rates = dict.fromkeys([*HITS, "ddgs"], 1000)
        return WebSearch(http, redis, Settings(search=names, **urls | KEYED | {"search_rates": rates} | more), ddgs)

    base = await serve(web.route("*", "/{name}/{path:.*}", answer))
    async with aiohttp.ClientSession() as http, Redis.from_url(redis_url) as redis:
        world = SimpleNamespace(base=base, redis=redis, replies={}, asked=[], searcher=searcher)
        yield world


@pytest.mark.parametrize(
    ("name", "route", "sent", "headers"),
    [
        ("searxng", "GET /search", {"q": "tea", "format": "json"}, {}),
        ("brave", "GET /res/v1/web/search", {"q": "tea", "count": "10"}, {"X-Subscription-Token": KEY}),
        ("serper", "POST /search", {"q": "tea", "num": 10}, {"X-API-KEY": KEY}),
        ("tavily", "POST /search", {"query": "tea", "max_results": 10}, {"Authorization": f"Bearer {KEY}"}),
        ("exa", "POST /search", {"query": "tea", "contents": {"highlights": True}}, {"x-api-key": KEY}),
        ("bing", "GET /v7.0/search", {"q": "tea", "count": "10"}, {"Ocp-Apim-Subscription-Key": KEY}),
        ("wikipedia", "GET /w/api.php", {"list": "search", "srsearch": "tea", "formatversion": "2"}, {}),
        ("retriever", "POST /retrieve", {"queries": ["tea"], "topk": 10, "return_scores": True}, {}),
    ],
)
async def test_each_provider_is_asked_and_read_as_documented(world, name, route, sent, headers):
    found = await world.searcher(name).search(TEA)
    [hit], [asked] = found.hits, world.asked
    assert (found.provider, found.failovers, hit.title, hit.snippet) == (name, (), "Tea", "hot & <wet>")
    if name == "retriever":
        assert hit.url.startswith("retriever:") and hit.text == "hot & <wet>"
    else:
        assert (hit.url, hit.text) == (f"{world.base}/wikipedia/wiki/Tea" if name == "wikipedia" else URL, None)
    assert asked.route == route and sent.items() <= asked.sent.items()
    assert {header: asked.headers[header] for header in headers} == headers
    assert asked.headers["User-Agent"].startswith("search-o1/")


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("searxng", {"results": [], "unresponsive_engines": []}),
        ("brave", {"type": "search", "query": {}}),
        ("serper", {"organic": []}),
        ("tavily", {"results": []}),
        ("exa", {"results": []}),
        ("bing", {"_type": "SearchResponse"}),
        ("wikipedia", {"query": {"search": []}}),
        ("retriever", {"result": [[]]}),
    ],
)
async def test_no_hits_is_an_answer(world, name, body):
    world.replies[name] = (200, body)
    assert (await world.searcher(name).search(TEA)).hits == ()


async def test_no_hits_is_an_answer_while_searxngs_other_engines_work(world):
    async def search(request):
        results = [{"url": URL}] * (request.query["q"] != "tea")
        return web.json_response({"results": results, "unresponsive_engines": [["wikidata", "Suspended"]]})

    world.replies["searxng"] = search
    assert (await world.searcher("searxng").search(TEA)).hits == ()


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        *((name, (200, "<html>Are you human?</html>"), "not a JSON object") for name in HITS),
        *((name, (200, {"error": {"code": "busy"}}), "busy") for name in HITS),
        ("searxng", (200, {"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}), "google .CAPTCHA"),
        *((name, (200, {"status": "blocked"}), "blocked") for name in HITS),
        ("searxng", (200, {"results": "soon"}), "format"),
        ("searxng", (200, {"results": [{"link": URL}]}), "no URLs"),
        ("searxng", (200, " " * 5_000_000), "bytes"),
        ("searxng", (502, "Bad gateway"), "HTTP 502"),
        ("bing", (200, {"_type": "ErrorResponse", "errors": [{"code": "ServerError"}]}), "ServerError"),
        ("tavily", (200, {"detail": {"error": "later"}}), "later"),
    ],
)
async def test_an_outage_is_never_taken_for_no_hits_or_cached(world, name, reply, cause):
    searcher, world.replies[name] = world.searcher(name), reply
    with pytest.raises(Outage, match=f"{name}: .*{cause}"):
        await searcher.search(TEA)
    world.replies.clear()
    assert (await searcher.search(TEA)).hits


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("searxng", (403, "Forbidden"), "search.formats"),
        ("brave", (422, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID", "detail": KEY}}), "BRAVE_API_KEY"),
        ("brave", (429, {}, {"X-RateLimit-Limit": "1, 2000", "X-RateLimit-Remaining": "1, 0"}), "monthly quota"),
        ("serper", (400, {"message": "Not enough credits", "statusCode": 400}), "Not enough credits"),
        ("tavily", (401, {"detail": {"error": "x" * 274 + KEY}}), "401"),
        ("tavily", (432, {"detail": {"error": "over the limit"}}), "over the limit"),
        ("exa", (402, {"error": f"{KEY} has no credit"}), "no credit"),
        ("bing", (403, {"errors": [{"code": "InsufficientAuthorization"}]}), "Insufficient"),
        ("bing", (410, ""), "has closed"),
    ],
)
async def test_a_closed_provider_is_asked_once_and_its_key_stays_secret(world, name, reply, cause):
    searcher, world.replies[name] = world.searcher(name), reply
    for query in ("tea", "coffee"):
        with pytest.raises(Refusal, match=cause) as raised:
            await searcher.search(Search(query))
        assert KEY[:4] not in str(raised.value)
    assert len(world.asked) == 1


@pytest.mark.parametrize("reply", [(400, {"error": "bad query"}), (302, "", {"Location": "/bing/v7.0/search"})])
async def test_one_refused_query_does_not_close_the_provider_and_no_redirect_is_followed(world, reply):
    searcher, world.replies["searxng"] = world.searcher("searxng"), reply
    with pytest.raises(Refusal, match=str(reply[0])):
        await searcher.search(TEA)
    world.replies.clear()
    assert (await searcher.search(TEA)).hits
    assert [asked.name for asked in world.asked] == ["searxng"] * 2


@pytest.mark.parametrize(
    ("name", "headers", "seconds"),
    [
        *((name, {"Retry-After": "60"}, 60) for name in HITS),
        ("brave", {"X-RateLimit-Limit": "1, 0", "X-RateLimit-Remaining": "0, 0", "X-RateLimit-Reset": "30, 9000"}, 30),
        ("wikipedia", {}, 5),
    ],
)
async def test_a_429_pauses_every_replica(world, name, headers, seconds):
    world.replies[name] = (429, {}, headers)
    with pytest.raises(Outage, match="429") as raised:
        await world.searcher(name).search(TEA)
    with pytest.raises(Outage, match="pause"):
        await world.searcher(name).search(TEA)
    assert (raised.value.retry_after, len(world.asked)) == (seconds, 1)


async def test_a_short_pause_is_waited_out(world):
    await Pace(world.redis, "searxng", None).pause(0.1)
    assert (await world.searcher("searxng").search(TEA)).hits


@pytest.mark.parametrize(("shared", "sent"), [(True, 1), (False, 2)])
async def test_replicas_share_one_rate_and_keep_their_own_without_redis(world, shared, sent):
    replicas = [Pace(world.redis if shared else None, "exa", rate=0.01) for _ in range(2)]
    turns = [asyncio.create_task(pace.turn()) for pace in replicas * 3]
    await asyncio.wait(turns, return_when=asyncio.FIRST_COMPLETED)
    done, waiting = await asyncio.wait(turns, timeout=0.2)
    for turn in waiting:
        turn.cancel()
    assert [turn.result() for turn in done] == [None] * sent


async def test_braves_headers_set_its_rate(world):
    world.replies["brave"] = (200, HITS["brave"], {"X-RateLimit-Limit": "500, 0"})
    searcher = world.searcher("brave", search_rates={})
    async with asyncio.timeout(30):  # At the default of one a second, this would take a minute.
        for number in range(60):
            assert (await searcher.search(Search(str(number)))).hits


@pytest.mark.parametrize(("hang", "cause"), [(True, "no reply in time"), (False, "connection failed")])
async def test_a_reply_that_stalls_or_breaks_is_an_outage(world, monkeypatch, hang, cause):
    async def stall(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await asyncio.sleep(0.5 if hang else 0)
        request.protocol.force_close()
        return response

    monkeypatch.setattr(client, "TIMEOUT", 0.1 if hang else 15)
    world.replies["searxng"] = stall
    with pytest.raises(Outage, match=cause):
        await world.searcher("searxng").search(TEA)


async def test_failover_names_each_cause_and_ends_when_the_first_choice_is_back(world):
    world.replies |= {"searxng": (503, ""), "exa": (402, {"error": "no credit"})}
    searcher = world.searcher("searxng,exa,serper")
    found = await searcher.search(TEA)
    assert (found.provider, found.failovers) == ("serper", ("searxng: HTTP 503", "exa: HTTP 402: no credit"))
    with pytest.raises(Outage, match=r"searxng: HTTP 503.*SEARXNG_URL.*exa: HTTP 402.*EXA_API_KEY"):
        await world.searcher("searxng,exa").search(TEA)
    world.replies.clear()
    assert (await searcher.search(TEA)).provider == "searxng"


async def test_identical_searches_are_made_once_and_other_lists_are_not_identical(world):
    replicas = [world.searcher("brave"), world.searcher("brave")]
    found = await asyncio.gather(*(searcher.search(TEA) for searcher in replicas * 3))
    assert (len(world.asked), sum(each.cached for each in found), len({each.hits for each in found})) == (1, 5, 1)
    assert (await replicas[0].search(Search("tea", block_domains=("a.example",)))).hits == ()


async def test_hits_are_tidied_filtered_and_bounded(world):
    urls = [URL, f"{URL}#top", "javascript:x", "https://b.example", None, f"{URL}/2", f"{URL}/3"]
    world.replies["tavily"] = (
        200,
        {"results": [{"url": url, "title": "T\x00\ud800\n a", "content": "s" * 9999} for url in urls]},
    )
    found = await world.searcher("tavily").search(Search("tea", top_k=2, allow_domains=("a.example",)))
    assert found.hits == (Hit(URL, "T a", "s" * 1000), Hit(f"{URL}/2", "T a", "s" * 1000))
    assert world.asked[0].sent["include_domains"] == ["a.example"]


async def test_a_provider_that_the_lists_rule_out_is_not_asked(world):
    step = Search("tea", allow_domains=("a.example",))
    assert (await world.searcher("wikipedia,retriever,exa").search(step)).hits
    assert [(asked.name, asked.sent["includeDomains"]) for asked in world.asked] == [("exa", ["a.example"])]
    with pytest.raises(Refusal, match="domain lists"):
        await world.searcher("wikipedia").search(step)


async def test_a_query_of_only_commands_is_not_sent(world):
    assert ((await world.searcher("searxng").search(Search("!!"))).hits, world.asked) == ((), [])


async def test_a_whole_endpoint_and_a_key_with_a_newline_work(world):
    await world.searcher("bing", bing_url=f"{world.base}/bing/v7/search/", bing_api_key=f"{KEY}\n").search(TEA)
    assert (world.asked[0].route, world.asked[0].headers["Ocp-Apim-Subscription-Key"]) == ("GET /v7/search", KEY)


async def test_a_probe_passes_the_cache_and_says_what_to_do(world):
    searcher = world.searcher("searxng,exa")
    assert [len(await searcher.probe(name)) for name in ("searxng", "exa")] == [1, 1]
    world.replies["exa"] = (401, {})
    with pytest.raises(Refusal, match=r"exa: HTTP 401\. Check SEARCH_O1_EXA_API_KEY"):
        await searcher.probe("exa")


def fake_ddgs(answers):
    class DDGS:
        def text(self, query, max_results):
            answer = answers.get(query, DDGSException("No results found."))
            if isinstance(answer, Exception):
                raise answer
            return [{"href": answer, "title": "Tea", "body": "hot"}]

    return DDGS


@pytest.mark.parametrize(
    ("answers", "hits"), [({"tea": URL}, (Hit(URL, "Tea", "hot"),)), ({client.CONTROL.query: URL}, ())]
)
async def test_ddgs_gives_hits_or_a_true_lack_of_them(world, answers, hits):
    assert (await world.searcher("ddgs", fake_ddgs(answers)).search(TEA)).hits == hits


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({}, "blocking"),
        ({client.CONTROL.query: "https://en.wikipedia.org/wiki/Egg"}, "blocking"),
        ({"tea": TimeoutException("timed out")}, "timed out"),
    ],
)
async def test_a_blocked_ddgs_is_an_outage(world, answers, cause):
    with pytest.raises(Outage, match=cause):
        await world.searcher("ddgs", fake_ddgs(answers)).search(TEA)


def test_the_default_providers_are_those_that_are_set_up():
    assert configured(Settings()) == ("ddgs", "wikipedia")
    assert configured(Settings(exa_api_key=KEY, searxng_url="http://s.example")) == ("searxng", "exa")
    assert configured(Settings(search="wikipedia", exa_api_key=KEY)) == ("wikipedia",)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"search": "searxng"}, "SEARXNG_URL"),
        ({"search": "exa"}, "EXA_API_KEY"),
    ],
)
def test_a_provider_without_its_settings_is_an_error_at_start(settings, named):
    with pytest.raises(UserError, match=f"SEARCH_O1_{named}"):
        WebSearch(None, None, Settings(**settings))
