"""Learning from recorded runs: differences, re-routing, statistics and exams.

Each is a coroutine that gives a report, and a pure function that draws the report as lines for a given width.
"""

from workbench.analysis.diff import Diff, diff
from workbench.analysis.diff_view import render_diff
from workbench.analysis.exams.outcomes import Exam, Outcome
from workbench.analysis.exams.recording import Recording, record_exam
from workbench.analysis.exams.sitting import exam
from workbench.analysis.exams.views import junit, render_exam, render_recording
from workbench.analysis.lines import Line
from workbench.analysis.past import DEFAULT_LIMIT
from workbench.analysis.stats import Stats, stats
from workbench.analysis.stats_view import render_stats
from workbench.analysis.whatif import WhatIf, render_whatif, whatif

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
