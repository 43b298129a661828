"""Queries about a whole batch of recipients."""

from collections.abc import Collection
from typing import Any

import msgspec

from core import database


def rows_among(sql: str, values: Collection[str]) -> list[tuple[Any, ...]]:
    """Run a query in which the table `wanted` has the values in its column `value`."""
    if not values:
        return []
    # One JSON parameter, because SQLite limits their number and the driver adapts a long list slowly.
    source = "json_array_elements_text(%s::json)" if database.is_postgres() else "json_each(%s)"
    wanted = msgspec.json.encode(list(values)).decode()
    return database.query(f"WITH wanted AS (SELECT value FROM {source}) {sql}", [wanted])
