import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

import search_o1.store.collection_tables  # noqa: F401 (declares its tables)
from search_o1.errors import UserError
from search_o1.store import database, keys, migrate
from search_o1.store.schema import metadata


def test_the_migrations_give_the_declared_schema(db):
    with db.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_several_replicas_can_migrate_at_once(database_url, monkeypatch):
    monkeypatch.setenv("SEARCH_O1_DATABASE_URL", database_url)
    monkeypatch.setenv("SEARCH_O1_API_KEY", "the first key")
    command = [sys.executable, "-m", "search_o1.cli", "migrate"]
    assert [replica.wait() for replica in [subprocess.Popen(command) for _ in range(4)]] == [0] * 4
    db = database.connect(database_url)
    assert len(keys.listing(db)) == 1
    db.dispose()


def test_a_database_from_a_newer_version_is_left_alone(db):
    with db.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match="newer search-o1"):
        migrate.upgrade(db)


def test_a_database_is_ready_only_at_the_last_revision(database_url):
    db, revisions = database.connect(database_url), ScriptDirectory(migrate.SCRIPTS).walk_revisions()
    for revision in sorted(script.revision for script in revisions):
        assert not database.is_migrated(db)
        migrate.upgrade(db, revision)
    assert database.is_migrated(db)
    db.dispose()
