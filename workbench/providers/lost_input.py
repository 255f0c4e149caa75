"""Notices a server that dropped part of a prompt in silence, as Ollama does when its context is too small."""

import re

from workbench.providers.base import ModelRequest
from workbench.records.results import Usage

# Hardly any token is longer than one of these pieces, so their number is a floor. Size alone would raise false alarms
# on padded tables, where one token holds dozens of spaces or dashes.
_PIECE = re.compile(r"[A-Za-z]{1,12}|[0-9]{1,3}|[^\x00-\x7f]{1,6}")
_SUSPECT_SHARE = 0.75
_MIN_MISSING = 1000


def lost_input_warning(request: ModelRequest, usage: Usage | None) -> str | None:
    """Return a warning if the server counted far fewer tokens than the prompt must have."""
    if usage is None:
        return None
    counted = usage.total - usage.output_tokens
    texts = list(request.texts())
    # An honest count is about a token for four characters, so most calls need no closer look.
    if sum(map(len, texts)) < counted * 5:
        return None
    at_least = sum(len(_PIECE.findall(text)) for text in texts)
    if counted > at_least * _SUSPECT_SHARE or at_least - counted < _MIN_MISSING:
        return None
    return (
        f"The server of the tier {request.config.tier!r} counted {counted:,} tokens in a prompt of at least "
        f"{at_least:,}, so the model may have seen only a part. Give the server a larger context "
        "(for Ollama, set OLLAMA_CONTEXT_LENGTH)."
    )
