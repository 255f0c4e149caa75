"""Tasks with expectations: reading them, running them, and writing a past run as one."""

from workbench.evals.outcomes import Exam, Outcome
from workbench.evals.recording import Recording, record_exam
from workbench.evals.runner import exam
from workbench.evals.tasks import find_tasks
from workbench.evals.views import junit, render_exam, render_recording

__all__ = [
    "Exam",
    "Outcome",
    "Recording",
    "exam",
    "find_tasks",
    "junit",
    "record_exam",
    "render_exam",
    "render_recording",
]
