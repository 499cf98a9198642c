"""The whole stack as a context manager: `with run_stack(home="/tmp/x", model_url=...) as stack:`."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from search_o1.errors import UserError
from search_o1.local import servers
from search_o1.local.checks import check
from search_o1.local.child import Child, answers, free_port
from search_o1.local.ollama import DEFAULT_MODEL, ollama
from search_o1.local.programs import locked, say
from search_o1.local.supervisor import supervised
from search_o1.local.vllm import gpu_gibibytes, gpu_model, vllm
from search_o1.settings import PREFIX, Settings

SERVICES = ("gateway", "reasoner", "searcher", "page-reader", "doc-reasoner")
CPU_ACTIVE_JOBS = "2"

_COMMAND = (sys.executable, "-m", "search_o1.cli")


@dataclass(frozen=True)
class Stack:
    url: str
    api_key: str = field(repr=False)
    children: Mapping[str, Child]
    env: Mapping[str, str] = field(repr=False)
    """The environment that the services run in."""


@contextmanager
def run_stack(port: int | None = None, **overrides: str) -> Iterator[Stack]:
    """Run until the block ends. `overrides` are settings as the environment would spell them; "" unsets one."""
    settings = Settings.load(
        **{name: value or Settings.model_fields[name].default for name, value in overrides.items()}
    )
    home, port = settings.home.absolute(), port or free_port()
    with ExitStack() as exits:
        lock = exits.enter_context(_own(home))
        settings.stack_file.unlink(missing_ok=True)
        check(settings, port)

        url = f"http://127.0.0.1:{port}"
        key = settings.require("api_key") if settings.api_key else servers.secret(home, "api_key")
        values = overrides | {"home": str(home), "url": url, "api_key": key}
        children = []
        if not settings.model_url:
            server, model_settings = exits.enter_context(_model_server(settings, home))
            children.append(server)
            values |= model_settings
            if server.name == "ollama" and "max_active_jobs" not in settings.model_fields_set:
                values["max_active_jobs"] = CPU_ACTIVE_JOBS
        for name, make in ("database_url", servers.postgres), ("redis_url", servers.redis):
            if not getattr(settings, name):
                server = make(home)
                server.locks = [lock]
                children.append(exits.enter_context(server))
                values[name] = server.url

        # The safe path keeps a stray module in the current folder from hiding a library.
        env = {**os.environ, "PYTHONSAFEPATH": "1", **{PREFIX + name.upper(): value for name, value in values.items()}}
        _migrate(env)
        services = [_service(name, env, port, settings, lock) for name in SERVICES]
        exits.enter_context(_together(services, f"{url}/readyz"))
        exits.enter_context(supervised([*children, *services]))
        exits.callback(settings.stack_file.unlink, missing_ok=True)
        servers.write_private(settings.stack_file, stack_lines(env))
        yield Stack(url, key, {child.name: child for child in (*children, *services)}, env)


def stack_lines(env: Mapping[str, str]) -> str:
    """The settings in force, quoted so that a dotenv reader gives each back unchanged."""
    escapes = str.maketrans({"\\": "\\\\", "'": "\\'", "$": "${:-$}"})
    return "".join(
        f"STACK_{name.removeprefix(PREFIX)}='{value.translate(escapes)}'\n"
        for name, value in env.items()
        if name.startswith(PREFIX)
    )


@contextmanager
def _own(home: Path) -> Iterator[int]:
    """Take the folder. Yields a lock for the children, which outlive a killed stack by a moment."""

    def refuse() -> None:
        raise UserError(f"A stack is already running in {home}. Stop it, or set SEARCH_O1_HOME to another folder.")

    with ExitStack() as exits:
        try:
            home.mkdir(0o700, parents=True, exist_ok=True)
            exits.enter_context(locked(home / "stack.lock", refuse))
        except OSError as error:
            raise UserError(f"Cannot use {home} ({error.strerror}). Set SEARCH_O1_HOME to another folder.") from None
        yield exits.enter_context(locked(home / "children.lock", lambda: say("Waiting for the last run to end.")))


def _model_server(settings: Settings, home: Path) -> AbstractContextManager[tuple[Child, dict[str, str]]]:
    if model := gpu_model(settings.model, gpu_gibibytes()):
        return vllm(model, home, settings.model_context)
    return ollama(settings.model or DEFAULT_MODEL, home / "logs", settings.model_context)


def _migrate(env: Mapping[str, str]) -> None:
    result = subprocess.run([*_COMMAND, "migrate"], env=env, capture_output=True, text=True)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2].removeprefix("Error: ")
        raise UserError(f"Could not prepare the database: {cause}")


def _service(name: str, env: Mapping[str, str], port: int, settings: Settings, lock: int) -> Child:
    address = ["--host", "127.0.0.1", "--port", str(port)] if name == "gateway" else []
    if settings.metrics_port:
        env = {**env, f"{PREFIX}METRICS_PORT": str(settings.metrics_port + SERVICES.index(name))}
    return Child(name, [*_COMMAND, "serve", name, *address], settings.home / "logs", env, locks=[lock])


@contextmanager
def _together(services: list[Child], readyz: str) -> Iterator[None]:
    """Start the services at once and stop them at once, which takes as long as the slowest."""
    gateway, *workers = services
    gateway.ready = partial(answers, readyz)
    try:
        for service in services:
            service.spawn()
        gateway.wait_until_ready(*workers)
        for worker in workers:
            worker.check()
        yield
    finally:
        for service in services:
            service.ask_to_stop()
        for service in services:
            service.reap()
