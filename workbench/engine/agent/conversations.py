"""What an agent's step inherits: the earlier messages of its conversation, or of its earlier visits in a loop."""

import asyncio
from contextlib import AsyncExitStack
from itertools import takewhile
from typing import NamedTuple

from workbench.engine.activity import Signal
from workbench.engine.agent.transcript import continued
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope
from workbench.errors import Conflict
from workbench.providers.base import Opening
from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.listings import Turn
from workbench.records.messages import Message, without_reasoning
from workbench.records.model_config import ModelConfig
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step, is_within
from workbench.store.protocol import ConversationBusy, ConversationStalled, Store
from workbench.values import as_text, digest

_HALT_SECONDS = 0.1
_STALLED_SECONDS = 0.25
_STALLED_RETRIES = 20
_OLD_REFUSAL = "The model refused to answer "


class Exchange(NamedTuple):
    """One message to an agent with all that followed it. That is an agent's step, in whichever run it is."""

    state: RunState
    path: str

    @property
    def step(self) -> Step:
        """The agent's step."""
        return self.state.steps[self.path]

    @property
    def replies(self) -> int:
        """How many times the model replied."""
        return sum(step.kind == StepKind.MODEL and step.status == Status.DONE for step in self.state.below(self.path))

    @property
    def last_call(self) -> Step | None:
        """The last model call, if there was one."""
        return next((step for step in reversed(self.state.below(self.path)) if step.kind == StepKind.MODEL), None)

    @property
    def is_left_out(self) -> bool:
        """Whether it was too long or was refused. Every later prompt that held it would fail in the same way."""
        if self.step.error is None or (call := self.last_call) is None or call.error is None or call.handled:
            return False
        return call.error.kind == ErrorKind.CONTEXT or call.detail.get("refused", False)

    @property
    def is_old_refusal(self) -> bool:
        """Whether a version that noted no refusals recorded one. Only the error's words show that."""
        error = self.step.error and self.last_call and self.last_call.error
        return error is not None and error.message.startswith(_OLD_REFUSAL)


class History(NamedTuple):
    """What was said before an agent's step began."""

    messages: list[Message]
    openings: list[Opening]
    """The first message of the conversation, then that of this step's first visit, as far as they came before."""
    replies: int
    last_call: Step | None = None
    """The model call that was last sent these messages."""


def fingerprint(config: ModelConfig) -> str:
    """Return a digest of the model, prompt and tools. Reasoning blocks are valid only beside the same ones."""
    return digest([config.provider, config.tier, config.model, config.system, config.tools])[:16]


async def load_history(scope: Scope, config: ModelConfig) -> History:
    """Become the one writer of the step's conversation, if it has one, and read what came before."""
    run = scope.run
    step = scope.step
    if "prompt" not in step.detail:
        suffix = "-scripted" if run.plan.scripted else ""
        scope.note(prompt=fingerprint(config) + suffix)
    # The root joined as its run was created or claimed, unless the conversation was busy then.
    if "conversation" in step.detail and (step.path != ROOT or run.state.header.get("queued")):
        await _join(scope, step.detail["conversation"])

    earlier = await exchanges_before(run.store, run.state, step.path)
    visits = len(_visits_before(run.state, step.path))
    replies = [exchange.replies for exchange in earlier]
    firsts = [0] if len(earlier) > visits else []
    if visits:
        firsts.append(len(earlier) - visits)
    # A step that has already called its model must go on with the prompt that it sent.
    if not run.state.below(step.path) and _kept(earlier, old_refusals=False) != _kept(earlier, old_refusals=True):
        scope.note(without_old_refusals=True)
    calls = (exchange.last_call for exchange in reversed(_kept_for(scope.step, earlier)))
    return History(
        messages=messages_of(earlier, scope.step),
        openings=[Opening(as_text(earlier[first].step.input), sum(replies[first:])) for first in firsts],
        replies=sum(replies),
        last_call=next((call for call in calls if call and call.status == Status.DONE), None),
    )


async def exchanges_before(store: Store, state: RunState, path: str) -> list[Exchange]:
    """Return what the agent's step at `path` goes on from: its conversation so far, or else its earlier visits."""
    conversation = state.steps[path].detail.get("conversation")
    if conversation is None:
        return _visits_before(state, path)
    turns = await store.conversations.turns(state.header["person"], conversation)
    earlier_turns = list(takewhile(lambda turn: (turn.run_id, turn.path) != (state.run_id, path), turns))
    exchanges = await _load(store, earlier_turns, state)
    first = exchanges[0] if exchanges else Exchange(state, path)
    return await _inherited(store, first) + exchanges


async def whole_conversation(store: Store, turns: list[Turn]) -> list[Exchange]:
    """Return the exchanges of these turns, after any that a fork's conversation has from the original."""
    exchanges = await _load(store, turns)
    if not exchanges:
        return []
    return await _inherited(store, exchanges[0]) + exchanges


async def _inherited(store: Store, first: Exchange) -> list[Exchange]:
    """Return what a fork's conversation, which begins with `first`, has from the original's.

    It branches off at the first message that the fork did not copy. Any other conversation inherits nothing.
    """
    conversation = first.step.detail.get("branch_of")
    if conversation is None:
        return []
    fork = first.state
    original = await store.history.state(fork.header["forked_from"]["run_id"])
    for step in original.steps.values():
        in_conversation = conversation in (step.detail.get("conversation"), step.detail.get("branch_of"))
        was_copied = step.path in fork.steps and fork.steps[step.path].detail.get("copied")
        if in_conversation and not was_copied:
            return await exchanges_before(store, original, step.path)
    turns = await store.conversations.turns(original.header["person"], conversation)
    return await _load(store, turns, original)


async def _load(store: Store, turns: list[Turn], *known: RunState) -> list[Exchange]:
    """Find the step of each turn. The `known` runs are not read from the store."""
    states = {state.run_id: state for state in known}
    if unknown := {turn.run_id for turn in turns} - states.keys():
        states |= await store.history.states(unknown)
    return [Exchange(states[turn.run_id], turn.path) for turn in turns if turn.path in states[turn.run_id].steps]


def messages_of(exchanges: list[Exchange], step: Step) -> list[Message]:
    """Return the exchanges' messages, as the agent's `step` that follows them sends them.

    Reasoning that was made beside another prompt is dropped. So is all reasoning before it, because the API allows
    reasoning to be missing only from the start of a conversation.
    """
    messages: list[Message] = []
    prompt = step.detail.get("prompt")
    for exchange in _kept_for(step, exchanges):
        messages = continued(messages, exchange.state, exchange.path)
        if exchange.step.detail.get("prompt", prompt) != prompt:
            messages = [{"role": each["role"], "content": without_reasoning(each["content"])} for each in messages]
    return messages


def _kept_for(step: Step, exchanges: list[Exchange]) -> list[Exchange]:
    return _kept(exchanges, old_refusals=not step.detail.get("without_old_refusals"))


def _kept(exchanges: list[Exchange], *, old_refusals: bool) -> list[Exchange]:
    """Return the exchanges that are not left out of a prompt.

    An old refusal stays in any case if the model has since replied with it in view. It does no harm then, and that
    reply's reasoning is valid only beside it.
    """
    kept = []
    for exchange in reversed(exchanges):
        if exchange.is_left_out or (not old_refusals and exchange.is_old_refusal):
            continue
        kept.append(exchange)
        if not old_refusals and exchange.replies:
            old_refusals = not exchange.step.detail.get("without_old_refusals")
    return kept[::-1]


def visits_of(state: RunState, path: str) -> list[Step]:
    """Return the step that was given the task, then each that a back edge led to, up to the one at `path`."""
    return [*(visit.step for visit in _visits_before(state, path)), state.steps[path]]


def _visits_before(state: RunState, path: str) -> list[Exchange]:
    visits = []
    while (earlier := state.steps[path].detail.get("continues")) is not None:
        visits.append(Exchange(state, earlier))
        path = earlier
    return visits[::-1]


async def _join(scope: Scope, conversation: str) -> None:
    """Wait until the step is the conversation's one writer. The run holds no place while it waits for another."""
    run = scope.run
    # A restarted server resumes a waiting run and the one ahead of it at about the same moment. The one ahead may
    # therefore look stalled for a short while.
    retries_left = _STALLED_RETRIES if scope.here == ROOT else 0
    awaited: str | None = None
    async with AsyncExitStack() as waiting:
        while True:
            scope.raise_if_halted()
            await run.log.commit()
            try:
                name = scope.step.name
                await run.store.conversations.join(run.person, conversation, run.state.run_id, scope.here, name)
            except ConversationBusy as busy:
                if busy.run_id != run.state.run_id:
                    if awaited is None:
                        await waiting.enter_async_context(run.neighbours.making_way_for(busy.run_id))
                    awaited = busy.run_id
                    await _until_turn_ends(scope, busy)
                elif is_within(scope.here, busy.path):
                    message = f"Conversation {conversation!r} is waiting for this very step."
                    raise Failure(ErrorKind.CONVERSATION, message) from None
                elif not run.state.steps[busy.path].finished:
                    # The step ahead may be waiting for a person, and then so is this one.
                    await scope.park(Signal(scope.activity))
            except ConversationStalled as stalled:
                # If the message ahead has given up on that run already, to wait as long again is of no use.
                if not retries_left or awaited not in (None, stalled.run_id):
                    raise Failure(ErrorKind.CONVERSATION, str(stalled)) from None
                retries_left -= 1
                await asyncio.sleep(_STALLED_SECONDS)
            except Conflict as refusal:
                raise Failure(ErrorKind.CONVERSATION, str(refusal)) from None
            else:
                return


async def _until_turn_ends(scope: Scope, busy: ConversationBusy) -> None:
    """Wait for the step ahead. A node also looks out for a failure beside it, which must not wait as long."""
    ended = asyncio.ensure_future(scope.run.neighbours.until_turn_ends(busy.run_id, busy.path))
    try:
        while not ended.done():
            scope.raise_if_halted()
            await asyncio.wait([ended], timeout=None if scope.here == ROOT else _HALT_SECONDS)
        ended.result()
    finally:
        ended.cancel()
