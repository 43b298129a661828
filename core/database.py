"""The few things that the hot paths need from the database and that the ORM does too slowly or not at all."""

import zlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model

UNREACHABLE = (OperationalError, InterfaceError)


def is_postgres() -> bool:
    return connections.settings[DEFAULT_DB_ALIAS]["ENGINE"].endswith("postgresql")


def query(sql: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.execute(sql, params if is_postgres() else _for_sqlite(connection, params))
        return cursor.fetchall() if cursor.description else []


def insert_rows(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert plain values: a UUID as its hex, JSON as text, a time as an aware datetime."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    target = f"""{model._meta.db_table} ("{'", "'.join(columns)}")"""
    with connection.cursor() as cursor:
        if is_postgres():
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            places = ", ".join(["%s"] * len(columns))
            cursor.executemany(f"INSERT INTO {target} VALUES ({places})", [_for_sqlite(connection, r) for r in rows])


def lock(name: str) -> None:
    """Wait until no other transaction holds the name, and hold it until this one ends."""
    # SQLite transactions begin IMMEDIATE, so they already exclude each other.
    if is_postgres():
        query("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(name.encode())])


def _for_sqlite(connection: BaseDatabaseWrapper, values: Sequence[Any]) -> list[Any]:
    adapt = connection.ops.adapt_datetimefield_value
    return [adapt(value) if isinstance(value, datetime) else value for value in values]
