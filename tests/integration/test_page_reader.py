import asyncio
import gzip
import socket
import ssl
import subprocess
from collections import Counter
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from redis.asyncio import Redis

from search_o1.core.sources import Hit, PageFailure
from search_o1.core.steps import Read
from search_o1.page_reader.failures import PageError
from search_o1.page_reader.fetcher import MAX_CHARS, PER_HOST, Domains, open_fetcher
from search_o1.page_reader.reader import Patience, open_reader
from search_o1.settings import Settings
from tests.support.documents import pdf

FACT = "The Varn lighthouse was lit in 1871."
ALLOW = "127.0.0.1/32"
PATIENT = Patience(leading=60, trailing=60)
HASTY = Patience(leading=0.05, trailing=0.05)


def reply(body=f"<title>Varn</title><p>{FACT}", *, after=0, content_type="text/html", **options):
    async def handler(request):
        await asyncio.sleep(after)
        return web.Response(body=body, content_type=content_type, **options)

    return handler


def redirect(to):
    return reply("", status=302, headers={"Location": to})


def refresh(to):
    return reply(f'<meta http-equiv="refresh" content="0; URL={to}"><p>Redirecting to {to}…')


async def hang(request):
    await asyncio.Event().wait()


async def drip(request):
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b"drip ")
        await asyncio.sleep(0.01)


def step(*urls, **options):
    return Read("When was Varn lit?", tuple(Hit(url, "", "A snippet.") for url in urls), **options)


def kinds(event):
    return [page.failure and page.failure.kind for page in event.pages]


class Site(dict):
    """Handlers by path. Other paths hold the fact, and there is no robots.txt."""

    def __init__(self):
        super().__init__({"/robots.txt": reply("", status=404)})
        self.visits = Counter()

    async def handle(self, request):
        self.visits[request.path] += 1
        return await self.get(request.path, reply())(request)

    def urls(self, paths):
        return [f"{self.url}/{path}" for path in paths]


@pytest.fixture
async def site(serve):
    site = Site()
    site.url = await serve(web.route("*", "/{path:.*}", site.handle))
    return site


@pytest.fixture
async def reader():
    async with AsyncExitStack() as stack:

        async def start(redis=None, patience=PATIENT, **settings):
            settings = Settings(**{"fetch_allow": ALLOW} | settings)
            return (await stack.enter_async_context(open_reader(settings, redis, patience))).read

        yield start


@pytest.fixture
async def read(reader):
    return await reader()


async def test_each_hit_gets_its_page_in_order_and_the_fact_is_chosen(site, read):
    site["/paper"] = reply(pdf(*["Filler."] * 59, "It is 31 metres tall."))
    site["/gone"] = reply("<p>No such page", status=404)
    hits = (*step(*site.urls(["paper", "gone", "varn", "varn"])).hits, Hit(f"{site.url}/held", "Held", "", "Its own."))
    event = await read(Read("When was Varn lit?", hits))
    paper, gone, varn, again, held = event.pages
    assert paper.text.endswith("It is 31 metres tall.")
    assert (gone.text, gone.snippet, gone.failure) == ("", "A snippet.", PageFailure("status", "HTTP 404"))
    assert (varn.title, varn.text, again, held.text) == ("Varn", FACT, varn, "Its own.")
    assert site.visits == {"/robots.txt": 1, "/paper": 1, "/gone": 1, "/varn": 1}
    assert FACT in [passage.text for passage in event.looks[0]]


@pytest.mark.parametrize(
    ("handler", "kind"),
    [
        (reply(status=500), "status"),
        (reply(status=202), "status"),
        (redirect("/page"), "status"),
        (reply(status=403, headers={"cf-mitigated": "challenge"}), "challenge"),
        (reply("<title>Just a moment...</title><p>Please wait"), "challenge"),
        (reply("<title>Shop</title><p>Please verify that you are a human."), "challenge"),
        (reply("<title>Blocked</title><p>You've been blocked by network security."), "challenge"),
        (reply("<title>404 Not Found</title><p>The URL is not on this server."), "status"),
        (reply("<title>Varn Press | Page not found</title><p>Try our search."), "status"),
        (reply("<title>Varn Press</title><h1>503 - Service Unavailable</h1><p>Come back later."), "status"),
        (reply("Too Many Requests", content_type="text/plain"), "status"),
        (reply('{"error": "rate limited"}', content_type="application/json"), "status"),
        (reply("<title>App</title><div id=app>Loading...</div>"), "unreadable"),
        (reply("<p>Please enable JavaScript to use this site."), "unreadable"),
        (reply("<script>location = '/new'</script><p>Redirecting to <a href=/new>/new</a>…"), "unreadable"),
        (refresh("/page"), "status"),
        (refresh("file:///nothing"), "refused-address"),
        (reply("<div id=app></div><noscript>Turn on scripts</noscript>"), "unreadable"),
        (reply(bytes(range(256)) * 9, content_type="image/png"), "unreadable"),
        (reply(b"word " * 2_000_000), "unreadable"),
        (reply(gzip.compress(b"a" * 10**7) * 100, headers={"Content-Encoding": "gzip"}), "unreadable"),
        (reply(b"not gzip", headers={"Content-Encoding": "gzip"}), "connection"),
        (redirect("file:///nothing"), "refused-address"),
        (redirect("http://[broken"), "refused-address"),
    ],
)
async def test_a_failure_is_typed_and_never_page_text(site, read, handler, kind):
    site["/page"] = handler
    event = await read(step(*site.urls(["page", "sound"])))
    assert kinds(event) == [kind, None]
    assert event.pages[0].text == ""


async def test_an_article_about_bot_checks_is_no_bot_check(site, read):
    site["/page"] = reply(
        "<title>CAPTCHA - a history</title>" + "<p>Sites ask you to verify that you are a human." * 50
    )
    assert kinds(await read(step(f"{site.url}/page"))) == [None]


@pytest.mark.parametrize(
    "body",
    [
        "<title>404 - Wikipedia</title><p>Year 404 was a leap year.",
        "<title>Error - Wiktionary</title><p>A mistake.",
        "<title>Wreck not found after storm</title><p>Loading of the Tern began at dawn.",
        '{"error": null, "height": 31}',
        f'<meta http-equiv=refresh content="300; url=/page"><p>{FACT}',
    ],
)
async def test_a_short_page_that_sounds_like_an_error_is_read(site, read, body):
    site["/page"] = reply(body)
    assert kinds(await read(step(f"{site.url}/page"))) == [None]


async def test_a_meta_refresh_is_followed_like_any_redirect(site, read):
    site["/robots.txt"] = reply("User-agent: *\nDisallow: /secret")
    site["/old"], site["/hop"] = refresh("new"), refresh("/secret")
    event = await read(step(*site.urls(["old", "hop"])))
    assert (event.pages[0].text, kinds(event)) == (FACT, [None, "robots"])


async def test_a_long_word_list_is_cut(site, read):
    site["/words"] = reply("word\n" * 1_000_000, content_type="text/plain")
    event = await read(step(f"{site.url}/words", selection="lead"))
    assert len(event.pages[0].text) == MAX_CHARS


@pytest.mark.parametrize(("path", "handler"), [("/page", hang), ("/page", drip), ("/robots.txt", hang)])
async def test_a_site_that_hangs_or_drips_times_out(site, path, handler):
    site[path] = handler
    async with open_fetcher(Settings(fetch_allow=ALLOW), seconds=0.2) as fetcher:
        with pytest.raises(PageError) as caught:
            await fetcher.fetch(f"{site.url}/page", Domains())
    assert caught.value.kind == "timeout"


async def test_a_bad_certificate_and_a_closed_port_are_told_apart(read, tmp_path):
    pem = tmp_path / "site.pem"
    command = (
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout {pem} -out {pem}"
    )
    await asyncio.to_thread(subprocess.run, command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    server = TestServer(web.Application())
    await server.start_server(ssl=context)
    async with server:
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            event = await read(step(str(server.make_url("/")), f"http://127.0.0.1:{closed.getsockname()[1]}/"))
    assert kinds(event) == ["certificate", "connection"]


async def test_a_private_or_odd_address_is_refused_before_any_connection(site, reader):
    read = await reader(fetch_allow="")
    spellings = [site.url.replace("127.0.0.1", host) for host in ("127.0.0.1", "localhost", "2130706433", "127.1")]
    assert set(kinds(await read(step(*spellings, "file:///nothing", "nonsense", "http://", "")))) == {"refused-address"}
    assert not site.visits


async def test_a_redirect_to_a_private_address_is_refused(site, read):
    async with TestServer(web.Application(), host="127.0.0.2") as inner:
        site["/page"] = redirect(str(inner.make_url("/")))
        assert kinds(await read(step(f"{site.url}/page"))) == ["refused-address"]


async def test_a_redirect_out_of_the_jobs_domains_is_refused_even_after_another_job_followed_it(
    site, reader, redis_url
):
    site["/page"] = redirect(site.url.replace("127.0.0.1", "localhost") + "/there")
    async with Redis.from_url(redis_url) as redis:
        read = await reader(redis)
        assert kinds(await read(step(f"{site.url}/page"))) == [None]
        assert kinds(await read(step(f"{site.url}/page", block_domains=("localhost",)))) == ["refused-address"]
    assert site.visits["/there"] == 1


async def test_robots_txt_is_read_once_and_obeyed_on_redirects_too(site, read):
    site["/robots.txt"] = redirect("/rules")
    site["/rules"] = reply(
        "\ufeffUser-agent: search-o1\nDisallow: /secret\nAllow: /secret/open\nUser-agent: *\nDisallow: /"
    )
    site["/hop"] = redirect("/secret")
    assert kinds(await read(step(*site.urls(["secret", "hop", "secret/open"])))) == ["robots", "robots", None]
    assert kinds(await read(step(f"{site.url}/other"))) == [None]
    assert (site.visits["/rules"], site.visits["/secret"]) == (1, 0)


async def test_a_site_is_closed_only_while_its_robots_txt_is_down(site, read):
    for status, kind in [(503, "robots"), (429, "robots"), (403, None)]:
        site["/robots.txt"] = reply("", status=status)
        assert kinds(await read(step(f"{site.url}/page"))) == [kind]


async def test_the_user_agent_says_who_is_reading(site, reader):
    async def echo(request):
        return web.Response(text=request.headers["User-Agent"])

    site["/echo"] = echo
    [page] = (await (await reader(contact="ops@example.org"))(step(f"{site.url}/echo"))).pages
    assert page.text.startswith("search-o1/") and page.text.endswith("(ops@example.org)")


def counting_page():
    """A slow page, and how many requests were open as each arrived."""
    open_now, most = set(), []

    async def busy(request):
        open_now.add(request.path)
        most.append(len(open_now))
        await asyncio.sleep(0.3)
        open_now.remove(request.path)
        return web.Response(text=FACT)

    return busy, most


async def test_a_host_gets_few_requests_at_once_and_waiting_for_a_turn_makes_no_page_late(site, reader):
    busy, most = counting_page()
    site.update({f"/{n}": busy for n in range(PER_HOST * 6)})
    read = await reader(patience=Patience(leading=1, trailing=1))
    held = site.url.replace("127.0.0.1", "localhost")
    await read(step(f"{site.url}/warm"))
    crowd = asyncio.create_task(read(step(*site.urls(range(PER_HOST * 6)), wait_for_all=True)))
    await asyncio.sleep(0)
    assert kinds(await read(step(f"{site.url}/last", *(f"{held}/{name}" for name in "abc")))) == [None] * 4
    await crowd
    assert max(most) == PER_HOST


async def test_only_so_many_pages_are_held_at_once_and_waiting_for_a_place_makes_none_late(site, reader, monkeypatch):
    monkeypatch.setattr("search_o1.page_reader.fetcher.AT_ONCE", 1)
    busy, most = counting_page()
    site.update({f"/{n}": busy for n in range(10)})
    read = await reader(patience=Patience(leading=1, trailing=1))
    assert kinds(await read(step(*site.urls(range(10))))) == [None] * 10 and max(most) == 1


async def test_a_page_that_hangs_is_left_behind_once_enough_have_arrived(site, reader):
    site["/a"] = hang
    assert kinds(await (await reader(patience=HASTY))(step(*site.urls("abcd")))) == ["late", None, None, None]


async def test_a_leading_page_is_awaited_longer_than_a_trailing_one(site, reader):
    site["/f"], site["/g"] = reply(after=0.4), hang
    read = await reader(patience=Patience(leading=60, trailing=0.05))
    assert kinds(await read(step(*site.urls("abcdefg")))) == [None] * 6 + ["late"]


@pytest.mark.parametrize(
    ("paths", "options"), [("asb", {}), ("asxyzb", {}), ("abcstuv", {}), ("abcds", {"wait_for_all": True})]
)
async def test_slow_pages_are_awaited_while_too_few_have_text_or_all_are_wanted(site, reader, paths, options):
    site.update({f"/{name}": reply(after=0.3) for name in "stuv"} | {f"/{name}": reply(status=403) for name in "xyz"})
    read = await reader(patience=Patience(0.2, 0.2))
    assert "late" not in kinds(await read(step(*site.urls(paths), **options)))


async def test_replicas_share_a_page_but_never_a_failure(site, reader, redis_url):
    async with Redis.from_url(redis_url) as redis:
        first, second, search = await reader(redis), await reader(redis), step(f"{site.url}/page")
        site["/page"] = reply(status=503)
        assert kinds(await first(search)) == ["status"]
        site["/page"] = reply(after=0.1)
        pages = [event.pages[0] for event in await asyncio.gather(first(search), first(search), second(search))]
        assert sorted((page.text, page.cached) for page in pages) == [(FACT, False), (FACT, True), (FACT, True)]
        assert site.visits["/page"] == 2
        assert [0 < await redis.ttl(key) <= 3600 for key in await redis.keys()] == [True]
        assert kinds(await (await reader(redis, fetch_allow=""))(search)) == ["refused-address"]


async def test_pages_are_read_without_redis(site, reader, tmp_path):
    async with Redis(unix_socket_path=str(tmp_path / "gone"), retry=None) as redis:
        assert kinds(await (await reader(redis))(step(f"{site.url}/page"))) == [None]


@pytest.mark.parametrize(
    ("status", "data", "kind"),
    [
        (200, {"title": "Varn", "content": FACT, "warning": "This is a cached snapshot"}, None),
        (200, {"content": "Not found", "warning": "Target URL returned error 404: Not Found"}, "status"),
        (200, {"content": "Wait", "warning": "This page maybe requiring CAPTCHA"}, "challenge"),
        (200, {"content": FACT, "url": "http://blocked.invalid/"}, "refused-address"),
        (200, {"content": ""}, "unreadable"),
        (200, None, "unreadable"),
        (402, None, "status"),
        (429, None, "status"),
    ],
)
async def test_jina_reads_the_page_and_its_errors_are_typed(site, reader, status, data, kind):
    async def jina(request):
        assert (await request.json(), request.headers["Authorization"]) == ({"url": f"{site.url}/page"}, "Bearer key")
        return web.json_response({"code": status, "data": data}, status=status)

    site["/jina"] = jina
    read = await reader(jina_url=f"{site.url}/jina", jina_api_key="key\n")
    event = await read(step(f"{site.url}/page", block_domains=("blocked.invalid",)))
    assert (kinds(event), event.pages[0].text) == ([kind], "" if kind else FACT)
    assert site.visits == {"/robots.txt": 1, "/jina": 1}


async def test_jina_is_not_asked_for_what_the_guard_or_robots_txt_forbids(site, reader):
    site["/robots.txt"] = reply("User-agent: *\nDisallow: /")
    for allow, kind in [(ALLOW, "robots"), ("", "refused-address")]:
        read = await reader(jina_url=f"{site.url}/jina", fetch_allow=allow)
        assert kinds(await read(step(f"{site.url}/page"))) == [kind]
    assert "/jina" not in site.visits
