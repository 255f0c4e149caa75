"""Bearer tokens."""

import hashlib
import secrets
from typing import NamedTuple

from workbench.records.events import now, timestamp
from workbench.store.sqlite.database import Database
from workbench.store.sqlite.history import expand
from workbench.values import JsonObject

_ID_CHARACTERS = 12


class Token(NamedTuple):
    hash: str
    person: str
    listed: bool
    """Whether the person was under [people] when it was made."""
    created_at: int

    def to_dict(self) -> JsonObject:
        return {"id": self.hash[:_ID_CHARACTERS], "person": self.person, "created_at": timestamp(self.created_at)}


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def issue(self, person: str, *, listed: bool) -> tuple[str, Token]:
        """The secret, which is not kept, and its record."""
        secret = f"wb_{secrets.token_urlsafe(32)}"
        token = Token(_hash(secret), person, listed, now())
        await self._database.write(lambda db: db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?)", token).rowcount)
        return secret, token

    async def find(self, secret: str) -> Token | None:
        rows = await self._database.read("SELECT * FROM tokens WHERE hash = ?", (_hash(secret),))
        return Token._make(rows[0]) if rows else None

    async def all(self) -> list[Token]:
        return [Token._make(row) for row in await self._database.read("SELECT * FROM tokens ORDER BY rowid")]

    async def revoke(self, id: str) -> list[Token]:
        """By a unique start of its id, or by the secret itself."""
        prefix = _hash(id)[:_ID_CHARACTERS] if id.startswith("wb_") else id
        hash = await expand(self._database, "tokens", "hash", prefix, "token", "`workbench token --list` lists them.")
        sql = "DELETE FROM tokens WHERE hash = ? RETURNING *"
        return [Token._make(row) for row in await self._database.write(lambda db: db.execute(sql, (hash,)).fetchall())]


def _hash(secret: str) -> str:
    """A secret is 256 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
