"""Which past runs today's edges would send another way. No model or tool is called."""

from collections import defaultdict
from dataclasses import asdict, dataclass

from workbench.analysis.history import DEFAULT_LIMIT, arrow, counted, runs_of
from workbench.analysis.rerouting import Departure, Replay
from workbench.api.client import Client
from workbench.display.formatting import SHORT, count
from workbench.display.lines import Line, heading, paragraph, table
from workbench.display.text import one_line
from workbench.engine.graph.compiled import compile_graph
from workbench.errors import WorkbenchError
from workbench.records.enums import StepKind
from workbench.values import Json, JsonObject


@dataclass(frozen=True)
class Rerouted:
    """A past call of the graph that would go another way today, or for which the record cannot tell."""

    run_id: str
    scripted: bool
    input: Json
    """The graph's input, which is the run's only if the graph was at the top."""
    departure: Departure

    def to_dict(self) -> JsonObject:
        """Return the call as `whatif --json` prints it."""
        return {"run_id": self.run_id, "scripted": self.scripted, "input": self.input} | asdict(self.departure)


@dataclass(frozen=True)
class WhatIf:
    """The report of `whatif`. A run that called the graph several times can be listed several times."""

    name: str
    runs: int
    scripted: int
    changed: list[Rerouted]
    unknown: list[Rerouted]

    @property
    def changed_runs(self) -> int:
        """How many runs would go another way."""
        return len({call.run_id for call in self.changed})

    @property
    def unknown_runs(self) -> int:
        """For how many of the other runs the record cannot tell."""
        return len({call.run_id for call in (*self.changed, *self.unknown)}) - self.changed_runs

    def to_dict(self) -> JsonObject:
        """Return the report as `whatif --json` prints it."""
        return {
            "name": self.name,
            "runs": self.runs,
            "scripted": self.scripted,
            "changed_runs": self.changed_runs,
            "unknown_runs": self.unknown_runs,
            "changed": [call.to_dict() for call in self.changed],
            "unknown": [call.to_dict() for call in self.unknown],
        }


async def whatif(client: Client, name: str, *, limit: int = DEFAULT_LIMIT) -> WhatIf:
    """Try today's edges of a graph on the outputs that its latest `limit` runs recorded."""
    plan = await client.current_plan(name)
    if name not in plan.topologies:
        raise WorkbenchError(f"{name!r} is not a graph, so it has no edges. Name a graph that it runs in.")
    today = plan.topologies[name]
    nodes = compile_graph(plan, today)
    runs = 0
    scripted = 0
    changed: list[Rerouted] = []
    unknown: list[Rerouted] = []
    async for run in runs_of(client, name, limit):
        # A graph that was served from the cache, or whose output a person gave, decided nothing.
        graphs = [step for step in run.steps if step.kind == StepKind.GRAPH and run.state.below(step.path)]
        if not graphs:
            continue
        is_scripted = run.state.header["scripted"]
        runs += 1
        if is_scripted:
            scripted += 1
        for graph in graphs:
            departure = Replay(today, nodes, run, graph).first_departure()
            if departure is None:
                continue
            call = Rerouted(run_id=run.state.run_id, scripted=is_scripted, input=graph.input, departure=departure)
            if departure.now is None:
                unknown.append(call)
            else:
                changed.append(call)
    return WhatIf(name=name, runs=runs, scripted=scripted, changed=changed, unknown=unknown)


def render_whatif(report: WhatIf, width: int) -> list[Line]:
    """Draw the report, grouping the calls that leave the record in the same way."""
    if not report.runs:
        return paragraph(f"{report.name} has not run yet, so there is nothing to try its edges on.", width)
    verdict = f"Of {counted(report.runs, report.scripted)}, {report.changed_runs or 'none'} would go another way."
    if report.unknown_runs:
        verdict += f" For {report.unknown_runs} the record cannot tell."
    lines = paragraph(verdict, width, "bold")

    groups: defaultdict[str, list[Rerouted]] = defaultdict(list)
    for call in (*report.changed, *report.unknown):
        place = call.departure
        today = "cannot tell" if place.now is None else arrow(place.now)
        groups[f"{place.node} {arrow(place.was)}, today {today}"].append(call)
    for title, calls in groups.items():
        lines += heading(f"{title} ({count(len(calls), 'time')})", width)
        rows = [
            [_run_label(call), call.departure.path, one_line(call.input, width), call.departure.why] for call in calls
        ]
        lines += table(["run", "step", "input", "why"], rows, width)
    if groups:
        lines += [[], *paragraph("Nothing is known of what would happen after these steps.", width, "dim")]
    return lines


def _run_label(call: Rerouted) -> str:
    short_id = call.run_id[:SHORT]
    return f"{short_id} scripted" if call.scripted else short_id
