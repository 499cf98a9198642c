"""Runs the parsers in child processes, where one that hangs or crashes costs only its own document."""

import asyncio
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from typing import Self

from search_o1.documents.document import Document, Unreadable
from search_o1.documents.formats import extract, is_container

SMALL_BYTES, FEW_TAGS = 16_000, 200
"""A page within both is parsed in place: that costs less than the trip to a child, however the tags nest."""


class Extractor:
    """`async with Extractor() as extractor`. Children start on demand, and each has one document at a time."""

    def __init__(self, processes: int = 3, seconds: float = 60) -> None:
        self._seconds = seconds
        self._slots = asyncio.Semaphore(processes)
        self._idle: list[Process] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        while self._idle:
            await _stop(self._idle.pop())

    async def extract(self, data: bytes, *, name: str = "", content_type: str = "") -> Document:
        if len(data) <= SMALL_BYTES and data.count(b"<") <= FEW_TAGS and not is_container(data):
            return extract(data, name=name, content_type=content_type)
        async with self._slots:
            result = await self._delegate(pickle.dumps((data, name, content_type, self._seconds)))
        if isinstance(result, Unreadable):
            raise result
        return result

    async def _delegate(self, request: bytes) -> Document | Unreadable:
        child = await self._child()
        assert child.stdin and child.stdout
        try:
            child.stdin.write(request)
            size = int.from_bytes(await child.stdout.readexactly(8))
            result: Document | Unreadable = pickle.loads(await child.stdout.readexactly(size))
        except asyncio.IncompleteReadError:
            timed_out = await child.wait() == -signal.SIGALRM
            return Unreadable(f"parsing took more than {self._seconds:g} s" if timed_out else "it crashed the parser")
        except BaseException:
            await _stop(child)
            raise
        self._idle.append(child)
        return result

    async def _child(self) -> Process:
        while self._idle:
            if (child := self._idle.pop()).returncode is None:
                return child
        # In its own session, so that Ctrl-C reaches only the parent.
        return await asyncio.create_subprocess_exec(
            sys.executable, "-Pm", "search_o1.documents.child", stdin=PIPE, stdout=PIPE, start_new_session=True
        )


async def _stop(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    await child.communicate()
