"""Learning from recorded runs: differences, re-routing, statistics and exams.

Each is a coroutine that gives a report, and a pure function that draws the report as lines for a given width.
"""

from workbench.analysis.diff import Diff, diff
from workbench.analysis.diff_view import render_diff
from workbench.analysis.history import DEFAULT_LIMIT
from workbench.analysis.stats import Stats, stats
from workbench.analysis.stats_view import render_stats
from workbench.analysis.whatif import WhatIf, render_whatif, whatif
from workbench.display.lines import Line
from workbench.evals.outcomes import Exam, Outcome
from workbench.evals.recording import Recording, record_exam
from workbench.evals.runner import exam
from workbench.evals.views import junit, render_exam, render_recording

__all__ = [
    "DEFAULT_LIMIT",
    "Diff",
    "Exam",
    "Line",
    "Outcome",
    "Recording",
    "Stats",
    "WhatIf",
    "diff",
    "exam",
    "junit",
    "record_exam",
    "render_diff",
    "render_exam",
    "render_recording",
    "render_stats",
    "render_whatif",
    "stats",
    "whatif",
]
