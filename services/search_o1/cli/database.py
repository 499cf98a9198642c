"""For the commands that go to Postgres themselves."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine

from search_o1.errors import UserError
from search_o1.settings import Settings
from search_o1.store import database


@contextmanager
def opened(settings: Settings, *, migrated: bool = True) -> Iterator[Engine]:
    db = database.connect(settings.require("database_url"))
    try:
        if migrated and not database.is_migrated(db):
            raise UserError(database.NOT_MIGRATED)
        yield db
    except database.UNAVAILABLE as error:
        cause = settings.redact(str(getattr(error, "orig", error))).partition("\n")[0]
        raise UserError(f"Cannot use the database ({cause}). Check SEARCH_O1_DATABASE_URL.") from None
    finally:
        db.dispose()
