"""API keys and the tenants that they belong to. Only a key's hash is stored."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal, get_args

from sqlalchemy import Engine, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert

from search_o1.store.database import run
from search_o1.store.schema import keys, tenants

Scope = Literal["submit", "read", "erase"]

FIRST_LABEL = "SEARCH_O1_API_KEY"

_CALLER = select(keys.c.id, keys.c.tenant, keys.c.scopes).where(
    keys.c.hash == bindparam("hash"), keys.c.revoked_at.is_(None)
)


@dataclass(frozen=True)
class Caller:
    key: str
    """The key's public id."""
    tenant: str
    scopes: Sequence[Scope]


def _hash(secret: str) -> str:
    # Keys are long and random, so a slow hash would add nothing.
    return sha256(secret.encode()).hexdigest()


def new_secret() -> str:
    return f"so1_{secrets.token_hex(24)}"


def add(db: Engine, secret: str, tenant: str, scopes: Sequence[Scope], label: str = "") -> str:
    """Store a key and return its id. A known key is left as it is, so a revoked one stays revoked."""
    key = {"id": f"key_{secrets.token_hex(5)}", "hash": _hash(secret), "tenant": tenant, "label": label}
    with db.begin() as connection:
        connection.execute(insert(tenants).values(name=tenant).on_conflict_do_nothing())
        connection.execute(
            insert(keys).values(**key, scopes=list(scopes)).on_conflict_do_nothing(index_elements=["hash"])
        )
        return str(connection.scalar(select(keys.c.id).where(keys.c.hash == key["hash"])))


def set_first(db: Engine, secret: str) -> None:
    """Store the operator's key with every scope. Those that it replaces have none, until they are set again."""
    key = add(db, secret, "default", get_args(Scope), FIRST_LABEL)
    first = update(keys).where(keys.c.tenant == "default", keys.c.label == FIRST_LABEL)
    with db.begin() as connection:
        connection.execute(select(tenants).where(tenants.c.name == "default").with_for_update(key_share=True))
        if connection.execute(first.where(keys.c.id == key).values(scopes=list(get_args(Scope)))).rowcount:
            connection.execute(first.where(keys.c.id != key).values(scopes=[]))


def identify(db: Engine, secret: str) -> Caller | None:
    return next((Caller(*row) for row in run(db, _CALLER, hash=_hash(secret)) if row.scopes), None)


def revoke(db: Engine, key: str) -> bool:
    with db.begin() as connection:
        revoked = update(keys).where(keys.c.id == key).values(revoked_at=func.coalesce(keys.c.revoked_at, func.now()))
        return connection.execute(revoked).rowcount > 0


def listing(db: Engine) -> list[dict[str, Any]]:
    public = [column for column in keys.c if column.name != "hash"]
    query = (
        select(*public, tenants.c.max_unfinished, tenants.c.jobs_per_minute).join(tenants).order_by(keys.c.created_at)
    )
    with db.connect() as connection:
        return [dict(row) for row in connection.execute(query).mappings()]


def limit(db: Engine, tenant: str, max_unfinished: int | None, jobs_per_minute: int | None) -> bool:
    limits = update(tenants).values(max_unfinished=max_unfinished, jobs_per_minute=jobs_per_minute)
    with db.begin() as connection:
        return connection.execute(limits.where(tenants.c.name == tenant)).rowcount > 0
