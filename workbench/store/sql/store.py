"""What both stores are made of: the parts, and the two ways of becoming a run's owner."""

from collections.abc import Callable, Collection
from typing import NamedTuple, TypeAlias

from workbench.records.enums import Status
from workbench.records.listings import Spending
from workbench.records.payloads import RunHeader
from workbench.records.periods import Period
from workbench.records.steps import ROOT
from workbench.records.views import Listener
from workbench.store.log import RunLog
from workbench.store.protocol import KeyTaken, Store
from workbench.store.sql import charges
from workbench.store.sql.actions import SqlActions
from workbench.store.sql.autonomy import SqlEvidence
from workbench.store.sql.blobs import SqlBlobs
from workbench.store.sql.cache import SqlCache
from workbench.store.sql.conversations import SqlConversations, take_turn
from workbench.store.sql.database import Database, Operation, Transaction, still_there
from workbench.store.sql.history import KEYED, SqlHistory, status_if_unowned
from workbench.store.sql.inbox import SqlInbox
from workbench.store.sql.notes import SqlNotes
from workbench.store.sql.outbox import SqlOutbox
from workbench.store.sql.projections import SqlRunWriter
from workbench.store.sql.queue import SqlRunQueue, leave_in_queue, require_room
from workbench.store.sql.search import Search
from workbench.store.sql.tokens import SqlTokens
from workbench.store.sql.triggers import SqlTriggerEvents, start_event

MayTake: TypeAlias = Callable[[Transaction, str, str | None], bool]
"""Says whether a run may be claimed, given its stored status and its owner, while its row is locked."""


class _Claim(NamedTuple):
    epoch: int
    length: int
    """How long the journal was when the claim was made."""


class SqlStore(Store):
    """A store in a database. Each kind adds how it is opened, closed, checked and pruned."""

    def __init__(self, database: Database, search: Search) -> None:
        self._database = database
        self._search = search
        self._history = SqlHistory(database, search)
        self.history = self._history
        self.inbox = SqlInbox(database)
        self.queue = SqlRunQueue(database)
        self.actions = SqlActions(database)
        self.conversations = SqlConversations(database)
        self.notes = SqlNotes(database, search)
        self.cache = SqlCache(database)
        self.blobs = SqlBlobs(database)
        self.tokens = SqlTokens(database)
        self.evidence = SqlEvidence(database)
        self.trigger_events = SqlTriggerEvents(database)
        self.outbox = SqlOutbox(database)

    def now(self) -> int:
        return self._database.now()

    async def create(self, run_id: str, header: RunHeader, plan: str, listener: Listener | None) -> RunLog:
        return await self._record(run_id, header, plan, listener)

    async def enqueue(
        self, run_id: str, header: RunHeader, plan: str, listener: Listener | None, limit: int | None
    ) -> None:
        await self._record(run_id, header, plan, listener, to_queue=True, limit=limit)

    async def claim(self, run_id: str, statuses: Collection[Status], *, rejoin: bool = False) -> RunLog | None:
        def is_free(db: Transaction, status: str, holder: str | None) -> bool:
            return not db.is_alive(holder) and status_if_unowned(status) in statuses

        return await self._claim(run_id, is_free, rejoin=rejoin)

    async def require_writable(self) -> None:
        await self._database.write(lambda _db: None)

    async def spending(self, period: Period) -> list[Spending]:
        return await charges.spending(self._database, period)

    def _on_created(self, db: Transaction, run_id: str, header: RunHeader) -> None:
        """Write what one kind of store adds to a new run, in the transaction that records it."""

    async def _record(
        self,
        run_id: str,
        header: RunHeader,
        plan: str,
        listener: Listener | None,
        *,
        to_queue: bool = False,
        limit: int | None = None,
    ) -> RunLog:
        person, key, conversation = header["person"], header["key"], header["conversation_id"]
        writer = SqlRunWriter(self._database, run_id, epoch=0)
        log = RunLog(writer, run_id)
        log.listen(listener)
        first = log.first_entry(header)

        def insert(db: Transaction) -> None:
            if key is not None:
                db.lock("key", person, key)
                if db.execute(KEYED, (person, key)).fetchone():
                    raise KeyTaken
            if limit is not None:
                require_room(db, limit)
            if fork := header.get("forked_from"):
                still_there(db.execute("SELECT 1 FROM runs WHERE id = ?", (fork["run_id"],)))
            if "trigger" in header:  # Its conversation is a new one, so nothing after this can refuse it.
                start_event(db, header)
            if conversation is not None and not header.get("queued"):
                take_turn(db, person, conversation, run_id, ROOT, header["agent"])
            writer.create(db, self._search, header, first.row, plan)
            self._on_created(db, run_id, header)
            if to_queue:
                leave_in_queue(db, run_id)

        await self._database.write(insert)
        log.confirm(first)
        return log

    async def _claim(
        self, run_id: str, may_take: MayTake, *, rejoin: bool, on_taken: Operation[None] | None = None
    ) -> RunLog | None:
        """Become a run's owner if `may_take` allows it. `on_taken` then writes in the same transaction."""

        def take(db: Transaction) -> _Claim | None:
            db.lock_run(run_id)
            sql = "SELECT status, owner, length FROM runs WHERE id = ?"
            status, holder, length = still_there(db.execute(sql, (run_id,)))
            if not may_take(db, status, holder):
                return None
            sql = "SELECT person, conversation, run_id, path, agent FROM turns WHERE run_id = ? AND path = ?"
            if rejoin and (turn := db.execute(sql, (run_id, ROOT)).fetchone()):
                take_turn(db, *turn)
            db.execute("UPDATE runs SET status = 'running', owner = ? WHERE id = ?", (self._database.owner_id, run_id))
            if on_taken:
                on_taken(db)
            return _Claim(db.raise_epoch(run_id), length)

        # Read first, so that a damaged record is refused before anything changes.
        history, head = await self._history.verified_chain(run_id, outline=True)
        claim = await self._database.write(take)
        if claim is None:
            return None
        if claim.length != history[-1].seq:  # Another process ran it between the read and the claim.
            history, head = await self._history.verified_chain(run_id, outline=True)
        return RunLog(SqlRunWriter(self._database, run_id, claim.epoch), run_id, history, head)
