import socket
from contextlib import contextmanager
from threading import Thread

import pytest
import uvicorn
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


@contextmanager
def serving(app):
    """Yields the URL of an ASGI application."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
