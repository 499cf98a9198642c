import pytest

from search_o1.store import migrate
from search_o1.store.database import connect


@pytest.fixture
def db(database_url):
    engine = connect(database_url)
    migrate.upgrade(engine)
    yield engine
    engine.dispose()
