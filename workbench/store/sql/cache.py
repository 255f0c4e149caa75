"""Results that a later step may reuse."""

import json

from workbench.records.events import now
from workbench.store.protocol import Cache, CacheEntry
from workbench.store.sql.database import Database
from workbench.values import compact


class SqlCache(Cache):
    """Reads and writes the table `cache`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, key: str) -> CacheEntry | None:
        rows = await self._database.read("SELECT data FROM cache WHERE key = ?", (key,))
        return json.loads(rows[0][0]) if rows else None

    def put(self, key: str, entry: CacheEntry) -> None:
        row = (key, compact(entry), now())
        sql = "INSERT INTO cache VALUES (?1, ?2, ?3) ON CONFLICT (key) DO UPDATE SET data = ?2, at = ?3"
        self._database.write_later(lambda db: db.execute(sql, row).rowcount)
