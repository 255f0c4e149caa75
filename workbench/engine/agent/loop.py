"""The agent loop: call the model, run the tools that it asks for, and repeat until it answers."""

from functools import partial

from workbench.definitions.models import Agent
from workbench.engine.activity import Group
from workbench.engine.agent.answers import InvalidAnswer
from workbench.engine.agent.arguments import respelled
from workbench.engine.agent.compaction import Compactor
from workbench.engine.agent.conversations import History
from workbench.engine.agent.prompts import takes_arguments
from workbench.engine.agent.replies import Reply, answer_in
from workbench.engine.agent.tool_schemas import own_arguments, with_sendable_tools
from workbench.engine.agent.transcript import ToolCall, Transcript
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope, StepCall
from workbench.engine.steps import FailureCollector, fail_step
from workbench.engine.tool import mcp
from workbench.errors import suggest
from workbench.providers.base import Opening
from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.model_config import ModelConfig
from workbench.values import Json, to_micros


def model_config_for(scope: Scope, agent: Agent) -> ModelConfig:
    """Return how the agent's model is called at this step.

    That is the plan's configuration with this run's MCP tools, and without delegates if no depth is left for them.
    """
    plan = scope.run.plan
    config = mcp.with_offers(plan.models[agent.name], plan, scope.run.state)
    if scope.depth != 0 or not agent.delegates:
        return config
    if "alone" not in scope.step.detail:
        scope.note(alone=True)
    return without_delegates(config, agent)


def without_delegates(config: ModelConfig, agent: Agent) -> ModelConfig:
    """Return the configuration without the tools that stand for the agent's team."""
    team = {member.to for member in agent.team}
    return config.model_copy(update={"tools": [tool for tool in config.tools if tool["name"] not in team]})


class AgentLoop:
    """One step's conversation with a model.

    It keeps nothing of its own across a resume. It runs again from the top, and `run_step` returns at once the result
    of each model call and tool call that is already recorded.
    """

    def __init__(
        self,
        scope: Scope,
        config: ModelConfig,
        agent: Agent,
        history: History | None = None,
        notes: str | None = None,
    ) -> None:
        self._scope = scope
        self._config = with_sendable_tools(config)
        self._own_schemas = {tool["name"]: tool["input_schema"] for tool in config.tools}
        self._agent = agent
        self._notes = notes
        self._history = history or History(messages=[], openings=[], replies=0)
        self._openings = list(self._history.openings)
        self._offered = {tool["name"]: tool["name"] for tool in config.tools}
        """What each name that may be called stands for. A script may give an MCP tool's as `server.tool`."""
        if scope.run.plan.servers and agent.tools:
            for offer in mcp.offers(scope.run.plan, scope.run.state, agent):
                self._offered[offer.shown["name"]] = offer.name
                self._offered[offer.name] = offer.name
        self._replies = 0
        self.transcript = Transcript(scope.here, self._history.messages)
        self._compactor = Compactor(
            scope, self._config, self.transcript, self._history.last_call, enabled=agent.compact
        )

    async def answer(self, message: str) -> Json:
        """Send one message, run the tools that the model calls, and return its answer once that fits the schema."""
        if self._replies == 0 and "continues" not in self._scope.step.detail:
            self._openings.append(Opening(message, replies=0))
        replies_before = self._replies
        text: str | None = message
        tool_calls: list[ToolCall] = []
        while True:
            last_calls = tool_calls
            reply = await self._call_model(text)
            if tool_calls := self.transcript.add_assistant(reply.content):
                # Tools are not run if no step is left in which the model could read their results.
                reason = "It was still calling tools. Raise max_steps."
                self._require_step_left(replies_before, ErrorKind.MAX_STEPS, reason)
                await self._run_tools(tool_calls)
                text = None
                continue
            try:
                return answer_in(reply, self._scope, last_calls)
            except InvalidAnswer as wrong:
                reason = f"Its last answer was not valid: {wrong}"
                self._require_step_left(replies_before, ErrorKind.INVALID_OUTPUT, reason)
                text = wrong.correction

    async def _call_model(self, text: str | None) -> Reply:
        """Run one model step, and return the reply. `text` is None when the model is to read tool results."""
        cap = self._agent.max_conversation_steps
        if cap is not None and self._history.replies + self._replies >= cap:
            message = f"{self._agent.name} has made its max_conversation_steps of {cap}. Start a new conversation."
            raise Failure(ErrorKind.CONVERSATION_STEPS, message, status=Status.STOPPED)
        if text is not None and self._replies == 0:
            self.transcript.add_user(text, notes=self._notes, files=self._scope.step.detail.get("attached", ()))
        elif text is not None:
            self.transcript.add_user(text)
        openings = [Opening(opening.message, opening.replies + self._replies) for opening in self._openings]
        reply = await self._compactor.call_model(text, openings)
        self._replies += 1
        return reply

    def _require_step_left(self, replies_before: int, kind: ErrorKind, reason: str) -> None:
        """Fail if this message has had all its model calls.

        A resume or a retry grants as many again, so that the loop goes on and no finished call is made twice.
        """
        used = self._replies - max(replies_before, self._scope.step.detail.get("steps_spent", 0))
        if used >= self._agent.max_steps:
            self._scope.note(steps_spent=self._replies)
            raise Failure(kind, f"{self._agent.name} used all its steps (max_steps is {used}). {reason}")

    async def _run_tools(self, tool_calls: list[ToolCall]) -> None:
        """Run a reply's tool calls side by side, and add their results to the transcript."""
        failures = FailureCollector(self._scope)
        async with Group[None](self._scope.activity) as group:
            for call in tool_calls:
                group.spawn(partial(self._run_tool, call))
            while group:
                if isinstance(outcome := await group.next(), Exception):
                    failures.add(outcome)
        failures.raise_any()
        self.transcript.add_tool_results(self._scope.run.state, tool_calls)

    async def _run_tool(self, requested: ToolCall) -> None:
        """Run one call as a step. Its own failure ends nothing else: the model reads it as the call's result."""
        scope = self._scope
        name = self._offered.get(requested.name, requested.name)
        schema = self._own_schemas.get(requested.name, {})
        arguments = own_arguments(schema, requested.arguments)
        if not scope.run.plan.scripted:
            arguments = respelled(arguments, schema)
        call = StepCall(requested.path, StepKind.TOOL, name, arguments, handled=True)
        try:
            if name not in self._offered:
                message = f"There is no tool {name!r}.{suggest(name, self._offered)}"
                await fail_step(scope, call, Failure(ErrorKind.TOOL, message))
            elif not isinstance(arguments, dict):
                await fail_step(scope, call, Failure(ErrorKind.TOOL, "The arguments must be a JSON object."))
            elif name in scope.run.plan.agents:
                await self._delegate(call)
            else:
                await scope.invoke(call._replace(kind=scope.run.plan.kind_of(name)))
        except Failure as failure:
            if failure.caught_at != call.path:
                raise

    async def _delegate(self, call: StepCall) -> None:
        """Hand the call to a member of the team, with its share of the budget and one level less to delegate."""
        scope = self._scope
        plan = scope.run.plan
        share = next(member.budget for member in self._agent.team if member.to == call.name)
        call = call._replace(kind=plan.kind_of(call.name), budget_micros=None if share is None else to_micros(share))
        if not takes_arguments(plan.agents[call.name]):
            if "input" not in call.input:
                await fail_step(scope, call, Failure(ErrorKind.INVALID_INPUT, f"Give {call.name} its task as `input`."))
            call = call._replace(input=call.input["input"])
        assert scope.depth
        await scope._replace(depth=scope.depth - 1).invoke(call)
