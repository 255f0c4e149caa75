"""A run on one line."""

import re

from workbench.display.formatting import SHORT, day_and_time
from workbench.records import events
from workbench.records.listings import RunSummary
from workbench.tui.text import DIM, FORKED, Part, glyph

_JSON_SYNTAX = re.compile(r'"[^"]*": |["{}]')


def run_title(run: RunSummary, status: str) -> list[Part]:
    """Write a run as the sign of `status`, its agent and the start of its input."""
    preview = run.preview
    if preview.startswith('{"'):
        preview = _JSON_SYNTAX.sub("", preview)  # An object's values say more than its keys.
    parts = [glyph(status)]
    if run.forked_from:
        parts.append(Part("↳ ", FORKED))
    return [*parts, Part(f"{run.agent} ", "bold"), Part(" ".join(preview.split()))]


def run_row(run: RunSummary, relation: str) -> tuple[list[Part], list[Part]]:
    """Return the left and the right side of a run's row in a `Pick` dialog."""
    facts = f" {run.run_id[:SHORT]} {day_and_time(run.started_at, events.now()):>9}"
    return run_title(run, run.status), [Part(relation, FORKED), Part(facts, DIM)]
