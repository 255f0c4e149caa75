"""The PostgreSQL store."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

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
from workbench.store.postgres.server import Server
from workbench.store.protocol import PrunedRuns
from workbench.store.sql.database import Operation, Transaction
from workbench.store.sql.history import status_if_unowned
from workbench.store.sql.store import MayTake, SqlStore


class Attempt(NamedTuple):
    """One try at one segment of a run, as a dispatcher numbers them. A later try compares greater."""

    segment: int
    number: int


class PostgresStore(SqlStore):
    """A store in the schema `workbench` of a database, which the processes of many machines share."""

    _database: PostgresDatabase

    def __init__(self, database: PostgresDatabase, home: Path) -> None:
        super().__init__(database, PostgresSearch(database))
        self.location = f"PostgreSQL at {database.server}"
        self.outputs = self._outputs = outputs.PostgresOutputs(database, home)
        self._home = home
        self._has_state_folder = False

    @classmethod
    async def open(cls, cluster: Cluster, home: Path) -> "PostgresStore":
        """Open the store that `workbench store init` has prepared. `home` is this machine's state folder."""
        database = PostgresDatabase(Server(cluster))
        await database.open()
        return cls(database, home)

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

    async def take_over(
        self, run_id: str, statuses: Collection[Status], attempt: Attempt, *, rejoin: bool = False
    ) -> RunLog | None:
        """Become a run's owner even if its process still seems alive, which can then write nothing more for it.

        This is `claim` for a dispatcher that detects failures itself. A run that has an owner counts as interrupted.
        Returns None if the run has none of these statuses, or if this attempt or a later one has had it already.
        """

        def is_latest(db: Transaction, status: str, _holder: str | None) -> bool:
            if status_if_unowned(status) not in statuses:
                return False
            last = Attempt(*db.execute("SELECT segment, attempt FROM runs WHERE id = ?", (run_id,)).fetchone())
            return attempt > last

        def record(db: Transaction) -> None:
            db.execute("UPDATE runs SET segment = ?, attempt = ? WHERE id = ?", (*attempt, run_id))

        return await self._claim(run_id, is_latest, rejoin=rejoin, on_taken=record)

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

    async def _claim(
        self, run_id: str, may_take: MayTake, *, rejoin: bool, on_taken: Operation[None] | None = None
    ) -> RunLog | None:
        await self.require_state_folder()
        log = await super()._claim(run_id, may_take, rejoin=rejoin, on_taken=on_taken)
        if log:
            await self._restore_files(log)
        return log

    def _on_created(self, db: Transaction, run_id: str, header: RunHeader) -> None:
        if fork := header.get("forked_from"):
            outputs.copy(db, fork["run_id"], run_id)

    async def _restore_files(self, log: RunLog) -> None:
        try:
            await self._outputs.restore(log.state.run_id)
        except BaseException:
            await log.abandon()
            raise
