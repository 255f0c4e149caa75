"""What someone who follows a run is told: its events, and between them the text that its models are writing."""

from typing import NamedTuple, TypeAlias

from workbench.records.enums import TextKind
from workbench.records.events import Event
from workbench.records.views import TextDelta


class StreamedText(NamedTuple):
    """The next piece of a model call's text. All of a call's pieces are void once it is retried or has ended."""

    path: str
    kind: TextKind
    text: str

    def view(self, run_id: str) -> TextDelta:
        """Return the piece as `--stream` prints it."""
        return {"type": self.kind, "run_id": run_id, "path": self.path, "delta": self.text}


class Lagged(NamedTuple):
    """The reader was too slow, so some streamed text may have been dropped. Events are never dropped."""


News: TypeAlias = Event | StreamedText | Lagged
