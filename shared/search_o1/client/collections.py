"""Collections of your own documents."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import file_digest
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from search_o1.client.transport import ApiError, Transport
from search_o1.collections.catalog import MAX_UPLOAD_BYTES, TOO_LARGE, Collection, DocumentPage, Stored, StoredDocument
from search_o1.collections.files import Found, LocalFile, find, printable
from search_o1.core.request import Name
from search_o1.errors import UserError

UPLOAD_SECONDS = 1800

_NAME: TypeAdapter[str] = TypeAdapter(Name)
_STORED, _PAGE, _COLLECTIONS = TypeAdapter(Stored), TypeAdapter(DocumentPage), TypeAdapter(list[Collection])


@dataclass(frozen=True)
class IndexReport:
    """What `add_files` did. The first five lists hold paths in the collection; the last two, paths on disk."""

    collection: str
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    pruned: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """Gone from their folders, but kept in the collection because `prune` was not set."""
    unsupported: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """Why each could not be indexed."""


class Collections:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def add(self, name: str, path: str, content: bytes | BinaryIO, *, origin: str | None = None) -> Stored:
        """Store a document, in place of any at that path. The first one creates the collection."""
        params = {"origin": origin} if origin else {}
        reply = self._transport.request("PUT", _url(name, path), content=content, params=params, timeout=UPLOAD_SECONDS)
        return _STORED.validate_json(reply.content)

    def add_files(
        self,
        name: str,
        paths: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
        *,
        prune: bool = False,
        progress: Callable[[list[LocalFile]], Iterable[LocalFile]] = iter,
    ) -> IndexReport:
        """Upload the new and changed files among these files and folders. One that fails does not stop the rest.

        `prune` deletes documents whose files are gone from these folders. `progress` wraps the list, as `tqdm` does.
        """
        found = find([paths] if isinstance(paths, str | os.PathLike) else paths)
        report = IndexReport(name, unsupported=[printable(path) for path in found.unsupported])
        report.failed.update({printable(Path(error.filename)): f"{error.strerror}." for error in found.errors})
        known = self._known(name)
        by_origin = {document.origin: document.path for document in known.values()}
        for file in progress(list(found.files.values())):
            try:
                stored = self._sync(name, file, known, by_origin.get(file.origin))
            except OSError as error:
                report.failed[file.origin] = f"{error.strerror or error}."
            except ApiError as error:
                if error.status not in (409, 413, 422):
                    raise
                report.failed[file.origin] = str(error)
            else:
                known[stored.document.path] = stored.document
                getattr(report, stored.change).append(stored.document.path)
        # A folder that could not be listed is not an empty one.
        for path in () if found.errors else _vanished(known.values(), found):
            if prune:
                self.delete_document(name, path)
            (report.pruned if prune else report.missing).append(path)
        return report

    def documents(self, name: str) -> Iterator[StoredDocument]:
        cursor: str | None = ""
        while cursor is not None:
            reply = self._transport.request("GET", f"{_url(name)}/documents", params={"cursor": cursor, "limit": 1000})
            page = _PAGE.validate_json(reply.content)
            yield from page.documents
            cursor = page.next_cursor

    def delete_document(self, name: str, path: str) -> None:
        self._transport.request("DELETE", _url(name, path), timeout=UPLOAD_SECONDS)

    def delete(self, name: str) -> None:
        self._transport.request("DELETE", _url(name), timeout=UPLOAD_SECONDS)

    def list(self) -> list[Collection]:
        return _COLLECTIONS.validate_json(self._transport.request("GET", "/v1/collections").content)

    def _known(self, name: str) -> dict[str, StoredDocument]:
        try:
            return {document.path: document for document in self.documents(name)}
        except ApiError as error:
            if error.status == 404:
                return {}
            raise

    def _sync(self, name: str, file: LocalFile, known: dict[str, StoredDocument], path: str | None) -> Stored:
        if not file.location.is_file():
            raise OSError("It is not a regular file")
        if file.location.stat().st_size > MAX_UPLOAD_BYTES:
            raise ApiError(413, TOO_LARGE)
        with file.location.open("rb") as content:
            sha256 = file_digest(content, "sha256").hexdigest()
            if path and known[path].sha256 == sha256:
                return Stored("unchanged", known[path])
            content.seek(0)
            free = (other for other in file.names() if other not in known or _moved(known[other], sha256))
            return self.add(name, path or next(free, next(file.names())), content, origin=file.origin)


def _moved(document: StoredDocument, sha256: str) -> bool:
    """Whether this is the same file, which no longer lives where it came from."""
    return document.sha256 == sha256 and not (document.origin and os.path.lexists(document.origin))


def _vanished(documents: Iterable[StoredDocument], found: Found) -> Iterator[str]:
    present = {file.origin for file in found.files.values()}
    folders = tuple(f"{printable(folder).rstrip('/')}/" for folder in found.folders)
    for document in documents:
        origin = document.origin or ""
        # A file that was once named outright may still be there, though a folder's walk leaves it out.
        if origin.startswith(folders) and origin not in present and not os.path.lexists(origin):
            yield document.path


def _url(name: str, path: str | None = None) -> str:
    try:
        url = f"/v1/collections/{_NAME.validate_python(name)}"
    except ValidationError:
        rule = "Use up to 64 ASCII letters, digits, dots, dashes and underscores, starting with a letter or digit."
        raise UserError(f"{name!r} cannot name a collection. {rule}") from None
    # With its dots and slashes bare, a path such as `..` would turn into the URL of the whole collection.
    return url if path is None else f"{url}/documents/{quote(path, safe='', errors='replace').replace('.', '%2E')}"
