"""Postgres and Redis on loopback, each behind a generated password."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import Any

import psycopg
from redis import Redis, RedisError

from search_o1.errors import UserError
from search_o1.local import programs
from search_o1.local.child import Child, free_port

_ENV = {"PATH": os.defpath, "LC_ALL": "C"}


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, and that is never seen half written."""
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)


def secret(home: Path, name: str) -> str:
    """A secret that is generated on first use and then kept."""
    path = home / "secrets" / name
    if not path.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_private(path, secrets.token_hex(24))
    return path.read_text().strip()


def database_answers(url: str) -> bool:
    try:
        psycopg.connect(url, connect_timeout=5).close()
    except psycopg.OperationalError:
        return False
    return True


def redis_answers(url: str) -> bool:
    try:
        with Redis.from_url(url, socket_connect_timeout=5, socket_timeout=5) as client:
            return bool(client.ping())
    except RedisError:
        return False


def postgres(home: Path, **settings: str) -> Child:
    """A server, not yet started, for the data under `home`."""
    folder = programs.install(programs.POSTGRES, "SEARCH_O1_DATABASE_URL")
    data, password, port = home / "postgres", secret(home, "postgres"), free_port()
    if not data.exists():
        _create_cluster(folder, data, password)
    settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "port": str(port)} | settings
    url = f"postgresql://search_o1:{password}@127.0.0.1:{port}/postgres"
    return Child(
        "postgres",
        [folder / "postgres", "-D", _path_from_inside(data), *(f"--{key}={value}" for key, value in settings.items())],
        home / "logs",
        _ENV,
        url,
        ready=lambda: database_answers(url),
        stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave
        options={"cwd": data, **_unprivileged()},
    )


def redis(home: Path) -> Child:
    """A server, not yet started. It saves nothing, because Postgres is the only truth."""
    folder = programs.install(programs.REDIS, "SEARCH_O1_REDIS_URL")
    password, port = secret(home, "redis"), free_port()
    config = home / "secrets" / "redis.conf"
    bounded = "maxmemory 1gb\nmaxmemory-policy volatile-lru"  # caches expire and queues do not, so only caches go
    write_private(config, f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n{bounded}\n')
    url = f"redis://:{password}@127.0.0.1:{port}/0"
    command = [folder / "redis-server", config.absolute()]
    return Child("redis", command, home / "logs", _ENV, url, ready=lambda: redis_answers(url), options={"cwd": home})


def _unprivileged() -> dict[str, Any]:
    """Postgres refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _path_from_inside(folder: Path) -> Path:
    """A path for a process started in `folder`. On Linux it skips the parents, which may be closed to that process."""
    return Path("/proc/self/cwd") if _unprivileged() and sys.platform == "linux" else folder.absolute()


def _create_cluster(folder: Path, data: Path, password: str) -> None:
    draft = data.with_suffix(".new")  # so that an interrupted run leaves no half-made cluster
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(0o700)
    with TemporaryFile("w+") as password_file:
        password_file.write(password)
        password_file.seek(0)
        if owner := _unprivileged():
            os.chown(draft, owner["user"], owner["group"])
            os.fchown(password_file.fileno(), owner["user"], owner["group"])
        login = ["--username=search_o1", "--auth=scram-sha-256", "--pwfile=/dev/stdin"]
        text = ["--encoding=UTF8", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        result = subprocess.run(
            [folder / "initdb", "-D", _path_from_inside(draft), *login, *text],
            stdin=password_file,
            capture_output=True,
            text=True,
            cwd=draft,
            env=_ENV,
            **owner,
        )
    if result.returncode:
        raise UserError(f"Could not create a database in {data}: {' '.join(result.stderr.split())}")
    draft.rename(data)
