"""The index of words by which runs are found. An entry is deleted by giving the same text again."""

import re

UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]+")
"""Chinese and Japanese have no spaces between words, so each character is indexed as one."""

INSERT = "INSERT INTO run_words (rowid, words) VALUES (?, ?)"
DELETE = "INSERT INTO run_words (run_words, rowid, words) VALUES ('delete', ?, ?)"


def spaced(text: str) -> str:
    """Put spaces around each Chinese or Japanese character."""
    return text if text.isascii() else UNSPACED.sub(lambda found: f" {' '.join(found[0])} ", text)


def entry(number: int | None, run_id: str, agent: str, preview: str) -> tuple[int | None, str]:
    """Return the parameters of `INSERT` or `DELETE` for one run."""
    return number, spaced(f"{run_id} {agent} {preview}")
