"""Installing Postgres, Redis and Ollama from conda-forge, once for each user."""

import asyncio
import fcntl
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from search_o1.errors import UserError

# Each has a folder of its own, named for its version, so that a newer one is installed beside it.
POSTGRES = "postgresql 18.*"
REDIS = "redis-server 8.*"
OLLAMA = "ollama 0.24.* cpu*"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def cache() -> Path:
    """Where programs and imported models are kept, for every SEARCH_O1_HOME."""
    if os.geteuid() == 0:
        return Path("/var/cache/search-o1")  # Postgres then runs as nobody, who cannot enter root's home
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "search-o1"


def require_extra(setting: str) -> None:
    if not all(map(find_spec, ("rattler", "huggingface_hub", "jinja2"))):
        raise UserError(f"Set {setting}, or install search-o1 with its `local` extra, which runs that server for you.")


@contextmanager
def locked(path: Path, when_taken: Callable[[], None]) -> Iterator[int]:
    """Hold a lock that the system frees when every process that has the yielded descriptor has ended."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            when_taken()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield file.fileno()


def install(spec: str, setting: str) -> Path:
    """The folder that holds a package's programs. `setting` is how to do without it."""
    name, version = spec.split()[:2]
    prefix = cache() / f"{name}-{version.removesuffix('.*')}"
    done = prefix / ".installed"
    if done.exists():
        return prefix / "bin"
    require_extra(setting)
    umask = os.umask(0o022)
    try:
        cache().mkdir(parents=True, exist_ok=True)
        with locked(cache() / f"{name}.lock", lambda: say(f"Waiting for another process to install {name}.")):
            if not done.exists():
                say(f"Installing {name} from conda-forge into {prefix}")
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_download(spec, prefix))
                done.touch()
    except Exception as error:  # rattler's errors share no base class
        cause = " ".join(str(error).split())
        raise UserError(f"Could not install {name} ({cause}). Try again, or set {setting} to a server.") from None
    finally:
        os.umask(umask)
    return prefix / "bin"


async def _download(spec: str, prefix: Path) -> None:
    import rattler

    with TemporaryDirectory(dir=cache()) as scratch:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=Path(scratch), show_progress=True),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        say(f"Downloading {len(records)} packages, {sum(record.size or 0 for record in records) / 1e6:.0f} MB")
        await rattler.install(records, prefix, cache_dir=Path(scratch), show_progress=True)
