"""`search-o1 mcp` as a host runs it, called by the official `mcp` client."""

import asyncio
import re
import subprocess
import sys

import mcp
import pytest

from search_o1.local.child import free_port
from tests.support.stack import eventually
from tests.support.world import answer, fact, question


@pytest.fixture
def connect(stack, key, tmp_path):
    def connect(url=stack.url, **options):
        env = {"SEARCH_O1_URL": url, "SEARCH_O1_API_KEY": key, "SEARCH_O1_HOME": str(tmp_path)}
        server = mcp.StdioServerParameters(command=sys.executable, args=["-m", "search_o1.cli", "mcp"], env=env)
        return mcp.Client(server, **options)

    return connect


async def text_of(host, tool, is_error=False, **arguments):
    result = await host.call_tool(tool, arguments)
    assert result.is_error == is_error
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_ask_reports_each_search_and_finding_then_answers(connect, world, n, mode):
    messages = []

    async def note(progress, total, message):
        messages.append(message)

    async with connect(mode=mode) as host:
        assert [tool.name for tool in (await host.list_tools()).tools] == ["ask", "trace"]
        result = (await host.call_tool("ask", {"question": question(n)}, progress_callback=note)).structured_content

    facts = [fact(f"Firm{n}"), fact(f"Person{n}")]
    assert (result["answer"], result["grounded"]) == (answer(n), True)
    assert [citation["quote"] for citation in result["citations"]] == facts
    assert messages[::2] == [f"Search {number}: {query}" for number, query in enumerate(world.queries, 1)]
    assert messages[1::2] == [f"Found: {said}" for said in facts]


async def test_a_trace_is_compact_and_an_event_opens_in_pages(connect, client, world, n):
    job, long = client.ask(question(n)), client.ask(" ".join(map(str, range(6_000))), method="direct")
    async with connect() as host:
        compact = await text_of(host, "trace", job_id=str(job.id))
        assert len(compact.splitlines()) == job.events + 1
        assert fact(f"Person{n}") in compact and "Paragraph 29" not in compact
        assert "Paragraph 29" in await text_of(host, "trace", job_id=str(job.id), event=6)

        assert len(await text_of(host, "trace", job_id=str(long.id))) < 2_000
        first, more = (await text_of(host, "trace", job_id=str(long.id), event=1)).rsplit("\n", 1)
        offset = int(re.search(r"offset=(\d+)", more)[1])
        assert (first + await text_of(host, "trace", job_id=str(long.id), event=1, offset=offset)).endswith(
            long.question
        )
        assert "events 1 to 16" in await text_of(host, "trace", True, job_id=str(job.id), event=0)


async def test_cancelling_the_call_cancels_the_job(connect, client, world, n):
    world.delay = 600
    async with connect() as host:
        call = asyncio.create_task(host.call_tool("ask", {"question": question(n)}))
        await asyncio.to_thread(eventually, lambda: world.generating)
        call.cancel()
        await asyncio.to_thread(eventually, lambda: list(client.jobs(status="cancelled")))


async def test_failures_are_tool_errors_that_name_the_cause(connect, world, n):
    world.reply = lambda _: "I would rather not say."
    async with connect() as host:
        assert "gave no answer" in await text_of(host, "ask", True, question=question(n))
        assert "question: " in await text_of(host, "ask", True, question="\x00")
        assert "no collection named" in await text_of(host, "ask", True, question="x", collection="missing")
        assert "is not an id" in await text_of(host, "trace", True, job_id="README.md")


async def test_the_server_starts_without_a_gateway(connect):
    async with connect(f"http://127.0.0.1:{free_port()}") as host:
        assert "search-o1 up" in await text_of(host, "ask", True, question="x")


def test_without_the_extra_the_command_says_what_to_install():
    program = "import sys; sys.modules['mcp'] = None; from search_o1.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "mcp"], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and "search-o1[mcp]" in result.stderr
