"""The bytes of attachments, kept once by their SHA-256 for as long as any run holds them."""

import hashlib
from collections.abc import Collection, Mapping

from workbench.records.events import now
from workbench.store.protocol import Blobs
from workbench.store.sql.database import Database, Transaction
from workbench.values import compact

_HOLD = "INSERT INTO blob_holders VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_GRACE_MS = 24 * 60 * 60 * 1000


class SqlBlobs(Blobs):
    """Reads and writes the tables `blobs` and `blob_holders`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, run_id: str, blobs: Mapping[str, bytes]) -> None:
        def insert(db: Transaction) -> None:
            db.fence(run_id)
            for sha256, data in sorted(blobs.items()):  # one order of locks for all
                keep(db, run_id, sha256, data)

        await self._database.write(insert)

    async def hold(self, run_id: str, hashes: Collection[str]) -> bool:
        def insert(db: Transaction) -> bool:
            db.fence(run_id)
            sql = "SELECT count(*) FROM blobs WHERE sha256 IN (SELECT value FROM json_each(?))"
            if db.execute(sql, (compact(list(hashes)),)).fetchone()[0] < len(hashes):
                return False
            db.executemany(_HOLD, [(run_id, sha256, now()) for sha256 in hashes])
            return True

        return await self._database.write(insert)

    async def get(self, sha256: str) -> bytes | None:
        rows = await self._database.read("SELECT CAST(data AS BLOB) FROM blobs WHERE sha256 = ?", (sha256,))
        if not rows or hashlib.sha256(rows[0][0]).hexdigest() != sha256:
            return None
        return bytes(rows[0][0])


def keep(db: Transaction, run_id: str, sha256: str, data: bytes) -> None:
    """Store bytes, held by a run. Storing them again mends a copy that was damaged."""
    db.execute(
        "INSERT INTO blobs VALUES (?, ?) ON CONFLICT (sha256) DO UPDATE SET data = excluded.data"
        " WHERE blobs.data != excluded.data",
        (sha256, data),
    )
    db.execute(_HOLD, (run_id, sha256, now()))


def delete_unheld(db: Transaction) -> None:
    """Delete the bytes that no run holds any more."""
    # Files are stored just before their run is recorded. If that has not happened within a day, it never will.
    db.execute(
        "DELETE FROM blob_holders WHERE at < ? AND NOT EXISTS (SELECT 1 FROM runs WHERE id = run_id)",
        (now() - _GRACE_MS,),
    )
    db.execute("DELETE FROM blobs WHERE sha256 IN (SELECT sha256 FROM blobs EXCEPT SELECT sha256 FROM blob_holders)")
