"""An auditor's own queries."""

from typing import Any

import psycopg
from sqlalchemy import Engine

from search_o1.errors import UserError


def query(db: Engine, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The column names and rows of one statement, run read-only with the audit views first on the search path."""
    with db.connect() as connection:
        connection.exec_driver_sql("SET TRANSACTION READ ONLY; SET LOCAL search_path = audit")
        cursor: Any = connection.connection.cursor()
        try:
            cursor.execute(sql, prepare=True)  # a prepared statement cannot hold a COMMIT and a second statement
        except psycopg.Error as error:
            raise UserError(" ".join(filter(None, [error.diag.message_primary, error.diag.message_hint]))) from None
        return ([column.name for column in cursor.description], cursor.fetchall()) if cursor.description else ([], [])
