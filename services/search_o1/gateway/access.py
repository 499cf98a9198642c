"""Who is calling, and what they may do."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import Engine

from search_o1.gateway.problems import Problem
from search_o1.store import keys
from search_o1.store.keys import Caller, Scope


async def _db(request: Request) -> Engine:
    db: Engine = request.app.state.db
    return db


bearer_of = HTTPBearer(auto_error=False)

Db = Annotated[Engine, Depends(_db)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer_of)]


def identify(db: Db, bearer: Bearer) -> Caller:
    if not bearer or not (caller := keys.identify(db, bearer.credentials)):
        detail = "The key is unknown or revoked." if bearer else "Send a key as Authorization: Bearer KEY."
        raise Problem(401, detail, {"WWW-Authenticate": "Bearer"})
    return caller


def _with_scope(scope: Scope) -> Callable[[Db, Bearer], Caller]:
    def allowed(db: Db, bearer: Bearer) -> Caller:
        if scope not in (caller := identify(db, bearer)).scopes:
            raise Problem(403, f"This key lacks the {scope} scope.")
        return caller

    return allowed


Submitter = Annotated[Caller, Depends(_with_scope("submit"))]
Reader = Annotated[Caller, Depends(_with_scope("read"))]
Eraser = Annotated[Caller, Depends(_with_scope("erase"))]
