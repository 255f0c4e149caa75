"""Which past runs today's edges would send another way. No model or tool is called."""

from collections import defaultdict
from dataclasses import asdict, dataclass

from workbench.analysis.history import DEFAULT_LIMIT, arrow, counted, runs_of
from workbench.analysis.rerouting import Departure, Walk
from workbench.api.workbench import Workbench
from workbench.display.formatting import SHORT, count
from workbench.display.lines import Line, heading, paragraph, table
from workbench.display.text import one_line
from workbench.engine.planning import make_plan
from workbench.errors import WorkbenchError
from workbench.values import Json, JsonObject


@dataclass(frozen=True)
class Finding:
    run_id: str
    scripted: bool
    input: Json
    """Of the graph."""
    departure: Departure

    def to_dict(self) -> JsonObject:
        return {"run_id": self.run_id, "scripted": self.scripted, "input": self.input} | asdict(self.departure)


@dataclass(frozen=True)
class WhatIf:
    """A run in which the graph ran several times can have several findings."""

    name: str
    runs: int
    scripted: int
    changed: list[Finding]
    unknown: list[Finding]

    @property
    def changed_runs(self) -> int:
        return len({finding.run_id for finding in self.changed})

    @property
    def unknown_runs(self) -> int:
        return len({finding.run_id for finding in (*self.changed, *self.unknown)}) - self.changed_runs

    def to_dict(self) -> JsonObject:
        return {
            "name": self.name,
            "runs": self.runs,
            "scripted": self.scripted,
            "changed_runs": self.changed_runs,
            "unknown_runs": self.unknown_runs,
            "changed": [finding.to_dict() for finding in self.changed],
            "unknown": [finding.to_dict() for finding in self.unknown],
        }


async def whatif(bench: Workbench, name: str, *, limit: int = DEFAULT_LIMIT) -> WhatIf:
    today = make_plan(await bench.inspector.catalog(), name, None)
    if name not in today.topologies:
        raise WorkbenchError(f"{name!r} is not a graph, so it has no edges. Name a graph that it runs in.")
    runs = scripted = 0
    changed: list[Finding] = []
    unknown: list[Finding] = []
    async for run in runs_of(bench, name, limit):
        # A graph that was served from the cache, or by hand, decided nothing.
        graphs = [step for step in run.steps if step.kind == "graph" and run.state.below(step.path)]
        is_scripted = run.state.header["scripted"]
        runs, scripted = runs + bool(graphs), scripted + bool(graphs and is_scripted)
        for graph in graphs:
            if departure := Walk(today, run, graph).departure():
                finding = Finding(run.state.run_id, is_scripted, graph.input, departure)
                (unknown if departure.now is None else changed).append(finding)
    return WhatIf(name, runs, scripted, changed, unknown)


def render_whatif(report: WhatIf, width: int) -> list[Line]:
    if not report.runs:
        return paragraph(f"{report.name} has not run yet, so there is nothing to try its edges on.", width)
    verdict = f"Of {counted(report.runs, report.scripted)}, {report.changed_runs or 'none'} would go another way."
    if report.unknown_runs:
        verdict += f" For {report.unknown_runs} the record cannot tell."
    lines = paragraph(verdict, width, "bold")

    groups: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in (*report.changed, *report.unknown):
        place = finding.departure
        today = "cannot tell" if place.now is None else arrow(place.now)
        groups[f"{place.node} {arrow(place.was)}, today {today}"].append(finding)
    for title, findings in groups.items():
        lines += heading(f"{title} ({count(len(findings), 'time')})", width)
        rows = [
            [f.run_id[:SHORT] + " scripted" * f.scripted, f.departure.path, one_line(f.input, width), f.departure.why]
            for f in findings
        ]
        lines += table(["run", "step", "input", "why"], rows, width)
    if groups:
        lines += [[], *paragraph("Nothing is known of what would happen after these steps.", width, "dim")]
    return lines
