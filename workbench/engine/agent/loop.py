"""The agent loop: call the model, run the tools that it asks for, and repeat until it answers."""

import re
from functools import partial

from workbench.definitions.models import Agent
from workbench.definitions.schemas import violations
from workbench.engine.activity import Group
from workbench.engine.agent import conversations, model_calls
from workbench.engine.agent.prompts import takes_arguments
from workbench.engine.agent.transcript import ToolCall, Transcript, text_of
from workbench.engine.failures import Failure
from workbench.engine.scope import Call, Scope
from workbench.engine.steps import FailureCollector, refuse, run_step
from workbench.engine.tool import mcp
from workbench.errors import suggest
from workbench.providers.base import ModelRequest, Opening
from workbench.records.model_config import ModelConfig
from workbench.values import Json, parse_json, to_micros

_FENCE = re.compile(r"```[\w-]*\s*(.*?)\s*```", re.DOTALL)


def speaker_for(scope: Scope, agent: Agent) -> ModelConfig:
    """An agent at the bottom of the allowed depth is not offered its delegates."""
    plan = scope.run.plan
    speaker = mcp.with_offers(plan.models[agent.name], plan, scope.run.state)
    if scope.depth != 0 or not agent.delegates:
        return speaker
    if "alone" not in scope.step.detail:
        scope.note(alone=True)
    return without_delegates(speaker, agent)


def without_delegates(speaker: ModelConfig, agent: Agent) -> ModelConfig:
    team = {member.to for member in agent.team}
    return speaker.model_copy(update={"tools": [tool for tool in speaker.tools if tool["name"] not in team]})


class AgentLoop:
    """On a resume the loop runs again from the top, and the door serves each turn that is already recorded."""

    def __init__(
        self,
        scope: Scope,
        speaker: ModelConfig,
        agent: Agent,
        past: "conversations.Past | None" = None,
        notes: str | None = None,
    ) -> None:
        self._scope, self._speaker, self._agent, self._notes = scope, speaker, agent, notes
        self._past = past or conversations.Past([], [], 0)
        self._openings = list(self._past.openings)
        self._offered = {tool["name"]: tool["name"] for tool in speaker.tools}
        """What each name that may be called stands for. A script may give an MCP tool's as `server.tool`."""
        if scope.run.plan.servers and agent.tools:
            for offer in mcp.offers(scope.run.plan, scope.run.state, agent):
                self._offered[offer.shown["name"]] = self._offered[offer.name] = offer.name
        self._replies = 0
        self.transcript = Transcript(scope.here, self._past.messages)

    async def answer(self, message: str) -> Json:
        """The checked answer to one message."""
        if self._replies == 0 and "continues" not in self._scope.step.detail:
            self._openings.append(Opening(message, 0))
        start = self._replies
        text: str | None = message
        while True:
            content = await self._turn(text)
            if requested := self.transcript.hear(content):
                # Tools whose results no step is left to read are not run.
                self._require_step(start, "max_steps", "It was still calling tools. Raise max_steps.")
                await self._run_all(requested)
                text = None
                continue
            try:
                return self._parse(text_of(content))
            except ValueError as wrong:
                self._require_step(start, "invalid_output", f"Its last answer was not valid: {wrong}")
                text = f"That answer is not valid: {wrong}\nSend the whole corrected answer, as JSON alone."

    async def _turn(self, text: str | None) -> Json:
        agent, speaker = self._agent, self._speaker
        cap = agent.max_conversation_steps
        if cap is not None and self._past.replies + self._replies >= cap:
            message = f"{agent.name} has made its max_conversation_steps of {cap}. Start a new conversation."
            raise Failure("conversation_steps", message, status="stopped")
        if text is not None:
            self.transcript.say(self._notes if self._replies == 0 else None, text)
        openings = [Opening(message, replies + self._replies) for message, replies in self._openings]
        request = ModelRequest(speaker, self.transcript.messages, openings, speaker.max_output_tokens)
        call = Call(self.transcript.next_path("model"), "model", speaker.name, text, detail={"model": speaker.model})
        reply = await run_step(self._scope, call, partial(model_calls.call_model, request))
        self._replies += 1
        return reply["content"]

    def _require_step(self, start: int, kind: str, reason: str) -> None:
        """A resume or a retry grants as many steps again, so that no finished call is made twice."""
        used = self._replies - max(start, self._scope.step.detail.get("steps_spent", 0))
        if used >= self._agent.max_steps:
            self._scope.note(steps_spent=self._replies)
            raise Failure(kind, f"{self._agent.name} used all its steps (max_steps is {used}). {reason}")

    def _parse(self, text: str) -> Json:
        schema = self._speaker.output_schema
        if schema is None:
            return text
        fenced = _FENCE.fullmatch(text.strip())
        try:
            value = parse_json(fenced[1] if fenced else text)
        except ValueError as error:
            raise ValueError(f"it is not JSON ({error}).") from None
        if wrong := violations(schema, value):
            raise ValueError(" ".join(wrong))
        return value

    async def _run_all(self, requested: list[ToolCall]) -> None:
        trouble = FailureCollector(self._scope)
        async with Group[None](self._scope.activity) as group:
            for call in requested:
                group.spawn(partial(self._run, call))
            while group:
                if isinstance(outcome := await group.next(), Exception):
                    trouble.add(outcome)
        trouble.raise_any()
        self.transcript.report(self._scope.run.state, requested)

    async def _run(self, requested: ToolCall) -> None:
        scope, name, arguments = self._scope, self._offered.get(requested.name, requested.name), requested.arguments
        call = Call(requested.path, "tool", name, arguments, handled=True)
        try:
            if name not in self._offered:
                await refuse(scope, call, Failure("tool", f"There is no tool {name!r}.{suggest(name, self._offered)}"))
            elif not isinstance(arguments, dict):
                await refuse(scope, call, Failure("tool", "The arguments must be a JSON object."))
            elif name in scope.run.plan.agents:
                await self._delegate(call)
            else:
                await scope.invoke(call._replace(kind=scope.run.plan.kind_of(name)))
        except Failure as failure:
            if failure.caught_at != call.path:
                raise

    async def _delegate(self, call: Call) -> None:
        scope, plan = self._scope, self._scope.run.plan
        share = next(member.budget for member in self._agent.team if member.to == call.name)
        call = call._replace(kind=plan.kind_of(call.name), budget_micros=None if share is None else to_micros(share))
        if not takes_arguments(plan.agents[call.name]):
            if "input" not in call.input:
                await refuse(scope, call, Failure("invalid_input", f"Give {call.name} its task as `input`."))
            call = call._replace(input=call.input["input"])
        assert scope.depth
        await scope._replace(depth=scope.depth - 1).invoke(call)
