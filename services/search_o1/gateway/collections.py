"""Uploading, listing and deleting a tenant's own documents."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from anyio import BrokenWorkerProcess, Semaphore, fail_after, to_process, to_thread
from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi import Path as InPath
from pydantic import AfterValidator
from starlette.requests import ClientDisconnect

from search_o1.collections import indexing
from search_o1.collections.catalog import MAX_UPLOAD_BYTES, TOO_LARGE, Collection, DocumentPage, Stored
from search_o1.core.request import Name
from search_o1.documents import Unreadable
from search_o1.gateway.access import Db, Eraser, Reader, Submitter
from search_o1.gateway.problems import Problem
from search_o1.store import collections as store

MAX_INDEXING_SECONDS = 600
WRITERS = 2
"""Changes made at once. Each holds a process and a connection, and jobs need the rest of the pool."""
PRINTABLE = r"^[^\x00-\x1f\x7f]*$"


def _addressable(path: str) -> str:
    if {"", ".", ".."} & set(path.split("/")):
        raise ValueError("a part between slashes cannot be empty, `.` or `..`")
    return path


CollectionName = Annotated[Name, InPath(examples=["handbook"])]
DocumentPath = Annotated[
    str, InPath(max_length=512, pattern=PRINTABLE, examples=["policies/leave.md"]), AfterValidator(_addressable)
]
Origin = Annotated[
    str | None,
    Query(
        max_length=4096,
        pattern=PRINTABLE,
        description="Where you keep the file. If given, different content from any other origin is not replaced.",
    ),
]

_WHEN = "2027-01-04T09:30:00Z"
_DOCUMENT = {"path": "policies/leave.md", "origin": None, "sha256": "9f2c" * 16, "size": 5120, "passages": 3}
_DOCUMENT |= {"updated_at": _WHEN}
_FILE = {"schema": {"type": "string", "format": "binary"}, "example": "# Leave\n\nStaff have 28 days of leave a year."}


def _example(description: str, value: object) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"example": value}}}


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Semaphore]]:
    # For the indexing processes: on a large machine, numpy's idle threads alone would use up their memory cap.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    yield {"collection_writers": Semaphore(WRITERS)}


router = APIRouter(prefix="/v1/collections", tags=["collections"], lifespan=lifespan)


@router.put(
    "/{name}/documents/{path:path}",
    summary="Upload a document",
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}},
    responses={
        200: _example("Replaced, or unchanged", {"change": "updated", "document": _DOCUMENT}),
        201: {"model": Stored, **_example("Added", {"change": "added", "document": _DOCUMENT})},
    },
)
async def put_document(
    name: CollectionName,
    path: DocumentPath,
    caller: Submitter,
    db: Db,
    request: Request,
    response: Response,
    origin: Origin = None,
) -> Stored:
    """The body is the file itself: PDF, HTML, Markdown, text, DOCX or JSON Lines, up to 256 MiB.

    The first upload creates the collection. The document can be searched as soon as the reply arrives. An unreadable
    file gets 422 and leaves the old version in place.
    """
    with TemporaryDirectory(prefix="search-o1-upload-") as folder:
        source, target = Path(folder, "source"), Path(folder, "batches")
        upload = store.Upload(path, origin, *await _receive(request, source))
        async with request.state.collection_writers:
            if kept := await to_thread.run_sync(store.keep, db, caller.tenant, name, upload):
                return kept
            await _prepare(source, path, request.headers.get("content-type", ""), target)
            try:
                stored = await to_thread.run_sync(store.put, db, caller.tenant, name, upload, indexing.prepared(target))
            except store.PathTaken:
                raise Problem(409, f"A different file is stored as {path}. Delete it, or use another path.") from None
    response.status_code = 201 if stored.change == "added" else 200
    return stored


@router.get(
    "",
    summary="List collections",
    responses={200: _example("By name", [{"name": "handbook", "documents": 12, "passages": 87, "created_at": _WHEN}])},
)
def list_collections(caller: Reader, db: Db) -> list[Collection]:
    return store.list_collections(db, caller.tenant)


@router.get(
    "/{name}/documents",
    summary="List a collection's documents",
    responses={200: _example("By path", {"documents": [_DOCUMENT], "next_cursor": None})},
)
def list_documents(
    name: CollectionName,
    caller: Reader,
    db: Db,
    cursor: Annotated[str, Query(pattern=PRINTABLE, description="The last page's `next_cursor`.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> DocumentPage:
    found = store.list_documents(db, caller.tenant, name, cursor, limit + 1)
    if found is None:
        raise Problem(404, f"There is no collection named {name}.")
    return DocumentPage(found[:limit], found[limit - 1].path if len(found) > limit else None)


@router.delete("/{name}/documents/{path:path}", summary="Delete a document", status_code=204)
async def delete_document(name: CollectionName, path: DocumentPath, caller: Eraser, db: Db, request: Request) -> None:
    """Traces keep the passages that past jobs read."""
    async with request.state.collection_writers:
        if not await to_thread.run_sync(store.delete_document, db, caller.tenant, name, path):
            raise Problem(404, f"There is no document {path} in a collection named {name}.")


@router.delete("/{name}", summary="Delete a collection", status_code=204)
async def delete_collection(name: CollectionName, caller: Eraser, db: Db, request: Request) -> None:
    """Jobs that still need to search it fail. Traces keep the passages that past jobs read."""
    async with request.state.collection_writers:
        if not await to_thread.run_sync(store.delete_collection, db, caller.tenant, name):
            raise Problem(404, f"There is no collection named {name}.")


async def _receive(request: Request, target: Path) -> tuple[str, int]:
    """Write the body to disk as it arrives, and give its hash and size."""
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        raise Problem(413, TOO_LARGE)
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Problem(415, "Send the file itself as the body, as `curl -T FILE` does, and not a form.")
    digest = sha256()
    with target.open("wb") as file:
        try:
            async for piece in request.stream():
                if file.tell() + len(piece) > MAX_UPLOAD_BYTES:
                    raise Problem(413, TOO_LARGE)
                digest.update(piece)
                await to_thread.run_sync(file.write, piece)
        except ClientDisconnect:
            raise Problem(400, "The upload was cut short.") from None
        return digest.hexdigest(), file.tell()


async def _prepare(source: Path, path: str, content_type: str, target: Path) -> None:
    try:
        with fail_after(MAX_INDEXING_SECONDS):
            return await to_process.run_sync(indexing.prepare, source, path, content_type, target, cancellable=True)
    except Unreadable as error:
        cause = str(error)
    except TimeoutError:
        cause = f"indexing took more than {MAX_INDEXING_SECONDS} s"
    except BrokenWorkerProcess:
        cause = "it crashed the parser"
    raise Problem(422, f"The file cannot be read: {cause}.")
