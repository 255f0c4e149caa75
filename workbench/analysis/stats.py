"""What history says of each node: how often it ran and failed, its time and cost, its routes and its confidence."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from statistics import median

from workbench.analysis.confidence import Band, Guess, bands_of, guess_of
from workbench.analysis.history import DEFAULT_LIMIT, PastRun, graph_around, runs_of, went_to
from workbench.api.client import Client
from workbench.records.autonomy import Autonomy
from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.steps import Step
from workbench.values import JsonObject


@dataclass(frozen=True)
class Route:
    """A set of nodes that runs went on to, and how many times they did."""

    to: list[str]
    count: int


@dataclass(frozen=True)
class NodeStats:
    """The figures for one node, or for the agent as a whole."""

    name: str
    runs: int
    failures: int
    skipped: int
    median_ms: int | None
    max_ms: int | None
    cost_micros: int | None
    """The total cost, or None if a model without a price was called."""
    routes: list[Route]
    """Where runs went from it, commonest first. It is empty if its edges leave no choice."""
    confidence: list[Band]
    """The histogram of its confidence. It is empty unless the node is a classifier."""
    min_confidence: float | None
    """Its threshold in the latest run."""
    autonomy: Autonomy | None = None
    """Where it stands today, if it has `min_confidence: auto`."""


@dataclass(frozen=True)
class Stats:
    """The report of `stats`."""

    name: str
    runs: int
    scripted: int
    left_out: int
    """How many steps are not counted, because a fork copied them or a person gave their output."""
    whole: NodeStats
    nodes: list[NodeStats]
    """The nodes of a graph, or whatever a plain agent called."""

    def to_dict(self) -> JsonObject:
        """Return the report as `stats --json` prints it."""
        report = asdict(self)
        for node in (report["whole"], *report["nodes"]):
            if node["autonomy"] is None:
                del node["autonomy"]
        return report


@dataclass
class _Tally:
    runs: int = 0
    failures: int = 0
    skipped: int = 0
    left_out: int = 0
    times: list[int] = field(default_factory=list)
    cost: int | None = 0
    routes: Counter[tuple[str, ...]] = field(default_factory=Counter)
    guesses: list[Guess] = field(default_factory=list)

    def add(self, run: PastRun, step: Step) -> None:
        if _did_not_run(step):
            self.left_out += 1
            return
        if step.status == Status.SKIPPED:
            self.skipped += 1
            return
        self.runs += 1
        if self.cost is None or step.cost_micros is None:
            self.cost = None
        else:
            self.cost += step.cost_micros
        if step.ended_at is None or (step.error and step.error.kind == ErrorKind.HALTED):
            return
        if step.status in (Status.FAILED, Status.STOPPED):
            self.failures += 1
        self.times.append(step.ended_at - step.started_at)
        had_a_choice = any("why" in edge for edge in step.detail.get("edges", ()))
        if step.parent is not None and had_a_choice:
            route = went_to(graph_around(run.state, run.plan, step), step)
            self.routes[tuple(route)] += 1
        if guess := guess_of(run, step):
            self.guesses.append(guess)

    def summed(self, name: str, autonomy: Autonomy | None = None) -> NodeStats:
        return NodeStats(
            name=name,
            runs=self.runs,
            failures=self.failures,
            skipped=self.skipped,
            median_ms=round(median(self.times)) if self.times else None,
            max_ms=max(self.times, default=None),
            cost_micros=self.cost,
            routes=[Route(list(to), count) for to, count in self.routes.most_common()],
            confidence=bands_of(self.guesses) if self.guesses else [],
            min_confidence=self.guesses[0].threshold if self.guesses else None,
            autonomy=autonomy,
        )


def _did_not_run(step: Step) -> bool:
    return bool(step.detail.get("copied") or step.detail.get("given"))


def _row_name(step: Step) -> str:
    if step.node:
        return step.node
    return "model" if step.kind == StepKind.MODEL else step.name


async def stats(client: Client, name: str, *, limit: int = DEFAULT_LIMIT) -> Stats:
    """Add up the calls of an agent, a graph or a tool, at any depth, in the latest `limit` runs that made any."""
    whole = _Tally()
    parts: defaultdict[str, _Tally] = defaultdict(_Tally)
    runs = 0
    scripted = 0
    found = False
    async for run in runs_of(client, name, limit):
        found = True
        if not all(_did_not_run(call) for call in run.steps):
            runs += 1
            if run.state.header["scripted"]:
                scripted += 1
        if topology := run.plan.topologies.get(name):
            for node in topology.nodes:  # This puts the rows in the graph's order.
                parts.setdefault(node, _Tally())
        for call in run.steps:
            whole.add(run, call)
            if _did_not_run(call):
                continue
            for step in run.state.below(call.path):
                if not step.is_breakpoint:
                    parts[_row_name(step)].add(run, step)
    if not found:
        await client.check(name)  # This refuses a name that is unknown, but not one whose definition is faulty.
    standings = await client.autonomy(name)
    for node in standings:
        parts.setdefault(node, _Tally())
    return Stats(
        name=name,
        runs=runs,
        scripted=scripted,
        left_out=sum(tally.left_out for tally in (whole, *parts.values())),
        whole=whole.summed(name),
        nodes=[tally.summed(part, standings.get(part)) for part, tally in parts.items()],
    )
