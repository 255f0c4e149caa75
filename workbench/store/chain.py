"""How events are written into a run's hash chain and read back. Every store keeps exactly these rows."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic_core import from_json, to_json

from workbench.records.attachments import StoredAttachment
from workbench.records.events import RunStarted, StepNoted, damaged
from workbench.values import JsonObject

_SHARED_FIELDS = ("input", "output")
_WORTH_SHARING = 512


class Row(NamedTuple):
    """An event as the `events` table holds it."""

    run_id: str
    seq: int
    type: str
    path: str
    at: int
    data: str
    hash: str


def link(previous: str, run_id: str, seq: int, type: str, path: str, at: int, data: str) -> str:
    """Return the hash of an event, given the hash of the one before it."""
    return hashlib.sha256(f"{previous}\n{run_id}\n{seq}\n{type}\n{at}\n{data}\n{path}".encode()).hexdigest()


def find_break(rows: Sequence[Row], length: int, head: str) -> str | None:
    """Say what is wrong with a chain that should have this length and last hash, if anything is."""
    previous = ""
    for due, (run_id, seq, type, path, at, data, hash) in enumerate(rows, 1):
        if seq != due:
            return f"event {due} is missing" if due <= length else f"event {seq} was added"
        if link(previous, run_id, seq, type, path, at, data) != hash:
            return f"event {seq} was changed or moved" if seq <= length else f"event {seq} was added"
        previous = hash
    if len(rows) != length or not rows:
        return f"it should have {length} events, but has {len(rows)}"
    if previous != head:
        return "its last event is not the one that was recorded"
    return None


def attachments_in(rows: Sequence[Row]) -> list[StoredAttachment]:
    """Return the files that an unbroken chain names."""
    files: list[StoredAttachment] = []
    for row in rows:
        if '"sha256"' not in row.data:  # as in most rows, which are then not worth parsing
            continue
        data = parse(row)
        if row.type == RunStarted.type:
            files += data.get("attachments", [])
        elif row.type == StepNoted.type:
            files += data.get("produced", [])
        else:
            files += (data.get("detail") or {}).get("produced", [])
    return files


class Encoder:
    """Writes one run's event data as JSON. A large input or output is written once, and later copies point to it."""

    def __init__(self) -> None:
        self._places: dict[bytes, tuple[int, str]] = {}
        """The event and field where each large value first stood, by the value's digest."""

    def encode(self, seq: int, data: Mapping[str, object], *, remember: bool = True) -> str:
        """Return the text to store. `remember` is false for an event that may never be written."""
        text = _encode(data)
        if len(text) < _WORTH_SHARING:
            return text
        same_as = {}
        for field in _SHARED_FIELDS:
            value = _encode(data.get(field))
            if len(value) < _WORTH_SHARING:
                continue
            key = hashlib.sha256(value.encode()).digest()
            if key in self._places:
                same_as[field] = self._places[key]
            elif remember:
                self._places[key] = seq, field
        if not same_as:
            return text
        own_fields = {key: value for key, value in data.items() if key not in same_as}
        return _encode({**own_fields, "same_as": same_as})


def _encode(value: object) -> str:
    return to_json(value).decode()  # several times quicker than the standard library for a small object


def parse(row: Row) -> JsonObject:
    """Read a row's data, which may still point to values in earlier events."""
    try:
        data = from_json(row.data)
    except (ValueError, TypeError):
        data = None
    if not isinstance(data, dict):
        raise damaged(row.run_id, f"event {row.seq} is not a JSON object")
    return data


def sources_of(data: JsonObject) -> list[int]:
    """Return the numbers of the earlier events to which this data points."""
    return [seq for seq, _field in data.get("same_as", {}).values()]


def restore_shared(row: Row, data: JsonObject, data_by_seq: Mapping[int, Mapping[str, object]]) -> None:
    """Put back into a row's parsed data the values that the encoder left out."""
    try:
        for field, (seq, source) in data.pop("same_as", {}).items():
            data[field] = data_by_seq[seq][source]
    except (LookupError, TypeError, ValueError):
        raise damaged(row.run_id, f"event {row.seq} refers to a value that is missing") from None
