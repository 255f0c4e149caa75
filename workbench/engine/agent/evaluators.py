"""Checks and judges, which accept an agent's answer or send it back."""

import random
from functools import partial
from itertools import takewhile

from workbench.definitions.models import Agent, Tool
from workbench.engine.agent.compaction import window_of
from workbench.engine.agent.conversations import visits_of
from workbench.engine.agent.fitting import NEARLY_FULL, message_tokens
from workbench.engine.agent.loop import AgentLoop
from workbench.engine.agent.prompts import judge_key
from workbench.engine.agent.shortening import SHOWN_CHARACTERS_PER_TOKEN, joined_within
from workbench.engine.agent.transcript import Transcript, result_text
from workbench.engine.agent.verdicts import verdict_of
from workbench.engine.scope import Body, Scope, StepCall
from workbench.engine.steps import run_step
from workbench.engine.tool import calling
from workbench.engine.tool.arguments import arguments_for, is_command
from workbench.providers.base import likely_tokens
from workbench.records.attachments import StoredAttachment
from workbench.records.enums import StepKind
from workbench.records.file_blocks import blocks_for
from workbench.records.model_config import ModelConfig
from workbench.records.payloads import StepDetail
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.values import Json, JsonObject, as_text

_JUDGE_STEPS = 2
_FILES_SHARE = 0.25
"""How much of its window a judge has for files, if not everything fits."""


async def first_rejection(scope: Scope, agent: Agent, transcript: Transcript, answer: Json) -> str | None:
    """Run the agent's evaluators in order. Returns the feedback of the first that fails the answer, or None."""
    plan = scope.run.plan
    for index, evaluator in enumerate(agent.evaluators):
        body: Body
        # The draw is recorded as the step starts, so a resume does not draw again.
        detail: StepDetail = {"sampled": evaluator.sample == 1 or random.random() < evaluator.sample}
        if evaluator.check:
            body = partial(_check, plan.tools[evaluator.check])
        else:
            detail["speaker"] = judge_key(agent.name, index)
            body = partial(_judge, plan.models[detail["speaker"]], scope)
        path = transcript.next_path("evaluator")
        call = StepCall(path, StepKind.EVALUATOR, evaluator.check or "judge", answer, detail=detail)
        verdict = await run_step(scope, call, partial(_if_sampled, body))
        if not verdict["passed"]:
            return str(verdict["feedback"])
    return None


async def _if_sampled(body: Body, scope: Scope, answer: Json) -> JsonObject:
    if not scope.step.detail["sampled"]:
        return {"passed": True, "feedback": None, "sampled": False}
    return verdict_of(await body(scope, answer))


async def _check(tool: Tool, scope: Scope, answer: Json) -> Json:
    arguments = {"stdin": as_text(answer)} if is_command(tool) else arguments_for(tool, answer, written=False)
    return await calling.run_tool(tool, scope, arguments)


async def _judge(config: ModelConfig, judged: Scope, scope: Scope, answer: Json) -> Json:
    """Show a judge all that the `judged` agent was told, with its answer, and return the judge's reply."""
    state = scope.run.state
    visits = visits_of(state, judged.here)
    parts = []
    files = []
    for visit in visits:
        parts.append(f"<message>\n{as_text(visit.input)}\n</message>")
        files += visit.detail.get("attached", [])
        for step in takewhile(lambda step: step.path != scope.here, state.below(visit.path)):
            if step.kind not in (StepKind.MODEL, StepKind.EVALUATOR, StepKind.COMPACTION):
                parts.append(f"<tool_result>\n{step.name} {as_text(step.input)}\n{result_text(step)}\n</tool_result>")
            if step.kind == StepKind.TOOL:
                files += step.detail.get("produced", [])
    window = window_of(scope, config) or _compacted_window(state, visits)
    if window and likely_tokens(len("".join(parts).encode())) + _file_tokens(files) > window * NEARLY_FULL:
        parts = [joined_within(parts, window * SHOWN_CHARACTERS_PER_TOKEN)]
        while _file_tokens(files) > window * _FILES_SHARE:
            del files[0]
    message = "\n\n".join([*parts, f"<answer>\n{as_text(answer)}\n</answer>"])
    if calls := state.below(scope.here):
        message = calls[0].input  # What is known of the window may have changed since.
    elif files:
        scope.note(attached=files)
    judge = Agent(name=config.name, max_steps=_JUDGE_STEPS)
    return await AgentLoop(scope, config, judge).answer(message)


def _compacted_window(state: RunState, visits: list[Step]) -> int | None:
    """Return the window that the judged agent outgrew, if it did. That is the best guess at its judge's."""
    steps = (step for visit in visits for step in state.below(visit.path))
    return next((step.input["window"] for step in steps if step.kind == StepKind.COMPACTION), None)


def _file_tokens(files: list[StoredAttachment]) -> int:
    return message_tokens([{"role": "user", "content": list(blocks_for(files))}])
