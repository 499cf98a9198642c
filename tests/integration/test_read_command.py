import asyncio
import json
import os
import subprocess
import sys

import pytest
from aiohttp import web

from tests.support.documents import pdf


@pytest.fixture
def read(tmp_path):
    def run(*arguments, **settings):
        environment = os.environ | {"SEARCH_O1_HOME": str(tmp_path)} | settings
        command = [sys.executable, "-m", "search_o1.cli", "read", *arguments]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment, timeout=60)
        return result.returncode, result.stdout, result.stderr

    return run


def test_a_file_is_printed_and_cannot_steer_the_terminal(read, tmp_path):
    (tmp_path / "notes.md").write_text("# Varn\n\x1b[2JLit in 1871.")
    (tmp_path / "paper").write_bytes(pdf("Lit in 1871."))
    assert read("notes.md") == (0, "# Varn\n[2JLit in 1871.\n", "")
    assert json.loads(read("paper", "--json")[1]) == {"title": "", "text": "Lit in 1871."}


def test_a_failure_is_one_line_with_the_cause(read):
    assert read("gone.pdf") == (1, "", "Error: Cannot read gone.pdf: no such file or directory.\n")


async def test_a_url_is_read_behind_the_guard(read, serve):
    async def page(request):
        return web.Response(text="<nav>Menu</nav><p>Lit in 1871.", content_type="text/html")

    url = await serve(web.get("/", page))
    assert await asyncio.to_thread(read, url, SEARCH_O1_FETCH_ALLOW="127.0.0.1/32") == (0, "Lit in 1871.\n", "")
    code, _, error = await asyncio.to_thread(read, url)
    assert (code, error.count("\n")) == (1, 1) and "SEARCH_O1_FETCH_ALLOW" in error
