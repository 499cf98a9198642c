"""A program that we started, and that does not outlive us."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import httpx

from search_o1.errors import UserError

LOG_BYTES = 10_000_000
GRACE_SECONDS = 20

# The read returns when our end of the pipe closes, which it does even if we are killed outright.
_WATCHDOG = """
read _
kill -s "$2" "$1"
for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "$1" || break; sleep 0.5; done
kill -s KILL -- "-$1"
"""


_given: deque[int] = deque(maxlen=100)


def free_port() -> int:
    """The system may offer a port again before the program that we gave it to has begun to listen."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        if port in _given:
            return free_port()
    _given.append(port)
    return port


def answers(url: str) -> bool:
    """Whether a plain HTTP server of ours is ready."""
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success  # loading certificates costs 20 ms a call
    except httpx.TransportError:
        return False


@dataclass(eq=False)
class Child:
    name: str
    command: Sequence[str | Path]
    logs: Path
    env: Mapping[str, str] = field(repr=False)
    url: str = field(default="", repr=False)
    ready: Callable[[], bool] = lambda: True
    patience: float = 120
    """Seconds that it may take to be ready."""
    stop_signal: signal.Signals = signal.SIGTERM
    options: Mapping[str, Any] = field(default_factory=dict)
    """More arguments for Popen."""
    locks: Sequence[int] = ()
    """Descriptors that stay open until the program has ended, even if we die first."""
    process: subprocess.Popen[bytes] = field(init=False, repr=False)
    _watchdog: subprocess.Popen[bytes] | None = field(default=None, init=False, repr=False)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def log(self) -> Path:
        return self.logs / f"{self.name}.log"

    @property
    def running(self) -> bool:
        return self._watchdog is not None and self.process.poll() is None

    def start(self) -> None:
        """Start the program, unless it runs, and wait until it is ready."""
        try:
            self.spawn()
            self.wait_until_ready()
        except BaseException:
            self.stop()
            raise

    def spawn(self) -> None:
        if self.running:
            return
        self.stop()
        self.logs.mkdir(0o700, parents=True, exist_ok=True)
        # Sessions of their own keep Ctrl-C from them, so that we choose the order in which they stop.
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options,
            )
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "watchdog", str(self.process.pid), self.stop_signal.name.removeprefix("SIG")],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            pass_fds=self.locks,
        )

    def wait_until_ready(self, *others: "Child") -> None:
        """Gives up as soon as this program or one of the others ends."""
        deadline = time.monotonic() + self.patience
        while not self.ready():
            for child in self, *others:
                child.check()
            if time.monotonic() > deadline:
                raise UserError(f"{self.name} was not ready after {self.patience:.0f} seconds. See {self.log}.")
            time.sleep(0.05)

    def check(self) -> None:
        if not self.running:
            raise UserError(self.last_words())

    def last_words(self) -> str:
        status, last = self.process.returncode, ""
        if status < 0:
            return f"{self.name} was killed by signal {-status}."
        with suppress(OSError):
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2].removeprefix("Error: ")
        return f"{self.name} ended with status {status} ({last[:300]}). See {self.log}."

    def ask_to_stop(self) -> None:
        if self.running:
            self.process.send_signal(self.stop_signal)

    def stop(self) -> None:
        self.ask_to_stop()
        self.reap()

    def reap(self) -> None:
        """Wait for the program to end, then kill whatever is left of it."""
        if self._watchdog is None:
            return
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses when only zombies are left
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        with self._watchdog as watchdog:
            watchdog.kill()
        self._watchdog = None

    def trim_log(self) -> None:
        with suppress(OSError):  # a deleted log or a full disk is no reason to stop
            if self.log.stat().st_size > LOG_BYTES:
                shutil.copyfile(self.log, f"{self.log}.1")
                os.truncate(self.log, 0)
