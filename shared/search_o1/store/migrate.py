"""Bringing a database up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Engine, func, select

from search_o1.errors import UserError
from search_o1.store.database import Lock

# Inside the package in a wheel, and at the top of a checkout.
_INSTALLED = Path(__file__).parents[1] / "migrations"
SCRIPTS = _INSTALLED if _INSTALLED.exists() else Path(__file__).parents[3] / "migrations"


def upgrade(db: Engine, revision: str = "head") -> None:
    """Safe to run from several replicas at once: one migrates, and the others then find nothing to do."""
    config = Config()
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with db.begin() as connection:
        connection.execute(select(func.pg_advisory_xact_lock(Lock.MIGRATE.value)))
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, revision)
        except CommandError as error:
            raise UserError(f"A newer search-o1 has migrated this database; upgrade this one. ({error})") from None
