"""Checks a request for a fork against the original run and today's definitions."""

from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from workbench.api.client import RUN_AGAIN
from workbench.engine.debug.forks import actions_of
from workbench.errors import Conflict, NotFound, WorkbenchError
from workbench.records.answers import UNCHANGED, answer_output, validate_answer
from workbench.records.enums import FINISHED, Status
from workbench.records.payloads import ForkLink
from workbench.records.plan import Plan
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.values import Json, to_json

_PATHS_LISTED = 8
_PATHS_COMPARED = 5000


class ForkRequest(NamedTuple):
    """Where a run is to be forked, and with what output if the step is not to run again."""

    original: RunState
    at: str
    output: object
    of_failed: bool = False
    """All the failed items of a batch run again. `at` is the first of them."""

    @classmethod
    def checked(cls, original: RunState, at: str | None, output: object, *, failed: bool) -> "ForkRequest":
        """Make the request from the arguments of `fork`, refusing those that do not go together."""
        if "backtest_of" in original.header:
            raise Conflict(f"Run {original.run_id} belongs to a backtest, and a fork would act. Fork the past run.")
        if at is not None and not failed:
            return cls(original, at, output)
        if not failed or at is not None or output is not RUN_AGAIN:
            raise WorkbenchError(
                "Fork either at one step, which may be given an output, or for a batch's failed items."
            )
        if "batch" not in original.header:
            raise WorkbenchError(f"Run {original.run_id} is not a batch. Resume it, or fork it at a step.")
        if original.status not in FINISHED:  # both runs would go on with the items that are left
            raise Conflict(f"Batch {original.run_id} is {original.status}. Let it end first, or cancel it.")
        for item in original.below(ROOT):
            if item.error:
                return cls(original, item.path, output, of_failed=True)
        raise WorkbenchError(f"No item of batch {original.run_id} has failed.")

    def link(self, plan: Plan) -> ForkLink:
        """Return what the new run records of where it came from. `plan` is the new run's."""
        step = self._step()
        self._require_nodes_above(plan, step)
        link: ForkLink = {
            "run_id": self.original.run_id,
            "length": self.original.seq,
            "path": self.at,
            "actions": actions_of(self.original, plan),
        }
        if self.of_failed:
            link["failed"] = True
        if self.output is not RUN_AGAIN:
            try:
                link["output"] = self._valid_output(plan, step)
            except ValueError as error:
                raise WorkbenchError(f"That output cannot stand for {self.at!r}. {error}") from None
        return link

    def _step(self) -> Step:
        step = self.original.steps.get(self.at)
        if step is None:
            raise self._no_such_step()
        if step.status == Status.SKIPPED:
            raise WorkbenchError(f"{self.at!r} was skipped. Fork at the step that decided so.")
        if step.is_breakpoint:
            raise WorkbenchError(f"{self.at!r} is a breakpoint.")
        return step

    def _no_such_step(self) -> NotFound:
        run_id = self.original.run_id
        ran = [path for path, step in self.original.steps.items() if path != ROOT and step.status != Status.SKIPPED]
        near = get_close_matches(self.at, ran[:_PATHS_COMPARED], n=_PATHS_LISTED, cutoff=0.5)
        near += [path for path in ran if self.at in path.split("/") and path not in near]
        if near:
            advice = f"The nearest are: {', '.join(near[:_PATHS_LISTED])}"
        elif ran:
            advice = f"It has: {', '.join(ran[:_PATHS_LISTED])}"
        else:
            advice = 'It has: only its root, ""'
        return NotFound(f"Run {run_id} has no step {self.at!r}. {advice}. `workbench show {run_id}` lists them all.")

    def _require_nodes_above(self, plan: Plan, step: Step) -> None:
        """Refuse a step that today's graphs could not reach, because it or a node above it is gone."""
        while step.parent is not None:
            parent = self.original.steps[step.parent]
            topology = plan.topologies.get(parent.name)
            if step.node is not None and topology and step.node not in topology.nodes:
                raise WorkbenchError(f"{parent.name} no longer has a node {step.node!r}. Fork at another step.")
            step = parent

    def _valid_output(self, plan: Plan, step: Step) -> Json:
        """Return the output as the step would give it today. Raises ValueError if it could not."""
        from workbench.engine.debug import overrides  # with much of the engine, which only looking does not need

        value = to_json(self.output)
        name = self._called_today(plan, step)
        if asked := step.detail.get("asked"):
            question = Question.asked(self.original.run_id, step.path, step.started_at, asked)
            if name in plan.tools and (options := plan.tools[name].config.get("options")):
                question = replace(question, options=options)
            said = value if isinstance(value, dict) else {"answer": value}
            given = validate_answer(
                question, said.get("answer"), value=said.get("value", UNCHANGED), feedback=said.get("feedback")
            )
            with_value = "value" in given if question.about else question.takes_value
            value = answer_output(given, question.draft, with_value=with_value)
        return overrides.as_step_output(plan, step.kind, name, value)

    def _called_today(self, plan: Plan, step: Step) -> str:
        """A node may refer to another agent or tool than it did in the original."""
        if step.node is None or step.parent is None:
            return step.name
        topology = plan.topologies.get(self.original.steps[step.parent].name)
        if topology is None:
            return step.name
        return topology.nodes[step.node].target or step.name
