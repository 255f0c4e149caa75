"""Keeps the states of recently read runs, so that each message of a conversation does not fold all earlier ones."""

from collections import OrderedDict
from collections.abc import Sequence

from workbench.records.state import RunState
from workbench.store.chain import Row

_MOST_BYTES = 64_000_000
_BYTES_FOR_AN_EVENT = 500
"""Roughly what an event adds to a state, beside its text."""


class Folds:
    """Holds states by the hash of their last event, which stands for the whole journal. So none is ever stale."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[RunState, int]] = OrderedDict()
        self._bytes = 0

    def get(self, head: str) -> RunState | None:
        """Return the state of the journal that ends in this hash, if it is kept."""
        if head not in self._kept:
            return None
        self._kept.move_to_end(head)
        return self._kept[head][0]

    def put(self, rows: Sequence[Row], state: RunState) -> None:
        """Keep the state that these rows fold to, and drop the least recently used to make room."""
        size = sum(len(row.data) + _BYTES_FOR_AN_EVENT for row in rows)
        if size > _MOST_BYTES or rows[-1].hash in self._kept:
            return
        self._kept[rows[-1].hash] = state, size
        self._bytes += size
        while self._bytes > _MOST_BYTES:
            _head, (_state, freed) = self._kept.popitem(last=False)
            self._bytes -= freed
