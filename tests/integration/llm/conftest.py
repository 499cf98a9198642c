import socket

import aiohttp
import pytest

from search_o1.llm import ModelServer
from search_o1.settings import Settings


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def connect(http, serve):
    async def connect(*fakes, **settings):
        urls = [await serve(*fake.routes()) + "/v1" for fake in fakes]
        return ModelServer(http, Settings(model_url=urls, **settings))

    return connect


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"
