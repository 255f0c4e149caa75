"""Finding an id from its first few characters, as people type them."""

from workbench.errors import NotFound, WorkbenchError
from workbench.store.sql.database import Database

_LAST_CHARACTER = "\U0010ffff"


def prefix_range(prefix: str) -> tuple[str, str]:
    """Return the bounds of the texts that start with the prefix. Unlike LIKE, a range uses the column's index."""
    return prefix, prefix + _LAST_CHARACTER


async def expand(database: Database, table: str, column: str, prefix: str, *, noun: str, hint: str) -> str:
    """Return the one value of a column that starts with the prefix."""
    sql = f"SELECT {column} FROM {table} WHERE {column} >= ? AND {column} < ? LIMIT 6"
    found = await database.column(sql, prefix_range(prefix)) if prefix else []
    if not found:
        raise NotFound(f"There is no {noun} {prefix!r}. {hint}")
    if len(found) > 1:
        raise WorkbenchError(f"More than one {noun} starts with {prefix!r}: {', '.join(found)}. Type more of it.")
    return found[0]
