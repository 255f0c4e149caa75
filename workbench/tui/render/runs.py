"""A run on one line."""

import re
from typing import TYPE_CHECKING

from workbench.display.formatting import SHORT, ago
from workbench.records import events
from workbench.tui.text import DIM, FORKED, Part, glyph

if TYPE_CHECKING:
    from workbench.records.listings import RunSummary

_JSON_SYNTAX = re.compile(r'"[^"]*": |["{}]')


def run_title(run: "RunSummary", status: str) -> list[Part]:
    """Of an input that is an object, the values say more than the keys."""
    gist = _JSON_SYNTAX.sub("", run.preview) if run.preview.startswith('{"') else run.preview
    fork = Part("↳ " * bool(run.forked_from), FORKED)
    return [glyph(status), fork, Part(f"{run.agent} ", "bold"), Part(" ".join(gist.split()))]


def run_row(run: "RunSummary", relation: str) -> tuple[list[Part], list[Part]]:
    """The left and the right of a row in a choice of runs."""
    facts = f" {run.run_id[:SHORT]} {ago(events.now() - run.started_at):>3}"
    return run_title(run, run.status), [Part(relation, FORKED), Part(facts, DIM)]
