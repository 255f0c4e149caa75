"""Results that a later step may reuse. Each entry is whole, so it outlives the run that made it."""

import json

from workbench.records.events import now
from workbench.store.sqlite.database import Database
from workbench.values import JsonObject, compact


class Cache:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, key: str) -> JsonObject | None:
        rows = await self._database.read("SELECT data FROM cache WHERE key = ?", (key,))
        return json.loads(rows[0][0]) if rows else None

    def put(self, key: str, entry: JsonObject) -> None:
        """Nobody waits for this: losing an entry only costs a miss."""
        row = (key, compact(entry), now())
        sql = "INSERT OR REPLACE INTO cache VALUES (?, ?, ?)"
        self._database.submit(lambda: lambda db: db.execute(sql, row).rowcount, lambda *_: None)
