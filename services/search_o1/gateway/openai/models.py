"""A model's name picks a method and, after a colon, a collection: `search-o1:handbook`."""

from typing import Any, get_args

from fastapi import APIRouter

from search_o1.core.request import JobRequest, Method
from search_o1.gateway.access import Db, Reader
from search_o1.gateway.openai.replies import example
from search_o1.gateway.problems import Problem
from search_o1.store import collections

METHODS = get_args(Method)

router = APIRouter(prefix="/models")


def name_of(request: JobRequest) -> str:
    return f"{request.method}:{request.collection}" if request.collection else request.method


def choice(name: str) -> dict[str, Any]:
    """The fields of `JobRequest` that a name stands for."""
    method, colon, collection = name.partition(":")
    if method not in METHODS:
        advice = f"Use one of {', '.join(METHODS)}, or METHOD:COLLECTION."
        raise Problem(404, f"There is no model {name[:100]!r}. {advice}")
    return {"method": method, "collection": collection if colon else None}


def _model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "search-o1"}


@router.get("", responses=example({"object": "list", "data": [_model("search-o1"), _model("search-o1:handbook")]}))
def list_models(caller: Reader, db: Db) -> dict[str, Any]:
    """The four methods, and Search-o1 on each of your collections."""
    own = (f"search-o1:{collection.name}" for collection in collections.list_collections(db, caller.tenant))
    return {"object": "list", "data": [_model(name) for name in (*METHODS, *own)]}


@router.get("/{name}", responses=example(_model("search-o1")))
def get_model(name: str, caller: Reader, db: Db) -> dict[str, Any]:
    wanted = choice(name)["collection"]
    if wanted not in (None, *(collection.name for collection in collections.list_collections(db, caller.tenant))):
        raise Problem(404, f"There is no collection named {wanted}.")
    return _model(name)
