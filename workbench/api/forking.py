"""Checks a request for a fork against the original run and today's definitions."""

from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from workbench.engine.debug import overrides
from workbench.engine.debug.forks import actions_of
from workbench.engine.questions import validate_answer
from workbench.errors import Conflict, NotFound, WorkbenchError
from workbench.records.plan import Plan
from workbench.records.results import Question
from workbench.records.state import FINISHED, ROOT, RunState, Step
from workbench.values import Json, JsonObject, to_json

_PATHS_LISTED = 8

RUN_AGAIN = object()
"""No output is given. None would not do, as null is an output."""


class Fork(NamedTuple):
    original: RunState
    at: str
    output: object
    of_failed: bool = False
    """All the failed items of a batch run again. `at` is the first of them."""

    @classmethod
    def asked(cls, original: RunState, at: str | None, output: object, failed: bool) -> "Fork":
        if failed == (at is not None) or (failed and output is not RUN_AGAIN):
            raise WorkbenchError(
                "Fork either at one step, which may be given an output, or for a batch's failed items."
            )
        if at is not None:
            return cls(original, at, output)
        if "batch" not in original.header:
            raise WorkbenchError(f"Run {original.run_id} is not a batch. Resume it, or fork it at a step.")
        if original.status not in FINISHED:  # both runs would go on with the items that are left
            raise Conflict(f"Batch {original.run_id} is {original.status}. Let it end first, or cancel it.")
        for item in original.below(ROOT):
            if item.error:
                return cls(original, item.path, output, of_failed=True)
        raise WorkbenchError(f"No item of batch {original.run_id} has failed.")

    def link(self, plan: Plan) -> JsonObject:
        """What the new run records of where it came from."""
        step = self._step()
        self._require_still_there(plan, step)
        link: JsonObject = {"run_id": self.original.run_id, "length": self.original.seq, "path": self.at}
        link["actions"] = actions_of(self.original, plan)
        if self.output is RUN_AGAIN:
            return link | {"failed": True} if self.of_failed else link
        try:
            return link | {"output": self._output(plan, step)}
        except ValueError as error:
            raise WorkbenchError(f"That output cannot stand for {self.at!r}. {error}") from None

    def _step(self) -> Step:
        run_id, steps = self.original.run_id, self.original.steps
        step = steps.get(self.at)
        if step is None:
            ran = [path for path, step in steps.items() if path and step.status != "skipped"]
            near = get_close_matches(self.at, ran[:5000], _PATHS_LISTED, 0.5)
            near += [path for path in ran if self.at in path.split("/") and path not in near]
            listed = ", ".join((near or ran)[:_PATHS_LISTED]) or 'only its root, ""'
            raise NotFound(
                f"Run {run_id} has no step {self.at!r}. {'The nearest are' if near else 'It has'}: {listed}. "
                f"`workbench show {run_id}` lists them all."
            )
        if step.status == "skipped" or step.is_breakpoint:
            what = "was skipped. Fork at the step that decided so" if step.status == "skipped" else "is a breakpoint"
            raise WorkbenchError(f"{self.at!r} {what}.")
        return step

    def _require_still_there(self, plan: Plan, step: Step) -> None:
        while step.parent is not None:
            parent = self.original.steps[step.parent]
            topology = plan.topologies.get(parent.name)
            if step.node is not None and topology and step.node not in topology.nodes:
                raise WorkbenchError(f"{parent.name} no longer has a node {step.node!r}. Fork at another step.")
            step = parent

    def _output(self, plan: Plan, step: Step) -> Json:
        value, name = to_json(self.output), step.name
        if step.node is not None and step.parent is not None:
            topology = plan.topologies.get(self.original.steps[step.parent].name)
            name = (topology.nodes[step.node].target if topology else None) or name
        if asked := step.detail.get("asked"):
            question = Question.asked(self.original.run_id, step.path, 0, asked)
            today = plan.tools[name].config.get("options") if name in plan.tools else None
            answer = value.get("answer") if isinstance(value, dict) else value
            value = validate_answer(replace(question, options=today or question.options), answer)
        return overrides.shaped(plan, step.kind, name, value)
