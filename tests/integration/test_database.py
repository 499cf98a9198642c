import psycopg
from sqlalchemy import text

from search_o1.store import database

WHO = text("SELECT pg_backend_pid()")


def test_a_connection_is_kept_until_the_server_closes_it(database_url):
    db = database.connect(database_url, 1, pre_ping=True)
    [(first,)] = database.run(db, WHO)
    assert database.run(db, WHO) == [(first,)]
    with psycopg.connect(database_url) as other:
        other.execute("SELECT pg_terminate_backend(%s, 60000)", [first])
    assert database.run(db, WHO) != [(first,)]
    db.dispose()


def test_a_lone_statement_leaves_its_connection_able_to_roll_back(database_url):
    db = database.connect(database_url, 1)
    database.run(db, WHO)
    with db.connect() as connection:
        connection.execute(text("CREATE TABLE draft ()"))
    assert database.run(db, text("SELECT to_regclass('draft')")) == [(None,)]
    db.dispose()
