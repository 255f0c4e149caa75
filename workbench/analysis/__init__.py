"""Learns from recorded runs: how two differ, where today's edges would send them, and their statistics.

Each is a coroutine that gives a report, and a pure function that draws the report as lines for a given width.
"""

from workbench.analysis.diff import Diff, diff
from workbench.analysis.diff_view import render_diff
from workbench.analysis.history import DEFAULT_LIMIT
from workbench.analysis.stats import Stats, stats
from workbench.analysis.stats_view import render_stats
from workbench.analysis.whatif import WhatIf, render_whatif, whatif
from workbench.display.lines import Line

__all__ = [
    "DEFAULT_LIMIT",
    "Diff",
    "Line",
    "Stats",
    "WhatIf",
    "diff",
    "render_diff",
    "render_stats",
    "render_whatif",
    "stats",
    "whatif",
]
