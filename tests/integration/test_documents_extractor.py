import asyncio
import os
import signal
import subprocess
import sys

import pytest

from search_o1.documents import Extractor, Unreadable
from tests.support.documents import pdf

# Parsing takes time in the square of the depth.
ENDLESS = b"<html>" + b"<div>" * 1_000_000


async def test_a_document_that_takes_too_long_fails_alone():
    async with Extractor(processes=1, seconds=1.5) as extractor:
        slow, sound = await asyncio.gather(
            extractor.extract(ENDLESS), extractor.extract(pdf("Sound")), return_exceptions=True
        )
    assert (type(slow), str(slow)) == (Unreadable, "parsing took more than 1.5 s")
    assert sound.text == "Sound"


async def test_a_crash_fails_only_its_document():
    async with Extractor(processes=1) as extractor:
        await extractor.extract(pdf("First"))
        [child] = extractor._idle
        guilty, innocent = (asyncio.create_task(extractor.extract(data)) for data in (ENDLESS, pdf("Next")))
        await asyncio.sleep(0)
        os.kill(child.pid, signal.SIGKILL)
        with pytest.raises(Unreadable, match="crashed"):
            await guilty
        assert (await innocent).text == "Next"


async def test_a_cancelled_document_leaves_no_reply_for_the_next():
    async with Extractor(processes=1) as extractor:
        await extractor.extract(pdf("First"))
        cancelled = asyncio.create_task(extractor.extract(pdf("Cancelled")))
        await asyncio.sleep(0)
        cancelled.cancel()
        assert (await extractor.extract(pdf("Next"))).text == "Next"
        with pytest.raises(Unreadable, match="OCR"):
            await extractor.extract(pdf(""))


def test_the_parent_loads_no_parser_and_its_children_die_with_it():
    script = """if True:
        import asyncio, os, sys
        from search_o1.documents import Extractor
        async def main():
            document = await Extractor().extract(sys.stdin.buffer.read())
            print(document.text, {"pypdfium2", "selectolax", "resiliparse"} & set(sys.modules), flush=True)
            os._exit(0)
        asyncio.run(main())
    """
    # The child shares the parent's stderr, so this returns only when both are gone.
    result = subprocess.run([sys.executable, "-c", script], input=pdf("Read"), capture_output=True, timeout=60)
    assert (result.stdout, result.stderr) == (b"Read set()\n", b"")
