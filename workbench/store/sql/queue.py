"""The runs that wait for a place to work in."""

from workbench.errors import QueueFull
from workbench.store.protocol import RunQueue
from workbench.store.sql.database import NO_LIMIT, Database, Transaction

QUEUED = "queued"
"""The stored status of such a run. Outside the store it is `running`."""
_COUNT = "SELECT count(*) FROM runs WHERE status = 'queued'"


class SqlRunQueue(RunQueue):
    """Reads the queued rows of the table `runs`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def first(self, limit: int | None) -> list[str]:
        sql = "SELECT id FROM runs WHERE status = 'queued' ORDER BY number LIMIT ?"
        return await self._database.column(sql, (NO_LIMIT if limit is None else limit,))

    async def holds(self, run_id: str) -> bool:
        return await self._database.column("SELECT status FROM runs WHERE id = ?", (run_id,)) == [QUEUED]

    async def count(self, trigger: str | None = None) -> int:
        if trigger is None:
            [(count,)] = await self._database.read(_COUNT)
        else:
            of_trigger = " AND EXISTS (SELECT 1 FROM trigger_events WHERE id = runs.id AND trigger_name = ?)"
            [(count,)] = await self._database.read(_COUNT + of_trigger, (trigger,))
        return int(count)

    async def remove(self, run_id: str) -> None:
        # Running with no owner is how a killed process leaves a run, too.
        sql = "UPDATE runs SET status = 'running' WHERE id = ? AND status = 'queued'"
        await self._database.write(lambda db: db.execute(sql, (run_id,)).rowcount)


def require_room(db: Transaction, limit: int) -> None:
    """Raise QueueFull if this many runs are queued."""
    if db.execute(_COUNT).fetchone()[0] >= limit:
        raise QueueFull


def leave_in_queue(db: Transaction, run_id: str) -> None:
    """Give up a run that this process has, to whichever process next has a place."""
    db.execute("UPDATE runs SET status = 'queued', owner = NULL WHERE id = ?", (run_id,))
