"""What the user has prepared for a question, and the answers that are held before they are sent."""

import math
import time
from collections.abc import Mapping
from typing import NamedTuple

from workbench.records.answers import UNCHANGED
from workbench.records.results import Question
from workbench.values import Json, JsonObject

RECEIPT_SECONDS = 4
"""How long the receipt stays once an answer has been sent."""


class Typed(NamedTuple):
    """What the user has written for a question. It is kept until the question's answer has been recorded."""

    value: Json = UNCHANGED
    """The edited draft."""
    feedback: str = ""
    text: str | None = None
    """What is in the box of a text question, if the user has changed it."""
    unfinished_value: Mapping[str, Json] | None = None
    """The fields of a form that was closed halfway. They are not part of an answer."""
    unfinished_feedback: Mapping[str, Json] | None = None

    def written(self) -> JsonObject:
        """Return each thing that was written, under a name for a reader."""
        named: JsonObject = {"text": self.text, "feedback": self.feedback}
        if self.value is not UNCHANGED:
            named["edited draft"] = self.value
        named["unfinished edit"] = self.unfinished_value
        named["unfinished feedback"] = self.unfinished_feedback
        return {name: item for name, item in named.items() if item not in (None, "")}


class Answer(NamedTuple):
    """An answer to one question, with all that goes with it."""

    question: Question
    answer: str | list[str]
    value: Json = UNCHANGED
    feedback: str = ""


class Receipt(NamedTuple):
    """What one key or click has answered: a question, or all that were marked."""

    answers: tuple[Answer, ...]
    due: float
    """When the hold ends, on the monotonic clock."""

    @property
    def seconds_left(self) -> int:
        """For how many seconds, rounded up, the answers can still be taken back."""
        return max(0, math.ceil(self.due - time.monotonic()))
