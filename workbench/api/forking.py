"""Checks a request for a fork against the original run and today's definitions."""

from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from workbench.engine import by_hand
from workbench.engine.forks import actions_of
from workbench.engine.plan import Plan
from workbench.engine.questions import accepted
from workbench.errors import NotFound, WorkbenchError
from workbench.journal.results import Question
from workbench.journal.state import RunState, Step
from workbench.values import Json, JsonObject, to_json

_PATHS_LISTED = 8

RUN_AGAIN = object()
"""No output is given. None would not do, as null is an output."""


class Fork(NamedTuple):
    original: RunState
    at: str
    output: object

    def link(self, plan: Plan) -> JsonObject:
        """What the new run records of where it came from."""
        step = self._step()
        self._require_still_there(plan, step)
        link: JsonObject = {"run_id": self.original.run_id, "length": self.original.seq, "path": self.at}
        link["actions"] = actions_of(self.original, plan)
        if self.output is RUN_AGAIN:
            return link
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
            value = accepted(replace(question, options=today or question.options), answer)
        return by_hand.shaped(plan, step.kind, name, value)
