"""Finding runs and notes by their words, which each database does in its own way."""

import re
from typing import Any, Protocol

from workbench.records.listings import RunQuery
from workbench.store.sql.database import Transaction
from workbench.store.sql.listing import Conditions

UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]+")
"""Chinese and Japanese have no spaces between words, so each character is indexed as one."""


class Search(Protocol):
    """Keeps and reads the indexes `run_words` and `note_words`."""

    def add_run(self, db: Transaction, run_id: str, agent: str, preview: str) -> None:
        """Index a run whose row has just been inserted."""

    def remove_runs(self, db: Transaction, run_ids: list[str]) -> None:
        """Forget runs whose rows are about to be deleted."""

    async def runs(self, query: RunQuery, where: Conditions) -> list[Any]:
        """Return `listing.COLUMNS` of a page of the runs that pass `where` and have the query's words and period."""

    def add_note(self, db: Transaction, id: int, text: str) -> None:
        """Index a new note."""

    def remove_notes(self, db: Transaction, ids: list[int]) -> None:
        """Forget notes whose rows are about to be deleted."""

    async def notes(self, columns: str, scope: str | None, words: list[str], limit: int) -> list[Any]:
        """Return these columns of the notes that have a form of any of the words, best first."""


def spaced(text: str) -> str:
    """Put spaces around each Chinese or Japanese character."""
    return text if text.isascii() else UNSPACED.sub(lambda found: f" {' '.join(found[0])} ", text)


def words_of(text: str) -> list[str]:
    """Split text into the lower-case words by which a run is found."""
    return "".join(character if character.isalnum() else " " for character in spaced(text)).lower().split()
