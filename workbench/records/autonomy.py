"""The procedure behind `min_confidence: auto`: from people's labels to a threshold. It does no I/O.

Each candidate threshold is tested by a bet against "its error rate is at least `max_error`". The bet's wealth is a
supermartingale, so by Ville's inequality an unsafe candidate reaches 20 with a chance of at most 5%, however often it
is looked at. The candidates are taken in a fixed order, stopping at the first that has not passed, which keeps the
chance of any mistake at 5% too. A CUSUM over the same labels notices when the traffic has changed.
"""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from workbench.definitions.graph.routing import labels_of
from workbench.records.payloads import AuditData, ReplyData

CANDIDATES = tuple(step / 20 for step in range(19, 0, -1))
WARM_UP = 50
"""The first labels are not evidence. They only choose the candidate at which the list starts."""
RECENT = 200

_WARM_UP_REACH = 10
_EARLY_DRAWS = 300
"""Message number n is drawn with a probability of at least this over n, so that evidence comes quickly at first."""
_PASSING = math.log(20)
_ALARM = math.log(1000)


class Verdict(StrEnum):
    """What came of a message that was drawn for a person."""

    AGREED = "agreed"
    DISAGREED = "disagreed"
    UNANSWERED = "unanswered"
    """It counts as a disagreement, since the messages that people leave may be the hard ones."""

    @classmethod
    def of(cls, audit: AuditData, reply: ReplyData) -> "Verdict":
        """Compare a person's reply with the classifier's labels."""
        if reply["outcome"] != "answered":
            return cls.UNANSWERED
        is_same = set(labels_of(reply, "answer")) == set(audit["labels"])
        return cls.AGREED if is_same else cls.DISAGREED


class Subject(NamedTuple):
    """The node that some evidence is about."""

    key: str
    """A digest of the classifier's prompt, model and schema. Evidence is never carried from one key to another."""
    graph: str
    node: str
    max_error: float

    @property
    def drift_alert(self) -> str:
        """What people are told when the node's evidence is reset."""
        return (
            f"People have lately disagreed with {self.node!r} of {self.graph!r} too often. Its threshold is withdrawn, "
            "and every message goes to a person until it has earned another."
        )


class Classified(NamedTuple):
    """One more message has been through a node."""

    subject: Subject
    went_unasked: bool


@dataclass
class Trial:
    """All that has been learnt since the start, or since the last reset."""

    messages: int = 0
    labels: int = 0
    disagreements: int = 0
    warm_up: list[float] = field(default_factory=list)
    """The confidence of each of the first labels."""
    wealth: list[float] = field(default_factory=lambda: [0.0] * len(CANDIDATES))
    """The logarithm of each candidate's wealth. It is left alone once the candidate has passed."""
    drift: float = 0


@dataclass
class Evidence:
    """The running figures of one node. They are all that a decision reads."""

    max_error: float
    trial: Trial = field(default_factory=Trial)
    resets: int = 0
    messages: int = 0
    unasked: int = 0
    recent: str = ""
    """The latest messages, with 1 for each that went unasked."""

    @property
    def threshold(self) -> float | None:
        """The last candidate of those that have passed in a row, or None if the first has not."""
        start, place = self._start(), self._next_place()
        return CANDIDATES[place - 1] if place > start else None

    @property
    def next_threshold(self) -> float | None:
        """The candidate that is to pass next. It is None during the warm-up, and when all have passed."""
        place = self._next_place()
        return CANDIDATES[place] if place < len(CANDIDATES) and self.is_warm else None

    @property
    def labels_needed(self) -> int | None:
        """How many more labels the next threshold takes at the least, which is if none disagrees."""
        place = self._next_place()
        if place == len(CANDIDATES):
            return None
        to_pass = math.ceil((_PASSING - self.trial.wealth[place]) / self._gain)
        return WARM_UP - len(self.trial.warm_up) + to_pass

    @property
    def is_warm(self) -> bool:
        """Whether the warm-up is over."""
        return len(self.trial.warm_up) == WARM_UP

    def chance_of_draw(self, audit: float) -> float:
        """Return the probability with which the next message goes to a person, whatever it says."""
        if self.threshold is None:
            return 1
        return max(audit, min(1, _EARLY_DRAWS / (self.trial.messages + 1)))

    def count(self, *, went_unasked: bool) -> None:
        """Count a message."""
        self.trial.messages += 1
        self.messages += 1
        self.unasked += went_unasked
        self.recent = f"{self.recent}{went_unasked:d}"[-RECENT:]

    def weigh(self, confidence: float | None, verdict: Verdict) -> bool:
        """Take in a drawn message, in the order of the draws. Returns whether it showed a drift, and reset all."""
        trial = self.trial
        agreed = verdict == Verdict.AGREED
        confidence = confidence or 0
        trial.labels += verdict != Verdict.UNANSWERED
        trial.disagreements += verdict == Verdict.DISAGREED
        if not self.is_warm:
            trial.warm_up.append(confidence)
            return False

        if (threshold := self.threshold) is not None and confidence >= threshold:
            # The log of the odds between an error rate of three times the limit, and one on the limit.
            step = math.log((1 - 3 * self.max_error) / (1 - self.max_error)) if agreed else math.log(3)
            trial.drift = max(0, trial.drift + step)
            if trial.drift > _ALARM:
                self.trial = Trial()
                self.resets += 1
                return True
        for place, candidate in enumerate(CANDIDATES):
            if confidence >= candidate and trial.wealth[place] < _PASSING:
                trial.wealth[place] += self._gain if agreed else math.log(1 / 2)
        return False

    @property
    def _gain(self) -> float:
        return math.log((1 - self.max_error / 2) / (1 - self.max_error))

    def _start(self) -> int:
        """Return the place of the highest candidate that enough of the warm-up reached."""
        if not self.is_warm:
            return 0
        reached = sorted(self.trial.warm_up)[-_WARM_UP_REACH]
        return next((place for place, candidate in enumerate(CANDIDATES) if reached >= candidate), len(CANDIDATES) - 1)

    def _next_place(self) -> int:
        place = self._start()
        while place < len(CANDIDATES) and self.trial.wealth[place] >= _PASSING:
            place += 1
        return place


@dataclass(frozen=True)
class Autonomy:
    """Where a node stands, as `stats --json` prints it."""

    threshold: float | None
    labels: int
    """People's answers to drawn messages, since the last reset."""
    automated: float
    """The share of all `messages` that went on without a person."""
    max_error: float
    resets: int
    messages: int
    recently_automated: float
    disagreements: int
    next_threshold: float | None
    labels_needed: int | None
    held_back: int
    """Answers that do not count yet, because a question that was drawn before them is still open."""

    @classmethod
    def of(cls, evidence: Evidence, held_back: int) -> "Autonomy":
        """Sum the evidence up."""
        return cls(
            threshold=evidence.threshold,
            labels=evidence.trial.labels,
            automated=evidence.unasked / max(evidence.messages, 1),
            max_error=evidence.max_error,
            resets=evidence.resets,
            messages=evidence.messages,
            recently_automated=evidence.recent.count("1") / max(len(evidence.recent), 1),
            disagreements=evidence.trial.disagreements,
            next_threshold=evidence.next_threshold,
            labels_needed=evidence.labels_needed,
            held_back=held_back,
        )
