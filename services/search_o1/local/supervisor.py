"""Restarting the children that die."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from search_o1.local.child import Child
from search_o1.local.programs import say

TICK_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30


def pause_after(lived: float, last_pause: float) -> float:
    """No wait for a child that had been running well, and a doubling one for a child that keeps dying."""
    return 0 if lived > LONGEST_PAUSE_SECONDS else min(max(2 * last_pause, TICK_SECONDS), LONGEST_PAUSE_SECONDS)


@contextmanager
def supervised(children: Sequence[Child]) -> Iterator[None]:
    stopping = threading.Event()
    threads = [threading.Thread(target=_keep_alive, args=(child, stopping), daemon=True) for child in children]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        stopping.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _keep_alive(child: Child, stopping: threading.Event) -> None:
    started, pause = time.monotonic(), 0.0
    while not stopping.wait(TICK_SECONDS):
        child.trim_log()
        if child.running:
            continue
        pause = pause_after(time.monotonic() - started, pause)
        say(f"{child.last_words()} Restarting it.")
        if stopping.wait(pause):
            return
        started = time.monotonic()
        try:
            child.spawn()
        except OSError as error:
            say(f"Could not start {child.name}: {error}")
