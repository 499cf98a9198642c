"""An `Extractor`'s child. It ends when its input closes, as it does when the parent dies."""

import pickle
import resource
import signal
import sys
from contextlib import suppress

from search_o1.documents.document import Document, Unreadable
from search_o1.documents.formats import extract

MAX_MEMORY_BYTES = 2**30


def cap_memory() -> None:
    with suppress(ValueError):  # A lower limit is already set, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def main() -> None:
    cap_memory()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            reply = pickle.dumps(_attempt(*pickle.load(sys.stdin.buffer)))
            sys.stdout.buffer.write(len(reply).to_bytes(8) + reply)
            sys.stdout.buffer.flush()


def _attempt(data: bytes, name: str, content_type: str, seconds: float) -> Document | Unreadable:
    # With no handler the alarm ends the process, even inside native code and even if the parent is gone.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return extract(data, name=name, content_type=content_type)
    except Unreadable as error:
        return error
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    main()
