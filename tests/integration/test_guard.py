import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from search_o1.guard import RefusedAddress, guarded_session
from search_o1.settings import Settings

LOOPBACK = Settings(fetch_allow="127.0.0.1/32")


@pytest.fixture
async def site(serve):
    visits = []

    async def page(request):
        visits.append(request)
        return web.Response(text="hello", headers={"Set-Cookie": "who=me"})

    async def redirect(request):
        raise web.HTTPFound(request.query["to"])

    return await serve(web.get("/", page), web.get("/go", redirect)), visits


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0x7f000001", "[::ffff:127.0.0.1]"])
async def test_loopback_is_refused_however_it_is_spelt(site, host):
    url, visits = site
    async with guarded_session(Settings()) as session:
        with pytest.raises(RefusedAddress, match="SEARCH_O1_FETCH_ALLOW"):
            await session.get(url.replace("127.0.0.1", host))
    assert not visits


async def test_a_name_is_reached_at_its_allowed_address(site):
    url, _ = site
    async with guarded_session(LOOPBACK) as session, session.get(url.replace("127.0.0.1", "localhost")) as response:
        assert await response.text() == "hello"


async def test_a_redirect_is_checked_too(site):
    url, _ = site
    async with TestServer(web.Application(), host="127.0.0.2") as inner, guarded_session(LOOPBACK) as session:
        with pytest.raises(RefusedAddress):
            await session.get(f"{url}/go", params={"to": str(inner.make_url("/"))})


async def test_only_http_is_spoken(site):
    url, visits = site
    async with guarded_session(LOOPBACK) as session:
        with pytest.raises(RefusedAddress):
            await session.get(url.replace("http", "ws"))
        with pytest.raises(aiohttp.NonHttpUrlClientError):
            await session.get(f"{url}/go", params={"to": "file:///nothing"})
    assert not visits


async def test_no_cookie_is_kept_and_no_proxy_is_used(site, serve, monkeypatch):
    url, visits = site
    monkeypatch.setenv("http_proxy", await serve())
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    async with guarded_session(LOOPBACK) as session:
        for _ in range(2):
            await session.get(url.replace("127.0.0.1", "localhost"))
    assert [dict(visit.cookies) for visit in visits] == [{}, {}]
