"""The PostgreSQL store."""

from collections.abc import Collection
from pathlib import Path

from workbench.definitions.settings import Cluster
from workbench.definitions.workspace import make_state_folder
from workbench.errors import StoreError, Unavailable, WorkbenchError
from workbench.records.enums import Status
from workbench.records.payloads import RunHeader
from workbench.records.views import Listener
from workbench.store.log import RunLog
from workbench.store.postgres import outputs, schema
from workbench.store.postgres.database import PostgresDatabase
from workbench.store.postgres.pruning import prune
from workbench.store.postgres.search import PostgresSearch
from workbench.store.postgres.segments import Attempt, Segment, Segments, Takeover
from workbench.store.postgres.server import Server
from workbench.store.protocol import PrunedRuns
from workbench.store.sql.database import Transaction
from workbench.store.sql.store import SqlStore


class PostgresStore(SqlStore):
    """A store in the schema `workbench` of a database, which the processes of many machines share."""

    _database: PostgresDatabase

    def __init__(self, database: PostgresDatabase, home: Path, *, only_queues: bool) -> None:
        super().__init__(database, PostgresSearch(database))
        self.location = f"PostgreSQL at {database.server}"
        self.outputs = self._outputs = outputs.PostgresOutputs(database, home)
        self.segments = Segments(database)
        self._home = home
        self._only_queues = only_queues
        self._has_state_folder = False

    @classmethod
    async def open(cls, cluster: Cluster, home: Path, *, only_queues: bool) -> "PostgresStore":
        """Open the store that `workbench store init` has prepared. `home` is this machine's state folder.

        `only_queues` says that this process leaves its runs to the workers.
        """
        database = PostgresDatabase(Server(cluster))
        await database.open()
        return cls(database, home, only_queues=only_queues)

    def hurry(self) -> None:
        self._database.hurry()

    async def close(self) -> None:
        await self._database.close()

    async def require_sound(self) -> None:
        # PostgreSQL looks after its own pages. What is left to go wrong is a table that someone has dropped.
        server = self._database.server
        await self._database.inspect(lambda connection: schema.require_current(connection, server))
        present = await self._database.column("SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema")
        if missing := sorted(schema.table_names() - set(present)):
            raise StoreError(f"The database {server} has lost the table {missing[0]}. Restore it from a backup.")

    async def prune(self, before: int, statuses: Collection[str], *, cache: bool, dry_run: bool) -> PrunedRuns:
        return await prune(self._database, self._search, before, statuses, cache=cache, dry_run=dry_run)

    async def create(self, run_id: str, header: RunHeader, plan: str, listener: Listener | None) -> RunLog:
        await self.require_state_folder()
        log = await super().create(run_id, header, plan, listener)
        if "forked_from" in header:
            await self._restore_files(log)
        return log

    async def claim(self, run_id: str, statuses: Collection[Status], *, rejoin: bool = False) -> RunLog | None:
        if self._only_queues:  # It takes a run only to queue or cancel it, which needs no files.
            return await super().claim(run_id, statuses, rejoin=rejoin)
        await self.require_state_folder()
        log = await super().claim(run_id, statuses, rejoin=rejoin)
        if log:
            await self._restore_files(log)
        return log

    async def take_over(self, segment: Segment, attempt: Attempt) -> tuple[RunLog, Takeover] | None:
        """Become a run's owner even if another worker still seems to have it, which can then write no more for it.

        Returns None, or raises, as `Segments.take` does.
        """
        found: Takeover | None = None

        def take(db: Transaction, status: str, owner: str | None) -> bool:
            nonlocal found
            found = self.segments.take(db, segment, attempt, status, owner)
            return found is not None

        log = await self._claim(segment.run_id, take, rejoin=False)
        if log is None or found is None:
            return None
        if not found.is_hopeless:
            await self._restore_files(log)
        return log, found

    async def require_state_folder(self) -> None:
        """Refuse to execute runs unless the state folder has the path that it has on every other machine.

        The first process to ask decides that path.
        """
        if self._has_state_folder:
            return

        def agree(db: Transaction) -> str:
            db.execute("INSERT INTO state_folder VALUES (?) ON CONFLICT DO NOTHING", (str(self._home),))
            return str(db.execute("SELECT path FROM state_folder").fetchone()[0])

        agreed = await self._database.write(agree)
        if agreed != str(self._home):
            raise WorkbenchError(
                f"This cluster's runs have their files in {agreed}, but the state folder here is {self._home}. Prompts "
                f"hold those paths, so they must be the same on every machine: set WORKBENCH_HOME to {agreed}."
            )
        try:
            make_state_folder(self._home)
        except OSError as error:
            raise Unavailable(f"Cannot make the state folder {self._home}: {error.strerror}.") from None
        self._has_state_folder = True

    def _on_created(self, db: Transaction, run_id: str, header: RunHeader) -> None:
        if fork := header.get("forked_from"):
            outputs.copy(db, fork["run_id"], run_id)

    async def _restore_files(self, log: RunLog) -> None:
        try:
            await self._outputs.restore(log.state.run_id)
        except BaseException:
            await log.abandon()
            raise
