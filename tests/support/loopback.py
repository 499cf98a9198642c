import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer


@pytest.fixture
async def serve():
    """`url = await serve(web.get("/", handler), ...)` runs those routes on loopback until the test ends."""
    servers = []

    async def start(*routes):
        app = web.Application()
        app.add_routes(routes)
        servers.append(TestServer(app))
        await servers[-1].start_server()
        return str(servers[-1].make_url("")).rstrip("/")

    yield start
    for server in servers:
        await server.close()
