"""The bytes of attachments, kept once by their SHA-256 for as long as any run holds them."""

import hashlib
import sqlite3
from collections.abc import Collection, Mapping

from workbench.records.events import now
from workbench.store.protocol import Blobs
from workbench.store.sqlite.database import Database
from workbench.values import compact

_HOLD = "INSERT OR IGNORE INTO blob_holders VALUES (?, ?, ?)"
_GRACE_MS = 24 * 60 * 60 * 1000


class SqliteBlobs(Blobs):
    """Reads and writes the tables `blobs` and `blob_holders`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, run_id: str, blobs: Mapping[str, bytes]) -> None:
        def insert(db: sqlite3.Connection) -> None:
            for sha256, data in blobs.items():
                # Attaching a file again mends a copy that was damaged.
                db.execute(
                    "INSERT INTO blobs VALUES (?, ?) ON CONFLICT (sha256) DO UPDATE SET data = excluded.data"
                    " WHERE data != excluded.data",
                    (sha256, data),
                )
                db.execute(_HOLD, (run_id, sha256, now()))

        await self._database.write(insert)

    async def hold(self, run_id: str, hashes: Collection[str]) -> bool:
        def insert(db: sqlite3.Connection) -> bool:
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


def release(db: sqlite3.Connection, run_ids: list[str]) -> None:
    """Let go of what these deleted runs held, and delete the bytes that nobody holds any more."""
    db.execute("DELETE FROM blob_holders WHERE run_id IN (SELECT value FROM json_each(?))", (compact(run_ids),))
    # Files are stored just before their run is recorded. If that has not happened within a day, it never will.
    db.execute("DELETE FROM blob_holders WHERE at < ? AND run_id NOT IN (SELECT id FROM runs)", (now() - _GRACE_MS,))
    db.execute("DELETE FROM blobs WHERE sha256 NOT IN (SELECT sha256 FROM blob_holders)")
