"""Finding the files to upload, and naming them in a collection."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from search_o1.collections.catalog import JSON_LINES_SUFFIXES
from search_o1.errors import UserError

SUFFIXES = (".pdf", ".html", ".htm", ".xhtml", ".md", ".markdown", ".txt", ".text", ".rst", ".docx")
SUFFIXES_IN_FOLDERS = SUFFIXES + JSON_LINES_SUFFIXES

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class LocalFile:
    location: Path
    depth: int
    """How many of the location's last parts make its name: up to and with the folder that it was found through."""

    @property
    def origin(self) -> str:
        return printable(self.location)

    def names(self) -> Iterator[str]:
        """Its name, then longer ones for when another file has that."""
        parts = self.origin.lstrip("/").split("/")
        for depth in range(min(self.depth, len(parts)), len(parts) + 1):
            yield "/".join(parts[-depth:])


@dataclass(frozen=True)
class Found:
    files: dict[Path, LocalFile] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)
    unsupported: list[Path] = field(default_factory=list)
    errors: list[OSError] = field(default_factory=list)
    """Folders that could not be listed."""


def find(paths: Iterable[str | os.PathLike[str]]) -> Found:
    """A file that is named is taken whatever its suffix. A folder gives its visible files of the supported kinds."""
    found = Found()
    for given in map(Path, paths):
        if not os.path.exists(given):  # noqa: PTH110 (Path.exists raises where a folder may not be entered)
            raise UserError(f"{given} does not exist, or cannot be reached.")
        if not given.is_dir():
            location = given.parent.resolve() / given.name
            found.files.setdefault(location, LocalFile(location, 1))
            continue
        found.folders.append(root := given.resolve())
        for location in _walk(root, found.errors):
            if location.suffix.lower() in SUFFIXES_IN_FOLDERS:
                found.files.setdefault(location, LocalFile(location, len(location.relative_to(root).parts) + 1))
            else:
                found.unsupported.append(location)
    return found


def printable(path: Path) -> str:
    """File names may hold control characters and bytes that are not UTF-8."""
    return _UNPRINTABLE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", path.as_posix())


def _walk(root: Path, errors: list[OSError]) -> Iterator[Path]:
    for folder, folders, names in os.walk(root, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$")))
        # Links to folders are not followed, and are counted with what was left out.
        yield from (link for name in folders if (link := Path(folder, name)).is_symlink())
