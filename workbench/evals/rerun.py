"""What came of a backtest: how each past call compares with its run on today's definitions."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from enum import StrEnum

from workbench.analysis.history import arrow, began_at, graph_around, went_to
from workbench.analysis.labels import Label
from workbench.definitions.graph.routing import labels_of
from workbench.display.formatting import count, money
from workbench.display.text import one_line
from workbench.engine.debug.backtests import FREE_KINDS, without_whereabouts
from workbench.evals.outcomes import total_cost
from workbench.providers.base import likely_tokens
from workbench.records.answers import same_value
from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.model_config import Billing
from workbench.records.past import PastCall
from workbench.records.plan import Plan
from workbench.records.results import Usage
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.values import Json, JsonObject, as_text

_VALUE_CELLS = 60
_LIKELY_REPLY_TOKENS = 300


class Verdict(StrEnum):
    """How a run on today's definitions compares with the past one."""

    SAME = "same"
    CHANGED = "changed"
    """It took another route, or gave another output."""
    UNKNOWN = "unknown"
    """It ended early, with nothing different so far."""


@dataclass(frozen=True)
class Rerun:
    """One past call, and what today's definitions made of it."""

    run_id: str
    path: str
    """Where the call is in the past run. It is empty if it is the whole run."""
    input: Json
    scripted: bool
    verdict: Verdict = Verdict.UNKNOWN
    why: str | None = None
    """The first difference, or the reason why the run ended early."""
    new_run_id: str | None = None
    fixed: int = 0
    broken: int = 0
    """With `fixed`: the labels on which the classifier now disagrees, or now agrees, with the person."""
    cost_micros: int | None = 0


@dataclass(frozen=True)
class Estimate:
    """What a backtest has left to pay for, once it has taken all it can from the record."""

    runs: int
    paying: int
    """How many of the runs need new model calls."""
    cost_micros: int | None

    def __str__(self) -> str:
        need = f"New model calls are needed for {self.paying:,} of {count(self.runs, 'run')}."
        if self.cost_micros is None:
            return f"{need} A model has no price, so their cost is not known."
        return f"{need} Going by the past runs, they may cost about {money(self.cost_micros)}."


@dataclass(frozen=True)
class Backtest:
    """The report of `backtest`."""

    name: str
    reruns: list[Rerun]

    def having(self, verdict: Verdict) -> list[Rerun]:
        """Return the reruns that have this verdict, newest first."""
        return [rerun for rerun in self.reruns if rerun.verdict == verdict]

    @property
    def fixed(self) -> int:
        """On how many of people's labels today's classifiers are right where the past ones were wrong."""
        return sum(rerun.fixed for rerun in self.reruns)

    @property
    def broken(self) -> int:
        """On how many of people's labels today's classifiers are wrong where the past ones were right."""
        return sum(rerun.broken for rerun in self.reruns)

    @property
    def cost_micros(self) -> int | None:
        """What the backtest really paid."""
        return total_cost([rerun.cost_micros for rerun in self.reruns])

    def to_dict(self) -> JsonObject:
        """Return the report as `backtest --json` prints it."""
        return {
            "runs": len(self.reruns),
            **{verdict.value: len(self.having(verdict)) for verdict in Verdict},
            "fixed": self.fixed,
            "broken": self.broken,
            "cost_micros": self.cost_micros,
            "items": [asdict(rerun) for rerun in self.reruns],
        }


def judge_rerun(rerun: Rerun, past: PastCall, new: RunState, plan: Plan, labels: list[Label]) -> Rerun:
    """Compare a backtest's run with the past call, and with the labels that people gave in it."""
    verdict, why = _verdict(past, new, plan)
    fixed = broken = 0
    for label in labels:
        step = new.steps.get(label.path)
        if step and step.status == Status.DONE:
            was_right = set(label.predicted) == set(label.label)
            is_right = set(labels_of(step.output, label.field)) == set(label.label)
            fixed += is_right and not was_right
            broken += was_right and not is_right
    cost = 0 if rerun.scripted else new.result().cost_micros
    return replace(rerun, verdict=verdict, why=why, new_run_id=new.run_id, fixed=fixed, broken=broken, cost_micros=cost)


def wants_a_model(new: RunState) -> bool:
    """Tell whether a run that could not pay met a model call that the record lacks."""
    return any(_refused_model_calls(new))


def likely_cost(past: PastCall, new: RunState, plan: Plan) -> int | None:
    """Guess what it costs to finish a run: its past model calls that were not taken over, at today's prices."""
    again: list[int | None] = []
    for step in past.state.steps.values():
        is_taken = step.path in new.steps and new.steps[step.path].detail.get("copied")
        if step.kind == StepKind.MODEL and not is_taken:
            again.append(_priced(plan, step.name, step.usage))
    # Today's definitions may call models that the past run did not.
    first_calls = []
    for step in _refused_model_calls(new):
        system = next((config.system for config in plan.models.values() if config.name == step.name), "")
        prompt = likely_tokens(len(system) + len(as_text(step.input)))
        if step.path not in past.state.steps or not past.state.steps[step.path].usage.total:
            first_calls.append(_priced(plan, step.name, Usage(input_tokens=prompt, output_tokens=_LIKELY_REPLY_TOKENS)))
    return total_cost([*again, *first_calls])


def _priced(plan: Plan, name: str, usage: Usage) -> int | None:
    config = next((config for config in plan.models.values() if config.name == name), None)
    if config is None:
        return 0
    return config.rates.cost(usage, Billing()) if config.rates else None


def _refused_model_calls(new: RunState) -> Iterator[Step]:
    for step in new.steps.values():
        if step.kind not in FREE_KINDS and step.error and step.error.kind == ErrorKind.UNRECORDED:
            yield step


def _verdict(past: PastCall, new: RunState, plan: Plan) -> tuple[Verdict, str | None]:
    before, now = past.state.steps[ROOT], new.steps[ROOT]
    if route := next(_other_routes(past, new, plan), None):
        return Verdict.CHANGED, route
    if not (_is_settled(before) and _is_settled(now)):
        if output := next(_other_outputs(past.state, new), None):
            return Verdict.CHANGED, output
        if now.error and not _is_settled(now):
            return Verdict.UNKNOWN, now.error.message
        return Verdict.UNKNOWN, "The past run did not get this far."
    if before.status != now.status:
        return Verdict.CHANGED, f"Now it fails: {now.error.message}" if now.error else "It failed, and now it does not."
    if _differs(before.output, now.output, past.state, new):
        return Verdict.CHANGED, next(_other_outputs(past.state, new), _contrast("output", before.output, now.output))
    return Verdict.SAME, None


def _is_settled(root: Step) -> bool:
    """Tell whether a run came to its own end. A provider's failure says nothing about the definitions."""
    if root.error is None:
        return root.status == Status.DONE
    return root.status == Status.FAILED and root.error.kind not in (ErrorKind.MODEL, ErrorKind.HALTED)


def _pairs(old: RunState, new: RunState) -> Iterator[tuple[Step, Step]]:
    for path, now in new.steps.items():
        before = old.steps.get(path)
        if before and Status.SKIPPED not in (before.status, now.status):
            yield before, now


def _other_routes(past: PastCall, new: RunState, plan: Plan) -> Iterator[str]:
    """Yield each decision of a graph that both runs made, and made differently."""
    old = past.state
    for before, now in _pairs(old, new):
        if before.kind == now.kind == StepKind.GRAPH and old.below(before.path) and new.below(now.path):
            was, goes = began_at(past.plan.topologies[before.name], before), began_at(plan.topologies[now.name], now)
            if was != goes:
                yield f"{now.name} starts {arrow(goes)}, not {arrow(was)}"
        if before.node and now.node and all(step.status == Status.DONE or step.handled for step in (before, now)):
            was = went_to(graph_around(old, past.plan, before), before)
            goes = went_to(graph_around(new, plan, now), now)
            if was != goes:
                yield f"{now.path} {arrow(goes)}, not {arrow(was)}"


def _other_outputs(old: RunState, new: RunState) -> Iterator[str]:
    """Yield each node that finished in both runs, with different outputs."""
    for before, now in _pairs(old, new):
        if now.node and before.status == now.status == Status.DONE and _differs(before.output, now.output, old, new):
            yield _contrast(now.path, before.output, now.output)


def _differs(before: Json, now: Json, old: RunState, new: RunState) -> bool:
    if same_value(before, now):
        return False
    return without_whereabouts(before, old.run_id) != without_whereabouts(now, old.run_id, new.run_id)


def _contrast(subject: str, before: Json, now: Json) -> str:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            if before.get(key) != now.get(key):
                return _contrast(f"{subject}.{key}", before.get(key), now.get(key))
    return f"{subject} is {one_line(now, _VALUE_CELLS)}, not {one_line(before, _VALUE_CELLS)}"
