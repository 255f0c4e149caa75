"""Events, and how they are written into a run's hash chain. docs/store.md lists each type's fields."""

import hashlib
import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic_core import to_json

from workbench.errors import StoreError
from workbench.values import Json, JsonObject

RUN_STARTED = "run_started"
RUN_RESUMED = "run_resumed"
RUN_PAUSED = "run_paused"
RUN_INTERRUPTED = "run_interrupted"
RUN_FINISHED = "run_finished"
STEP_STARTED = "step_started"
STEP_NOTED = "step_noted"
STEP_FINISHED = "step_finished"
HALTED = "halted"
CHARGED = "charged"
RETRY = "retry"
QUESTION_ASKED = "question_asked"
QUESTION_CLOSED = "question_closed"

_SHARED_FIELDS = ("input", "output")
_WORTH_SHARING = 512


class Event(NamedTuple):
    run_id: str
    seq: int
    type: str
    path: str
    at: int
    """Milliseconds since the epoch."""
    data: JsonObject


class Row(NamedTuple):
    """An event as the `events` table holds it."""

    run_id: str
    seq: int
    type: str
    path: str
    at: int
    data: str
    hash: str


def now() -> int:
    return time.time_ns() // 1_000_000


def timestamp(at: int) -> str:
    return datetime.fromtimestamp(at // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S") + f".{at % 1000:03}Z"


def link(previous: str, run_id: str, seq: int, type: str, path: str, at: int, data: str) -> str:
    """The hash of an event, given the hash of the one before it."""
    return hashlib.sha256(f"{previous}\n{run_id}\n{seq}\n{type}\n{at}\n{data}\n{path}".encode()).hexdigest()


class Encoder:
    """Writes a large input or output once for each run. Later copies say where the first one is."""

    def __init__(self) -> None:
        self._places: dict[bytes, tuple[int, str]] = {}

    def encode(self, seq: int, data: JsonObject, *, remember: bool = True) -> str:
        """`remember` is false for an event that may never be written."""
        text = _encode(data)
        if len(text) < _WORTH_SHARING:
            return text
        same_as = {}
        for field in _SHARED_FIELDS:
            if len(value := _encode(data.get(field))) >= _WORTH_SHARING:
                key = hashlib.sha256(value.encode()).digest()
                if key in self._places:
                    same_as[field] = self._places[key]
                elif remember:
                    self._places[key] = seq, field
        if not same_as:
            return text
        return _encode({key: value for key, value in data.items() if key not in same_as} | {"same_as": same_as})


def _encode(value: Json) -> str:
    return to_json(value).decode()  # several times quicker than the standard library for a small object


def parse(row: Row) -> JsonObject:
    try:
        data = json.loads(row.data)
    except (ValueError, TypeError):
        data = None
    if not isinstance(data, dict):
        raise damaged(row.run_id, f"event {row.seq} is not a JSON object")
    return data


def decode(row: Row, data: JsonObject, data_of: Callable[[int], JsonObject]) -> Event:
    """Put back the values that the encoder left out."""
    try:
        for field, (seq, source) in data.pop("same_as", {}).items():
            data[field] = data_of(seq)[source]
    except (LookupError, TypeError, ValueError):
        raise damaged(row.run_id, f"event {row.seq} refers to a value that is missing") from None
    return Event(row.run_id, row.seq, row.type, row.path, row.at, data)


def damaged(run_id: str, reason: str) -> StoreError:
    return StoreError(f"The record of run {run_id} is damaged: {reason}. See `workbench verify {run_id}`.")
