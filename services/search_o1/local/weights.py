"""What SEARCH_O1_MODEL names, and which files that takes."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

from search_o1.errors import UserError
from search_o1.local.programs import say

_BESIDE_SAFETENSORS = ("*.safetensors", "*.safetensors.index.json", "*config.json", "*token*", "chat_template.*")
_PREFERRED_GGUF = ("Q4_K_M", "Q8_0")


@dataclass(frozen=True)
class Weights:
    kind: Literal["path", "hub", "ollama"]
    location: str

    @property
    def name(self) -> str:
        """A short name that Ollama accepts."""
        last = self.location.rpartition("/")[2].lower().removesuffix(".gguf")
        return re.sub(r"[^a-z0-9.]+", "-", last)[:60].strip("-.") or "model"

    @property
    def fingerprint(self) -> str:
        """Differs between locations, and changes when local files do."""
        files = self.fetch() if self.kind == "path" else []
        facts = [self.location, *((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]

    def fetch(self) -> list[Path]:
        """The model's files on this machine. Ollama fetches its own models."""
        if self.kind == "hub":
            return _download(self.location)
        if self.kind == "ollama":
            return []
        path = Path(self.location)
        return [path] if path.is_file() else [path / name for name in needed(file.name for file in path.iterdir())]


def locate(model: str) -> Weights:
    path = Path(model).expanduser()
    if path.is_dir() or (path.is_file() and path.suffix == ".gguf"):
        return Weights("path", str(path.absolute()))
    if re.fullmatch(r"\w[\w-]*/[\w.-]+(/.+\.gguf)?", model) and not re.fullmatch(r"[^/]+/[^/]+\.gguf", model):
        return Weights("hub", model)
    if re.fullmatch(r"\w[\w./:-]*", model) and path.suffix != ".gguf":
        return Weights("ollama", model)
    raise UserError(f"SEARCH_O1_MODEL is {model!r}, which is no folder, .gguf file, Hugging Face name or Ollama name.")


def needed(names: Iterable[str]) -> list[str]:
    """Of a repository's or folder's files, the few that Ollama imports."""
    top = sorted(name for name in names if "/" not in name)
    if "config.json" in top and any(name.endswith(".safetensors") for name in top):
        return [name for name in top if any(fnmatch(name, pattern) for pattern in _BESIDE_SAFETENSORS)]
    # A projector is a model's vision part, and Ollama cannot import a file that comes in pieces.
    whole = [name for name in top if name.endswith(".gguf") and not re.search(r"mmproj|-\d+-of-\d+", name)]
    if not whole:
        raise UserError("SEARCH_O1_MODEL holds neither safetensors weights with a config.json nor a .gguf file.")
    return [next((name for size in _PREFERRED_GGUF for name in whole if size in name.upper()), whole[0])]


def _download(location: str) -> list[Path]:
    import huggingface_hub as hub

    owner, name, *file = location.split("/", 2)
    repository = f"{owner}/{name}"
    try:
        names = file or needed(hub.list_repo_files(repository))
        say(f"Fetching {repository} from Hugging Face")
        return [Path(hub.hf_hub_download(repository, name)) for name in names]
    except UserError:
        raise
    except Exception as error:  # the library passes on its HTTP client's errors and the disk's
        raise unavailable(location, str(error).strip().partition("\n")[0] or type(error).__name__) from None


def unavailable(location: str, cause: str) -> UserError:
    return UserError(
        f"Could not download {location} ({cause}). "
        "Set SEARCH_O1_MODEL to another model or a folder, or SEARCH_O1_MODEL_URL to a server."
    )
