"""A backtest's report, for a terminal."""

from workbench.analysis.history import counted
from workbench.display.formatting import SHORT, count, money
from workbench.display.lines import Line, heading, paragraph
from workbench.display.text import one_line
from workbench.evals.rerun import Backtest, Rerun, Verdict

RUNS_SHOWN = 8


def render_backtest(report: Backtest, width: int, runs_shown: int = RUNS_SHOWN) -> list[Line]:
    """Draw the counts, and the runs that changed or ended early."""
    if not report.reruns:
        return paragraph(f"{report.name} has no past run to try. Forks and stubbed runs do not count.", width)
    runs = counted(len(report.reruns), sum(rerun.scripted for rerun in report.reruns))
    counts = " · ".join(f"{len(report.having(verdict)):,} {verdict}" for verdict in Verdict)
    lines = paragraph(f"{runs} of {report.name}: {counts} · {money(report.cost_micros)}", width, "bold")
    if report.fixed or report.broken:
        labels = f"Against people's labels: {report.fixed:,} fixed, {report.broken:,} broken."
        lines += paragraph(labels, width, "red" if report.broken > report.fixed else "green")
    changed = sorted(report.having(Verdict.CHANGED), key=lambda rerun: (-rerun.broken, -rerun.fixed))
    unknown = report.having(Verdict.UNKNOWN)
    for title, reruns in (("Changed", changed), ("Ended early, with nothing different so far", unknown)):
        if reruns:
            lines += heading(title, width)
            for rerun in reruns[:runs_shown]:
                lines += _rerun(rerun, width)
            if len(reruns) > runs_shown:
                lines += paragraph(f"… and {count(len(reruns) - runs_shown, 'more run')}", width, "dim", 2)
    return lines


def _rerun(rerun: Rerun, width: int) -> list[Line]:
    ids = "  " + " ".join(run_id[:SHORT] for run_id in (rerun.run_id, rerun.new_run_id) if run_id) + "  "
    line: Line = [(ids, "")]
    if rerun.broken:
        line.append(("broken  ", "red"))
    if rerun.fixed:
        line.append(("fixed  ", "green"))
    line.append((one_line(rerun.input, width - sum(len(text) for text, _ in line)), "dim"))
    return [line, [("    " + one_line(rerun.why, width - 4), "yellow")]]
