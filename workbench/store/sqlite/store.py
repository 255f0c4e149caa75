"""The SQLite store."""

from collections.abc import Collection
from pathlib import Path

from workbench.store.protocol import PrunedRuns
from workbench.store.sql import pruning
from workbench.store.sql.database import Transaction
from workbench.store.sql.store import SqlStore
from workbench.store.sqlite.database import SqliteDatabase
from workbench.store.sqlite.search import SqliteSearch


class SqliteStore(SqlStore):
    """A store in one file, `runs.db`, which the processes of one machine share."""

    _database: SqliteDatabase

    def __init__(self, database: SqliteDatabase) -> None:
        super().__init__(database, SqliteSearch(database))
        self.location = str(database.home)
        self.outputs = None

    @classmethod
    async def open(cls, home: Path) -> "SqliteStore":
        """Open the store in a state folder, making or migrating it if need be."""
        database = SqliteDatabase(home)
        await database.open()
        return cls(database)

    def hurry(self) -> None:
        self._database.hurry()

    async def close(self) -> None:
        await self._database.close()

    async def require_sound(self) -> None:
        await self._database.require_sound()

    async def prune(self, before: int, statuses: Collection[str], *, cache: bool, dry_run: bool) -> PrunedRuns:
        def delete(db: Transaction) -> PrunedRuns:
            chosen = pruning.choose(db, before, statuses)
            if not dry_run:
                pruning.delete_runs(db, self._search, chosen.run_ids)
                pruning.sweep(db, before, cache=cache)
            return chosen

        pruned = await self._database.write_at_length(delete)
        if not dry_run and (pruned.run_ids or cache):
            await self._database.compact()
        return pruned
