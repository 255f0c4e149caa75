"""Keeps an agent's prompt within its model's window.

Before each model call, the prompt's length is estimated from the provider's count of the last one. If it nears the
window, a compaction step comes first. If the provider refuses the prompt all the same, that model step fails, the
refusal teaches the window, and the loop makes another call after a compaction.

A compaction's plan is its step's input. So a resume or a fork applies what was recorded, and does not decide again.
"""

from functools import partial

from workbench.display.formatting import count
from workbench.engine import attachments
from workbench.engine.agent import fitting, model_calls, shortening
from workbench.engine.agent.replies import Reply
from workbench.engine.agent.transcript import Transcript
from workbench.engine.debug.forks import retraces_original
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope, StepCall
from workbench.engine.steps import run_step
from workbench.providers.base import ModelRequest, Opening
from workbench.providers.windows import known_window, stated_window
from workbench.records.compaction import CompactionOutput, CompactionPlan, ContextNote
from workbench.records.enums import ErrorKind, StepKind
from workbench.records.messages import Message, ModelOutput, StopReason, text_of
from workbench.records.model_config import ModelConfig
from workbench.records.payloads import StepDetail
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.values import Json

_MAX_OVERFLOWS_IN_A_ROW = 6
_OVERSHOOT = 1.1
"""How far a refused prompt is taken to be over the window, when nothing shows that it is further."""
_SUMMARY_TRIES = 3


class Compactor:
    """Makes the model calls of one agent's step, with a compaction before each that needs one."""

    def __init__(
        self, scope: Scope, config: ModelConfig, transcript: Transcript, last_call: Step | None, *, enabled: bool
    ) -> None:
        self._scope = scope
        self._config = config
        self._transcript = transcript
        self._enabled = enabled
        self._setting_tokens = fitting.setting_tokens(config)
        self._total = fitting.RunningTotal()
        self._declared_window = _declared_window(scope, config)
        self._learnt_window: int | None = None
        self._overflows = 0
        self._task: Message | None = None
        self._last: ContextNote | None = None
        """What is known of the last prompt that this model was sent."""
        if last_call and last_call.detail.get("model") == config.model:
            self._last = last_call.detail.get("context")

    async def call_model(self, text: str | None, openings: list[Opening]) -> Reply:
        """Get a reply to the transcript. `text` is the message that was just added to it, if one was."""
        if self._task is None:
            self._task = self._transcript.messages[-1]
        self._overflows = 0
        while True:
            path = self._transcript.next_path("model")
            call = StepCall(path, StepKind.MODEL, self._config.name, text, detail={"model": self._config.model})
            await self._make_room(call)
            messages = shortening.as_sent(self._transcript.messages)
            request = ModelRequest(self._config, messages, openings, self._config.max_output_tokens)
            call = call._replace(handled=True, conclude=partial(self._conclude, path))
            try:
                output: ModelOutput = await run_step(self._scope, call, partial(self._send, request))
            except Failure as failure:
                if failure.caught_at != path:
                    raise
                self._last = self._scope.run.state.steps[path].detail["context"]
                self._learnt_window = self._last["window"]
                self._overflows += 1
                text = None
            else:
                self._last = self._scope.run.state.steps[path].detail.get("context", self._last)
                return Reply(path, request, output["content"])

    def _measure(self) -> ContextNote:
        """Say how long the prompt is now, going by how far the estimate of the last one was from its count."""
        estimate = self._setting_tokens + self._total.tokens(self._transcript.messages)
        window = self._learnt_window or window_of(self._scope, self._config)
        last = self._last
        if last is None:
            return {"tokens": estimate, "window": window, "estimate": estimate}
        if estimate >= last["estimate"]:
            tokens = last["tokens"] + estimate - last["estimate"]
        else:
            tokens = max(1, last["tokens"] * estimate // last["estimate"])
        return {"tokens": tokens, "window": window or last["window"], "estimate": estimate}

    def _plan(self, size: ContextNote, before: str) -> CompactionPlan | None:
        window = size["window"]
        if not self._enabled or window is None or size["tokens"] <= window * fitting.NEARLY_FULL:
            return None
        messages = self._transcript.messages
        task = next(position for position, message in enumerate(messages) if message is self._task)
        prompt = fitting.LongPrompt(messages, task, self._setting_tokens, size["tokens"], window)
        return fitting.plan_compaction(prompt, before)

    async def _make_room(self, model_call: StepCall) -> None:
        """Run the compaction that goes before this model call, if there is one, and apply it to the transcript."""
        plan = self._plan_before(model_call)
        if plan is None:
            return
        transcript = self._transcript
        call = StepCall(transcript.next_path("compaction"), StepKind.COMPACTION, "compaction", plan)
        output: CompactionOutput = await run_step(
            self._scope, call, partial(_compact, self._config, transcript.messages)
        )
        transcript.messages = shortening.shortened(transcript.messages, plan, output["summary"])

    def _plan_before(self, model_call: StepCall) -> CompactionPlan | None:
        run = self._scope.run
        if plan := self._recorded_plan(run.state, model_call.path):
            return plan
        if model_call.path in run.state.steps:
            return None
        if run.original and retraces_original(self._scope, model_call):
            # Another plan would make a fork pay again for all that follows, though nothing there has changed.
            if plan := self._recorded_plan(run.original, model_call.path):
                return plan
            is_changed = model_call.path == run.state.header["forked_from"]["path"]
            if model_call.path in run.original.steps and not is_changed:
                return None
        return self._plan(self._measure(), model_call.path)

    def _recorded_plan(self, state: RunState, before: str) -> CompactionPlan | None:
        step = state.steps.get(self._transcript.upcoming_path("compaction"))
        if step is None or step.kind != StepKind.COMPACTION:
            return None
        plan: CompactionPlan = step.input
        return plan if plan["before"] == before and plan["messages"] == len(self._transcript.messages) else None

    async def _send(self, request: ModelRequest, scope: Scope, input: Json) -> ModelOutput:
        """Do the work of a model step. The loop handles no failure of it but an overflow that can be mended."""
        outer_boundary = self._scope.error_boundaries[-1]
        try:
            await self._require_fit(request, scope)
            if self._total.files(self._transcript.messages):
                request = await attachments.with_files(scope, request)
            return await model_calls.call_model(request, scope, input)
        except model_calls.Overflow as overflow:
            if self._can_mend(scope, self._learn(str(overflow))):
                raise
            message = f"{str(overflow).rstrip('.')}. {self._advice()}"
            raise Failure(ErrorKind.CONTEXT, message, caught_at=outer_boundary) from None
        except model_calls.Unfinished as unfinished:
            if unfinished.reply.stop_reason == StopReason.CONTEXT_FULL:
                # The prompt fitted, but left too little room. More room helps only if it took most of the window.
                size = self._measure()
                window = size["tokens"] + scope.step.usage.output_tokens
                if size["tokens"] * 2 > window and self._can_mend(scope, {**size, "tokens": window, "window": window}):
                    raise model_calls.Overflow(f"The reply of {request.config.name} filled the window.") from None
            unfinished.caught_at = outer_boundary
            raise
        except Failure as failure:
            if isinstance(failure, model_calls.Refused):
                scope.note(refused=True)
            if failure.caught_at in (None, scope.here):
                failure.caught_at = outer_boundary
            raise

    def _can_mend(self, scope: Scope, size: ContextNote) -> bool:
        """Record what an overflow has shown, and tell whether a compaction could get the prompt through."""
        scope.note(context=size)
        return self._overflows < _MAX_OVERFLOWS_IN_A_ROW and self._plan(size, scope.here) is not None

    async def _require_fit(self, request: ModelRequest, scope: Scope) -> None:
        """Send no prompt that is over the tier's window. Some servers would cut it short, and say nothing."""
        window = self._declared_window
        if window is None:
            return
        size = self._measure()
        tokens = min(size["tokens"], size["estimate"])
        if tokens <= window:
            return
        counted = await scope.run.providers[request.config.tier].count_tokens(
            await attachments.with_files(scope, request)
        )
        if counted is not None:
            tokens = counted
        if tokens > window:
            length = f"about {count(tokens, 'token')}, and the context_window of its tier is {window:,}"
            raise model_calls.Overflow(f"{request.config.name}: the prompt has {length}")

    def _learn(self, refusal: str) -> ContextNote:
        """Work out the window, and the length of the prompt, from the refusal of that prompt."""
        size = self._measure()
        window = stated_window(refusal)
        if window is not None:
            self._scope.run.environment.learnt_windows[self._config.tier, self._config.model] = window
        else:
            # This is only a guess, so it is not passed on to other runs.
            window = round(size["tokens"] / _OVERSHOOT)
            window = min(window, size["window"] or window)
        return {**size, "tokens": max(size["tokens"], round(window * _OVERSHOOT)), "window": window}

    def _advice(self) -> str:
        if not self._enabled and len(self._transcript.messages) > 1:
            return "The agent has `compact: false`. Remove that, or give it less to read."
        return "Compaction cannot make room for it. Send less at a time, or use a tier with a larger window."

    def _conclude(self, path: str, outcome: Json | Failure) -> StepDetail:
        """Record the prompt's length with the end of the model step at `path`."""
        run = self._scope.run
        step = run.state.steps[path]
        if isinstance(outcome, Failure) or step.detail.get("copied"):
            return {}
        size = self._measure()
        counted = step.usage.total - step.usage.output_tokens
        is_one_try = step.attempt == 1 and "retries" not in step.detail
        # A count far below the estimate comes from a server that does not count, or that cut the prompt short.
        if is_one_try and not run.plan.scripted and counted * 2 >= size["estimate"]:
            size["tokens"] = counted
        return {"context": size}


def window_of(scope: Scope, config: ModelConfig) -> int | None:
    """Return the model's window, if the settings give it or its server has named it to this process."""
    return _declared_window(scope, config) or scope.run.environment.learnt_windows.get((config.tier, config.model))


def _declared_window(scope: Scope, config: ModelConfig) -> int | None:
    """Return the window that today's settings give, so that a run can be resumed after they are put right."""
    tier = scope.run.environment.catalog.settings.models.get(config.tier)
    if tier and tier.model == config.model and tier.context_window:
        return tier.context_window
    return known_window(config.model)


async def _compact(
    config: ModelConfig, messages: list[Message], scope: Scope, plan: CompactionPlan
) -> CompactionOutput:
    """Do the work of a compaction step, which is to get the summary if its plan has one."""
    if not plan["summarise"]:
        return {"summary": None}
    summary = await _ask_for_summary(shortening.summariser_config(config, plan), messages, scope, plan)
    if not summary:
        # To fail here would end the conversation, as each later message would need this same summary.
        summary = shortening.excerpts(messages, plan, shortening.summary_tokens(plan["window"]) * 3)
        scope.note(excerpted=True)
    return {"summary": summary}


async def _ask_for_summary(config: ModelConfig, messages: list[Message], scope: Scope, plan: CompactionPlan) -> str:
    """Return the model's summary, or nothing if it will not or cannot write one."""
    characters = plan["window"] * shortening.SHOWN_CHARACTERS_PER_TOKEN
    for _ in range(_SUMMARY_TRIES):
        scope.note(model=config.model, shown_characters=characters)
        message = shortening.summary_request(messages, plan, characters)
        opening = Opening(text_of(message["content"]), replies=0)
        request = ModelRequest(config, [message], [opening], config.max_output_tokens)
        try:
            output = await model_calls.call_model(request, scope, None)
        except model_calls.Overflow:
            characters //= 2
        except model_calls.Refused:
            return ""
        except model_calls.Unfinished as unfinished:
            if unfinished.reply.stop_reason == StopReason.MAX_TOKENS:
                return text_of(unfinished.reply.content).strip()
            return ""
        else:
            return text_of(output["content"]).strip()
    return ""
