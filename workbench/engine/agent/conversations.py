"""What an agent's step inherits: the earlier messages of its conversation, or of its earlier visits in a loop."""

import asyncio
from typing import NamedTuple

from workbench.engine.activity import Signal
from workbench.engine.agent.transcript import rebuild, without_thoughts
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope
from workbench.errors import Conflict
from workbench.providers.base import Opening
from workbench.records.listings import Turn
from workbench.records.model_config import ModelConfig
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step, is_within
from workbench.store.protocol import ConversationBusy, ConversationStalled, Store
from workbench.values import JsonObject, as_text, digest

BUSY_SECONDS = 0.05
_STALLED_LOOKS = 100


class Exchange(NamedTuple):
    """An agent's step, in whichever run it is."""

    state: RunState
    path: str

    @property
    def replies(self) -> int:
        return sum(step.kind == "model" and step.status == "done" for step in self.state.below(self.path))


class Past(NamedTuple):
    messages: list[JsonObject]
    openings: list[Opening]
    """The first message of the conversation, then that of this step's first visit, as far as they are past."""
    replies: int


def fingerprint(speaker: ModelConfig) -> str:
    """Reasoning blocks are valid only beside the prompt and tools that they were made with."""
    return digest([speaker.provider, speaker.tier, speaker.model, speaker.system, speaker.tools])[:16]


async def history(scope: Scope, speaker: ModelConfig) -> Past:
    """Become the one writer of the step's conversation, if it has one, and read what came before."""
    step, run = scope.step, scope.run
    if "prompt" not in step.detail:
        scope.note(prompt=fingerprint(speaker) + ("-scripted" if run.plan.scripted else ""))
    # The root joined as its run was created or claimed, unless the conversation was busy then.
    if "conversation" in step.detail and (step.path != ROOT or run.state.header.get("queued")):
        await _join(scope, step.detail["conversation"])
    earlier = await exchanges_before(run.store, run.state, step.path)

    visits = len(_visits_before(run.state, step.path))
    starts = ([0] if len(earlier) > visits else []) + ([len(earlier) - visits] if visits else [])
    openings = [
        Opening(as_text(earlier[at].state.steps[earlier[at].path].input), sum(e.replies for e in earlier[at:]))
        for at in starts
    ]
    messages = messages_of(earlier, scope.step.detail["prompt"])
    return Past(messages, openings, sum(exchange.replies for exchange in earlier))


async def exchanges_before(store: Store, state: RunState, path: str) -> list[Exchange]:
    conversation = state.steps[path].detail.get("conversation")
    if conversation is None:
        return _visits_before(state, path)
    turns = await store.conversations.turns(state.header["person"], conversation)
    own = next((place for place, turn in enumerate(turns) if (turn.run_id, turn.path) == (state.run_id, path)), None)
    exchanges = await _load(store, turns[:own], state)
    first = exchanges[0] if exchanges else Exchange(state, path)
    return await _trunk(store, first) + exchanges


async def whole_conversation(store: Store, turns: list[Turn]) -> list[Exchange]:
    exchanges = await _load(store, turns)
    return await _trunk(store, exchanges[0]) + exchanges if exchanges else []


async def _trunk(store: Store, first: Exchange) -> list[Exchange]:
    """A fork's conversation branches off the original's, at the first message that the fork did not copy."""
    fork, conversation = first.state, first.state.steps[first.path].detail.get("branch_of")
    if conversation is None:
        return []
    original = await store.history.state(fork.header["forked_from"]["run_id"])
    for step in original.steps.values():
        copy = fork.steps.get(step.path)
        if conversation in (step.detail.get("conversation"), step.detail.get("branch_of")) and not (
            copy and copy.detail.get("copied")
        ):
            return await exchanges_before(store, original, step.path)
    return await _load(store, await store.conversations.turns(original.header["person"], conversation), original)


async def _load(store: Store, turns: list[Turn], *known: RunState) -> list[Exchange]:
    exchanges, states = [], {state.run_id: state for state in known}
    for turn in turns:
        if turn.run_id not in states:
            states[turn.run_id] = await store.history.state(turn.run_id)
        if turn.path in states[turn.run_id].steps:
            exchanges.append(Exchange(states[turn.run_id], turn.path))
    return exchanges


def messages_of(exchanges: list[Exchange], prompt: str | None) -> list[JsonObject]:
    """Reasoning is kept only since the prompt last changed: the API lets it be dropped from the start alone."""
    messages: list[JsonObject] = []
    for state, path in exchanges:
        added = rebuild(state, path)
        if state.steps[path].detail.get("prompt", prompt) == prompt:
            messages += added
        else:
            messages = without_thoughts(messages + added)
    return messages


def visits_of(state: RunState, path: str) -> list[Step]:
    """The step that was given the task, then each that a back edge led to, up to the one at `path`."""
    return [*(state.steps[visit.path] for visit in _visits_before(state, path)), state.steps[path]]


def _visits_before(state: RunState, path: str) -> list[Exchange]:
    visits = []
    while (earlier := state.steps[path].detail.get("continues")) is not None:
        visits.append(Exchange(state, earlier))
        path = earlier
    return visits[::-1]


async def _join(scope: Scope, conversation: str) -> None:
    run = scope.run
    # A server that starts again takes up a queued run and the one ahead of it at about the same moment.
    looks_left = _STALLED_LOOKS if scope.here == ROOT else 0
    while True:
        scope.check()
        await run.log.commit()
        try:
            await run.store.conversations.join(run.person, conversation, run.state.run_id, scope.here, scope.step.name)
        except ConversationBusy as busy:
            if busy.run_id != run.state.run_id:
                await asyncio.sleep(BUSY_SECONDS)
            elif is_within(scope.here, busy.path):
                raise Failure("conversation", f"Conversation {conversation!r} is waiting for this very step.") from None
            elif not run.state.steps[busy.path].finished:
                # The step ahead may be waiting for a person, and then so is this one.
                await scope.park(Signal(scope.activity))
        except Conflict as refusal:
            if not (isinstance(refusal, ConversationStalled) and looks_left):
                raise Failure("conversation", str(refusal)) from None
            looks_left -= 1
            await asyncio.sleep(BUSY_SECONDS)
        else:
            return
