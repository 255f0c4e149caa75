"""What history says of each node: how often it ran and failed, its time and cost, its routes and its confidence."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from statistics import median

from workbench.analysis.confidence import Band, Guess, bands_of, guess_of
from workbench.analysis.history import DEFAULT_LIMIT, PastRun, runs_of, went_to
from workbench.api.workbench import Workbench
from workbench.records.enums import ErrorKind
from workbench.records.steps import Step
from workbench.values import JsonObject


@dataclass(frozen=True)
class Route:
    to: list[str]
    count: int


@dataclass(frozen=True)
class NodeStats:
    name: str
    runs: int
    failures: int
    skipped: int
    median_ms: int | None
    max_ms: int | None
    cost_micros: int | None
    """In all. None if a model without a price was called."""
    routes: list[Route]
    """Commonest first. Empty if its edges leave no choice."""
    confidence: list[Band]
    """Empty unless it is a classifier."""
    min_confidence: float | None
    """In the latest run."""


@dataclass(frozen=True)
class Stats:
    name: str
    runs: int
    scripted: int
    left_out: int
    """Steps that a fork copied, or whose output was given by hand."""
    whole: NodeStats
    nodes: list[NodeStats]
    """For a plain agent, whatever it called."""

    def to_dict(self) -> JsonObject:
        return asdict(self)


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
        if _is_borrowed(step):
            self.left_out += 1
            return
        if step.status == "skipped":
            self.skipped += 1
            return
        self.runs += 1
        self.cost = None if self.cost is None or step.cost_micros is None else self.cost + step.cost_micros
        if step.ended_at is None or (step.error and step.error.kind == ErrorKind.HALTED):
            return
        self.failures += step.status in ("failed", "stopped")
        self.times.append(step.ended_at - step.started_at)
        if step.parent is not None and any("why" in edge for edge in step.detail.get("edges", ())):
            self.routes[tuple(went_to(run.plan.topologies[run.state.steps[step.parent].name], step))] += 1
        if guess := guess_of(run, step):
            self.guesses.append(guess)

    def summed(self, name: str) -> NodeStats:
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
        )


def _is_borrowed(step: Step) -> bool:
    return bool(step.detail.get("copied") or step.detail.get("given"))


async def stats(bench: Workbench, name: str, *, limit: int = DEFAULT_LIMIT) -> Stats:
    whole, parts = _Tally(), defaultdict[str, _Tally](_Tally)
    runs = scripted = 0
    found = False
    async for run in runs_of(bench, name, limit):
        found = True
        if not all(map(_is_borrowed, run.steps)):
            runs, scripted = runs + 1, scripted + run.state.header["scripted"]
        if topology := run.plan.topologies.get(name):
            parts.update({node: parts[node] for node in topology.nodes})  # in the graph's order
        for call in run.steps:
            whole.add(run, call)
            for step in () if _is_borrowed(call) else run.state.below(call.path):
                if not step.is_breakpoint:
                    parts[step.node or ("model" if step.kind == "model" else step.name)].add(run, step)
    if not found:
        (await bench.inspector.catalog()).reach(name)  # refuses a name that is unknown
    left_out = sum(tally.left_out for tally in (whole, *parts.values()))
    return Stats(name, runs, scripted, left_out, whole.summed(name), [t.summed(part) for part, t in parts.items()])
