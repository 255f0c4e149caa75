"""The bearer tokens of the HTTP server. Only their hashes are kept."""

import hashlib
import secrets

from workbench.errors import NotFound
from workbench.records.events import now
from workbench.records.listings import TOKEN_ID_CHARACTERS, BearerToken
from workbench.store.protocol import Tokens
from workbench.store.sql.database import Database, Transaction
from workbench.store.sql.prefixes import expand

_SELECT = "SELECT hash, person, listed, at FROM tokens"


class SqlTokens(Tokens):
    """Reads and writes the table `tokens`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def issue(self, person: str, *, listed: bool) -> tuple[str, BearerToken]:
        secret = f"wb_{secrets.token_urlsafe(32)}"
        token = BearerToken(_hash(secret), person, listed, now())
        await self._database.write(lambda db: db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?)", token).rowcount)
        return secret, token

    async def find(self, secret: str) -> BearerToken | None:
        rows = await self._database.read(f"{_SELECT} WHERE hash = ?", (_hash(secret),))
        return BearerToken(*rows[0]) if rows else None

    async def all(self) -> list[BearerToken]:
        return [BearerToken(*row) for row in await self._database.read(f"{_SELECT} ORDER BY rowid")]

    async def revoke(self, id: str) -> BearerToken:
        prefix = _hash(id)[:TOKEN_ID_CHARACTERS] if id.startswith("wb_") else id
        hint = "`workbench token --list` lists them."
        hash = await expand(self._database, "tokens", "hash", prefix, noun="token", hint=hint)

        def delete(db: Transaction) -> BearerToken:
            row = db.execute(f"{_SELECT} WHERE hash = ?", (hash,)).fetchone()
            if row is None:
                raise NotFound("That token has just been revoked.")
            db.execute("DELETE FROM tokens WHERE hash = ?", (hash,))
            return BearerToken(*row)

        return await self._database.write(delete)


def _hash(secret: str) -> str:
    """A secret is 256 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
