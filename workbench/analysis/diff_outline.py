"""Chooses what a diff shows, so that one change in a long run reads as one change."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from workbench.analysis.diff import Diff, StepPair
from workbench.records.enums import FINISHED, Status, StepKind
from workbench.records.steps import ROOT, is_within
from workbench.records.views import StepView
from workbench.values import Json, compact

_ITEMS_IN_FULL = 3
"""How many of a fan-out's changed items are opened. The others have a row in its table."""
_FEWEST_FOLDED = 3


class FoldReason(StrEnum):
    """Why steps have no rows of their own. Each value follows the words "12 steps"."""

    COPIED = "copied"
    SAME = "the same"
    COPIED_OR_SAME = "copied or the same"
    ITEMS = "of other items"


class Fold(NamedTuple):
    """Neighbouring steps that share a row, and what they cost in each run."""

    reason: FoldReason
    steps: int
    a_micros: int | None
    b_micros: int | None


class ChangedValue(NamedTuple):
    """An input or an outcome that differs."""

    title: str
    path: str
    a: Json
    b: Json


def both_ran(pair: StepPair) -> bool:
    """Tell whether the step ran in both runs."""
    return all(step and Status(step["status"]) != Status.SKIPPED for step in (pair.a, pair.b))


def is_same(pair: StepPair) -> bool:
    """Tell whether both runs have the step, with the same status and values."""
    return bool(pair.a and pair.b and not pair.differs)


def outcome_of(step: StepView) -> Json:
    """Return a step's error or else its output, so that a failure can stand beside a success."""
    if step["error"]:
        return f"{step['error']['kind']} error: {step['error']['message']}"
    if step["output"] is None and Status(step["status"]) not in FINISHED:
        return "none yet"
    return step["output"]


class Outline:
    """The steps of a diff as a tree, from which the parts worth reading are taken."""

    def __init__(self, report: Diff) -> None:
        self._steps = report.steps
        self._below: defaultdict[str | None, list[StepPair]] = defaultdict(list)
        for pair in report.steps:
            self._below[_either(pair)["parent"]].append(pair)
        self.forked = next((pair for pair in report.steps if pair.path == report.forked_at and both_ran(pair)), None)
        """The step at which one run was forked from the other."""
        self._closed: set[str] = set()
        """The paths at and below the items that are not opened."""
        for pair in report.steps:
            if pair.path in self._closed:
                self._closed.update(child.path for child in self._below[pair.path])
            elif _is_fanout(pair):
                changed = [item for item in self._below[pair.path] if not is_same(item)]
                if len(changed) > _ITEMS_IN_FULL:
                    opened = {item.path for item in changed[:_ITEMS_IN_FULL]}
                    self._closed.update(item.path for item in self._below[pair.path] if item.path not in opened)

    def is_told_by_fork(self, path: str) -> bool:
        """Tell whether a parting at this path is only the forked step's new status, which its own section shows."""
        forked = self.forked
        return bool(forked and path == forked.path and "status" in forked.differs)

    def fanouts(self) -> Iterator[tuple[StepPair, list[StepPair]]]:
        """Yield each fan-out or batch of which an item other than the forked one differs, with all its items."""
        for pair in self._steps:
            if _is_fanout(pair) and both_ran(pair) and pair.path not in self._closed:
                items = self._below[pair.path]
                if any(not is_same(item) and item is not self.forked for item in items):
                    yield pair, items

    def values(self) -> Iterator[ChangedValue]:
        """Yield the values that differ, causes first. One that was only passed on is not given again."""
        seen = set()
        if self.forked and self.forked.a and self.forked.b:
            seen.add(compact([outcome_of(self.forked.a), outcome_of(self.forked.b)]))
        for root in self._below[None]:
            for value, is_shown in self._values_at(root):
                both = compact([value.a, value.b])
                if is_shown and both not in seen:
                    yield value
                seen.add(both)

    def rows(self) -> Iterator[StepPair | Fold]:
        """Yield the steps in order, with each stretch of those that tell nothing new folded."""
        for reason, neighbours in groupby(self._steps, self._reason_to_fold):
            pairs = list(neighbours)
            if reason is None or len(pairs) < _FEWEST_FOLDED:
                yield from pairs
                continue
            if reason == FoldReason.SAME and any(map(_is_copied, pairs)):
                reason = FoldReason.COPIED if all(map(_is_copied, pairs)) else FoldReason.COPIED_OR_SAME
            paths = {pair.path for pair in pairs}
            outermost = [pair for pair in pairs if _either(pair)["parent"] not in paths]
            yield Fold(reason, len(pairs), _cost([pair.a for pair in outermost]), _cost([pair.b for pair in outermost]))

    def _values_at(self, pair: StepPair) -> Iterator[tuple[ChangedValue, bool]]:
        a, b = pair.a, pair.b
        if not (a and b and both_ran(pair)) or pair.path in self._closed:
            return
        if "input" in pair.differs:
            yield ChangedValue("Input", pair.path, a["input"], b["input"]), True
        for child in self._below[pair.path]:
            yield from self._values_at(child)
        if "output" in pair.differs or "error" in pair.differs:
            title = "Outcome" if a["error"] or b["error"] else "Output"
            # A fan-out's output is the list of its items' outputs, and those have been told.
            is_shown = not (_is_fanout(pair) and any(not is_same(item) for item in self._below[pair.path]))
            yield ChangedValue(title, pair.path, outcome_of(a), outcome_of(b)), is_shown

    def _reason_to_fold(self, pair: StepPair) -> FoldReason | None:
        if pair.path == ROOT or (self.forked and is_within(self.forked.path, pair.path)):
            return None
        if pair.path in self._closed:
            return FoldReason.ITEMS
        return FoldReason.SAME if is_same(pair) else None


def _is_copied(pair: StepPair) -> bool:
    return any(step and step.get("copied") for step in (pair.a, pair.b))


def _either(pair: StepPair) -> StepView:
    step = pair.a or pair.b
    assert step
    return step


def _is_fanout(pair: StepPair) -> bool:
    return StepKind(_either(pair)["kind"]) == StepKind.FANOUT


def _cost(steps: list[StepView | None]) -> int | None:
    costs = [step["cost_micros"] for step in steps if step]
    return None if None in costs else sum(cost or 0 for cost in costs)
