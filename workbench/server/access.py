"""What each method of `Client` does for a caller. A method that has no rule here is not served.

A rule takes the caller and the method's own arguments, already checked against their types. It decides what is the
caller's to see and do, and a run that is not is a run that does not exist.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from workbench.definitions.models import ApprovalRule
from workbench.definitions.problems import Problem
from workbench.errors import NotFound
from workbench.records.answers import AnsweredQuestion
from workbench.records.enums import Status, StepKind
from workbench.records.listings import RunQuery, RunSummary, Spending, Verification
from workbench.records.messages import Prompt
from workbench.records.periods import Period
from workbench.records.plan import Plan
from workbench.records.results import Question, Result, Usage
from workbench.records.run_files import RunFile
from workbench.records.state import RunState
from workbench.records.workspace import WorkspaceSnapshot
from workbench.server.budgets import budget_on_resume, lowered_budget
from workbench.server.callers import Caller
from workbench.server.masking import masked_plan, masked_problems, masked_snapshot
from workbench.server.triggers import TRIGGERS
from workbench.server.wire import HttpError

Rule: TypeAlias = Callable[..., Awaitable[Any]]

_ANSWERS_SEARCHED = 1000


class Begun(NamedTuple):
    """What the rule of a method that runs something gives. It never waits for the run."""

    result: Result
    after: int = 0
    """How many events the run had before."""


def _for_anyone(method: str) -> Rule:
    """The method gives only the person's own, or nothing that is anyone's."""

    async def rule(caller: Caller, /, **arguments: Any) -> Any:
        return await getattr(caller.client, method)(**arguments)

    return rule


def _for_its_viewers(method: str) -> Rule:
    """The method is about one run, and is for those who may see that."""

    async def rule(caller: Caller, /, run: str, **arguments: Any) -> Any:
        return await getattr(caller.client, method)(await caller.find_run(run), **arguments)

    return rule


def _for_admins(method: str, what: str) -> Rule:
    async def rule(caller: Caller, /, *args: Any, **arguments: Any) -> Any:
        caller.require_admin(what)
        return await getattr(caller.client, method)(*args, **arguments)

    return rule


async def _run(caller: Caller, name: str, budget: float | None = None, **options: Any) -> Begun:
    await _require_startable(caller, name, options)
    return Begun(await caller.client.run(name, budget=lowered_budget(caller, name, budget), wait=False, **options))


async def _batch(caller: Caller, name: str, budget: float | None = None, **options: Any) -> Begun:
    await _require_startable(caller, name, options)
    return Begun(await caller.client.batch(name, budget=lowered_budget(caller, None, budget), wait=False, **options))


async def _fork(caller: Caller, run: str, at: str | None = None, budget: float | None = None, **options: Any) -> Begun:
    original = await caller.client.state(await caller.find_run(run))
    name = original.header["agent"]
    await _require_startable(caller, name, options)
    await _require_conversations_seen(caller, original)
    if "output" in options and not caller.is_admin:
        await _require_right_to_give(caller, original, at)
    budget = lowered_budget(caller, None if "batch" in original.header else name, budget)
    return Begun(await caller.client.fork(original.run_id, at, budget=budget, wait=False, **options))


async def _require_startable(caller: Caller, name: str, options: dict[str, Any]) -> None:
    caller.require_agent(name)
    if options.get("script") is not None:
        caller.require_admin("give a script, which chooses the calls that tools are to make")
    if options.get("breaks") and not options.get("stub"):
        await _require_all_questions(caller, name, "set a breakpoint")


async def _require_right_to_give(caller: Caller, original: RunState, at: str | None) -> None:
    step = None if at is None else original.steps.get(at)
    if step is None:
        return  # The fork itself says so.
    if step.kind == StepKind.MODEL:
        caller.require_admin("give a model's reply, which chooses the calls that tools are to make")
    elif asked := step.detail.get("asked"):
        if asked["to"] not in caller.addressed_as:
            raise HttpError(403, f"That question was put to {asked['to']}, so only they may give another answer.")
    else:
        await _require_all_questions(caller, original.header["agent"], "give a step's output")


async def _require_all_questions(caller: Caller, name: str, what: str) -> None:
    """An output that is given by hand could take a run round a question. So every question must be the caller's."""
    if caller.is_admin:
        return
    plan = await caller.client.current_plan(name)
    addressees = [agent.shared_with for agent in plan.agents.values()]
    for tool in plan.tools.values():
        addressees.append(tool.config.get("to") if tool.builtin else None)
        addressees.append(tool.approval.to if isinstance(tool.approval, ApprovalRule) else None)
    if others := sorted({to for to in addressees if to and to not in caller.addressed_as}):
        raise HttpError(403, f"{name} puts questions to {', '.join(others)}, so only they or an admin may {what}.")


async def _answer(caller: Caller, token: str, resume: bool = True, **given: Any) -> Begun:
    question = await caller.find_question(token)
    if await caller.sees(question.run_id):
        before = (await caller.client.summary(question.run_id)).length
        return Begun(await caller.client.answer(question.token, resume=resume, wait=False, **given), before)
    # Resuming here could fail, and the reason would tell of another's run.
    await caller.client.answer(question.token, resume=False, **given)
    caller.service.wake_resumer()
    return Begun(_withheld(question))


def _withheld(question: Question) -> Result:
    """Return a result that tells no more of a run than its question did."""
    return Result(
        run_id=question.run_id,
        agent=next(iter(question.via), ""),
        status=Status.RUNNING,
        output=None,
        error=None,
        pending=[],
        usage=Usage(),
        cost_micros=None,
        duration_ms=0,
        started_at=question.asked_at,
        input=None,
        person="",
        conversation_id=None,
        scripted=False,
        forked_from=None,
    )


async def _check_answer(caller: Caller, token: str, **given: Any) -> None:
    await caller.client.check_answer((await caller.find_question(token)).token, **given)


async def _resume(caller: Caller, run: str, budget: float | None = None, reopen: bool = True) -> Begun:
    run_id = await caller.find_run(run, own=True)
    before = (await caller.client.summary(run_id)).length
    if budget is not None:
        budget = await budget_on_resume(caller, run_id, budget)
    return Begun(await caller.client.resume(run_id, budget=budget, reopen=reopen, wait=False), before)


async def _plan(caller: Caller, run: str) -> Plan:
    return masked_plan(await caller.client.plan(await caller.find_run(run)))


async def _prompt(caller: Caller, run: str, path: str) -> Prompt:
    run_id = await caller.find_run(run)
    await _require_conversations_seen(caller, await caller.client.state(run_id))
    return await caller.client.prompt(run_id, path)


async def _require_conversations_seen(caller: Caller, state: RunState) -> None:
    """A prompt or a fork holds the earlier turns of its conversation, which may be of runs that are not shared."""
    owner = caller.client.acting_as(state.header["person"])
    if caller.is_admin or owner.person == caller.client.person:
        return
    details = [step.detail for step in state.steps.values()]
    for id in {state.header["conversation_id"], *(detail.get("conversation") for detail in details)} - {None}:
        with suppress(NotFound):  # It has had no turn yet.
            for turn in (await owner.conversation(str(id)))["turns"]:
                if not await caller.sees(turn["run_id"]):
                    raise HttpError(403, f"This run's conversation has turns that {owner.person} has not shared.")
    if fork := state.header.get("forked_from"):
        await _require_conversations_seen(caller, await caller.client.state(fork["run_id"]))


async def _files(caller: Caller, run: str) -> list[RunFile]:
    return [{**file, "location": None} for file in await caller.client.files(await caller.find_run(run))]


async def _forks(caller: Caller, run: str) -> list[str]:
    return [fork for fork in await caller.client.forks(await caller.find_run(run)) if await caller.sees(fork)]


async def _verify(caller: Caller, run: str | None = None) -> list[Verification]:
    if run is None and caller.is_admin:
        return await caller.client.verify()
    run_ids = await _seen_runs(caller) if run is None else [await caller.find_run(run)]
    return [checked for run_id in run_ids for checked in await caller.client.verify(run_id)]


async def _runs(caller: Caller, name: str | None = None, **options: Any) -> list[Result]:
    return await caller.runs(RunQuery.checked(name, **options))


async def _summaries(caller: Caller, query: RunQuery) -> list[RunSummary]:
    return await caller.client.summaries(query._replace(viewer=caller.viewer))


async def _seen_runs(caller: Caller) -> list[str]:
    """Return the id of every run that the caller may see, oldest first."""
    return [run.run_id for run in reversed(await _summaries(caller, RunQuery(limit=None)))]


async def _spending(caller: Caller, period: Period) -> list[Spending]:
    spent = await caller.client.spending(period)
    if caller.is_admin:
        return spent
    seen = set(await _seen_runs(caller))
    return [entry for entry in spent if entry.run_id in seen]


async def _pending(caller: Caller, name: str | None = None) -> list[Question]:
    return [question for question in await caller.client.pending(name) if question.to in caller.addressed_as]


async def _answered(caller: Caller, by: str | None = None, limit: int = 50) -> list[AnsweredQuestion]:
    if caller.is_admin or by == caller.client.person:
        return await caller.client.answered(by=by, limit=limit)
    latest = await caller.client.answered(by=by, limit=max(limit, _ANSWERS_SEARCHED))
    return [each for each in latest if each.question.to in caller.addressed_as][:limit]


async def _presence(caller: Caller, token: str | None) -> dict[str, list[str]]:
    presence, person = caller.service.presence, caller.client.person

    async def is_theirs(token: str) -> bool:
        found = await caller.client.questions_starting(token, caller.addressed_as)
        return token in [question.token for question in found]

    presence.note(person, token if token and await is_theirs(token) else None)
    return {token: people for token, people in presence.others(person).items() if await is_theirs(token)}


async def _due(_caller: Caller) -> list[str]:
    """The server goes on with such runs by itself, so none is left for a caller to."""
    return []


async def _forget(caller: Caller, ids: list[int]) -> int:
    caller.require_admin(_NOTES)
    return await caller.client.forget(*ids)


async def _check(caller: Caller, name: str | None = None) -> list[Problem]:
    if name is not None:
        caller.require_agent(name)
    return masked_problems(await caller.client.check(name), caller.catalog)


async def _current_plan(caller: Caller, name: str) -> Plan:
    caller.require_agent(name)
    return masked_plan(await caller.client.current_plan(name))


async def _workspace(caller: Caller) -> WorkspaceSnapshot:
    return masked_snapshot(await caller.client.workspace(), caller.catalog)


_NOTES = "read or delete what agents remember"

RULES: dict[str, Rule] = {
    "run": _run,
    "batch": _batch,
    "fork": _fork,
    "answer": _answer,
    "check_answer": _check_answer,
    "resume": _resume,
    "plan": _plan,
    "prompt": _prompt,
    "files": _files,
    "forks": _forks,
    "verify": _verify,
    "runs": _runs,
    "summaries": _summaries,
    "spending": _spending,
    "pending": _pending,
    "answered": _answered,
    "presence": _presence,
    "due": _due,
    "forget": _forget,
    "check": _check,
    "current_plan": _current_plan,
    "workspace": _workspace,
    **{name: _for_anyone(name) for name in ("revision", "conversations", "conversation", "autonomy")},
    **{
        name: _for_its_viewers(name)
        for name in ("cancel", "result", "summary", "header", "journal", "steps", "events", "read_files")
    },
    "notes": _for_admins("notes", _NOTES),
    "prune": _for_admins("prune", "delete runs"),
    **{name: _for_admins(name, TRIGGERS) for name in ("triggers", "trigger_events", "retry_event", "dismiss_event")},
}
