"""Finds a text in what a run's steps were given, what they gave and how they failed."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from workbench.records.enums import StepKind
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.values import Json, as_text

_CHARACTERS_BEFORE = 24
_CHARACTERS_AFTER = 160
_SAID_IN_A_REPLY = ("text", "thinking", "name", "input")
"""The keys of a reply's blocks that hold what the model wrote. The others are ids and signatures."""


class Place(StrEnum):
    """The part of a step in which something was found."""

    INPUT = "input"
    OUTPUT = "output"
    ERROR = "error"


class Match(NamedTuple):
    """The first occurrence of a text in one part of a step."""

    path: str
    place: Place
    excerpt: str
    """The text with the words around it, on one line."""
    at: int
    """When that part was recorded."""


def search_steps(state: RunState, text: str) -> list[Match]:
    """Return the matches of a text, whatever its case, in the order in which the run recorded them."""
    if not text or ROOT not in state.steps:
        return []
    sought = text.lower()
    matches = []
    for step, place, value, at in _recorded(state, state.steps[ROOT]):
        if excerpt := _excerpt(value, sought):
            matches.append(Match(step.path, place, excerpt, at))
    return sorted(matches, key=lambda match: match.at)


def _recorded(state: RunState, step: Step) -> Iterator[tuple[Step, Place, Json, int]]:
    """Yield the values at and below a step, causes first, which settles the order of those in the same millisecond."""
    yield step, Place.INPUT, step.input, step.started_at
    for attempt in step.earlier:
        yield step, Place.ERROR, attempt.error.message, attempt.ended_at
    for child in state.below(step.path):
        yield from _recorded(state, child)
    ended_at = step.ended_at or state.updated_at
    if step.error:
        yield step, Place.ERROR, step.error.message, ended_at
    elif step.kind == StepKind.MODEL and isinstance(step.output, dict):
        said = [block.get(key) for block in step.output["content"] for key in _SAID_IN_A_REPLY]
        yield step, Place.OUTPUT, said, ended_at
    else:
        yield step, Place.OUTPUT, step.output, ended_at


def _excerpt(value: Json, sought: str) -> str | None:
    for text in _texts(value):
        lowered = text.lower()
        found = lowered.find(sought)
        if found >= 0:
            if len(lowered) != len(text):  # A few letters grow when lowered, and the place is one in the lowered text.
                text = lowered
            start = max(0, found - _CHARACTERS_BEFORE, text.rfind("\n", 0, found) + 1)
            end = found + len(sought) + _CHARACTERS_AFTER
            before = "…" if start > 0 else ""
            after = "…" if end < len(text) else ""
            return before + " ".join(text[start:end].split()) + after
    return None


def _texts(value: Json) -> Iterator[str]:
    """Yield a value's keys and plain values as a reader sees them, without the quotes and escapes of JSON."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _texts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield as_text(value)
