"""Measures agents: exams, which are tasks with expectations, and backtests, which repeat past runs."""

from workbench.evals.backtest import backtest_diff, open_backtest
from workbench.evals.backtest_view import render_backtest
from workbench.evals.outcomes import Exam, Outcome
from workbench.evals.recording import Recording, record_exam
from workbench.evals.rerun import Backtest, Estimate
from workbench.evals.runner import RowsEnded, exam
from workbench.evals.tasks import find_tasks
from workbench.evals.views import junit, render_exam, render_recording

__all__ = [
    "Backtest",
    "Estimate",
    "Exam",
    "Outcome",
    "Recording",
    "RowsEnded",
    "backtest_diff",
    "exam",
    "find_tasks",
    "junit",
    "open_backtest",
    "record_exam",
    "render_backtest",
    "render_exam",
    "render_recording",
]
