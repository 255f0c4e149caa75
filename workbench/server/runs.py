"""The routes for runs, questions and conversations."""

import asyncio
import contextlib
import re
from functools import partial
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema
from starlette.requests import Request
from starlette.responses import Response

from workbench.api.families import finished_by
from workbench.definitions.fields import Dollars, Model
from workbench.definitions.servers import HOPS_HEADER
from workbench.errors import Shortage
from workbench.records.answers import UNCHANGED
from workbench.records.enums import RUN_STATUSES
from workbench.records.listings import RunQuery
from workbench.records.results import Result
from workbench.server.budgets import budget_on_resume, lowered_budget
from workbench.server.callers import Caller
from workbench.server.files import SentFile, decoded
from workbench.server.streaming import stream_run
from workbench.server.wire import NDJSON, HttpError, checked, line, read_object, reply, wants_lines
from workbench.values import Json

MAX_HOPS = 8

# The description lists the statuses, but the client checks them, because its error suggests the nearest.
_StatusText = Annotated[str, WithJsonSchema({"type": "string", "enum": [status.value for status in RUN_STATUSES]})]


class NewRun(Model):
    """Asks for a run of an agent."""

    agent: str
    input: Json = ""
    attachments: list[SentFile] = Field(default_factory=list)
    conversation_id: str | None = None
    budget: Dollars | None = Field(default=None, description="In dollars. It can only lower the agent's cap.")
    wait: bool = True


class Resume(Model):
    """Asks for a run to go on."""

    budget: Dollars | None = Field(default=None, description="The run's new cap in dollars, up to the agent's.")
    wait: bool = True


class Answer(Model):
    """Answers a question."""

    answer: Json = Field(description="Text, or a list of texts for a question that takes several.")
    value: Json = Field(default=None, description="The draft as you leave it. Left out, the draft stands.")
    feedback: str | None = Field(default=None, description="Why you answer so. It goes to whoever wrote the draft.")


class Query(BaseModel):
    """Reads a query string, and refuses parameters that it does not know."""

    model_config = ConfigDict(extra="forbid")


class AgentQuery(Query):
    """Narrows a list to one agent."""

    agent: str | None = None


class RunsQuery(AgentQuery):
    """Narrows the list of runs."""

    status: _StatusText | None = None
    limit: int = Field(default=50, ge=0, le=10_000)
    since: str | None = None
    until: str | None = None


class EventsQuery(Query):
    """Says after which event to begin."""

    after: int = Field(default=0, ge=0)


async def start_run(caller: Caller, request: Request) -> Response:
    """Start a run, and reply with its stream, with its result, or at once."""
    asked = checked(NewRun, await read_object(request))
    client = caller.client.acting_as(caller.client.person, _hops(request))
    caller.require_agent(asked.agent)
    streaming = asked.wait and wants_lines(request)
    key = request.headers.get("idempotency-key")
    # A request that only repeats another's key is streamed no live text. Its listener tells which this is, as the
    # client calls that only if this request starts or resumes the run.
    drives_the_run = asyncio.Event()
    listener = None
    if key is None:
        drives_the_run.set()
    elif streaming:
        listener = partial(_set_flag, drives_the_run)
    # The run is never awaited as this request's own work, so that it outlives the request.
    started = await client.run(
        asked.agent,
        asked.input,
        attach=decoded(asked.attachments),
        budget=lowered_budget(caller, asked.agent, asked.budget),
        conversation=asked.conversation_id,
        key=key,
        on_event=listener,
        wait=False,
    )
    if streaming:
        return await stream_run(client, started.run_id, shows_text=drives_the_run.is_set)
    return await _outcome(caller, started, asked.wait)


async def resume_run(caller: Caller, request: Request) -> Response:
    """Go on with a run that is the caller's own, or is shared with them."""
    run_id = await caller.find_run(request.path_params["id"], own=True)
    asked = checked(Resume, await read_object(request, optional=True))
    budget = None if asked.budget is None else await budget_on_resume(caller, run_id, asked.budget)
    return await _outcome(caller, await caller.client.resume_within(run_id, budget), asked.wait)


async def list_runs(caller: Caller, request: Request) -> Response:
    """List the runs that the caller may see, newest first."""
    query = checked(RunsQuery, dict(request.query_params))
    wanted = RunQuery.checked(query.agent, status=query.status, limit=query.limit, since=query.since, until=query.until)
    found = await caller.runs(wanted)
    return reply([result.to_dict() for result in found])


async def show_run(caller: Caller, request: Request) -> Response:
    """Show a run with its steps, and those of its forks that the caller may see."""
    client = caller.client
    run_id = await caller.find_run(request.path_params["id"])
    result = await client.result(run_id)
    forks = [fork for fork in await client.forks(run_id) if await caller.sees(fork)]
    shown = result.to_dict() | {"forks": forks, "steps": await client.steps(run_id)}
    fork = await finished_by(client, run_id)
    if fork and await caller.sees(fork):
        shown["finished_by"] = fork
    return reply(shown)


async def list_events(caller: Caller, request: Request) -> Response:
    """Give a run's events so far, as a list or one on each line."""
    run_id = await caller.find_run(request.path_params["id"])
    events = await caller.client.events(run_id, after=checked(EventsQuery, dict(request.query_params)).after)
    if wants_lines(request):
        return Response(b"".join(map(line, events)), media_type=NDJSON)
    return reply(events)


async def cancel_run(caller: Caller, request: Request) -> Response:
    """End a run for good."""
    run_id = await caller.find_run(request.path_params["id"])
    result = await caller.client.cancel(run_id)
    return reply(result.to_dict())


async def list_questions(caller: Caller, request: Request) -> Response:
    """List the open questions that are put to the caller."""
    found = await caller.client.pending(checked(AgentQuery, dict(request.query_params)).agent)
    return reply([question.to_dict() for question in found if question.to in caller.addressed_as])


async def answer_question(caller: Caller, request: Request) -> Response:
    """Record an answer. If the run is the caller's own, wait for it and give its result."""
    client = caller.client
    question = await caller.find_question(request.path_params["token"])
    given = checked(Answer, await read_object(request))
    value = given.value if "value" in given.model_fields_set else UNCHANGED
    answer = partial(client.answer, question.token, given.answer, value=value, feedback=given.feedback)
    if (await client.result(question.run_id)).person == client.person:
        await answer(wait=False)
        return reply((await client.wait(question.run_id)).to_dict())
    # Resuming here could fail, and the reason would tell of another's run.
    await answer(resume=False)
    caller.service.wake_resumer()
    return reply({"token": question.token, "answered": True})


async def show_conversation(caller: Caller, request: Request) -> Response:
    """Show one of the caller's conversations."""
    return reply(await caller.client.conversation(request.path_params["id"]))


async def _outcome(caller: Caller, started: Result, wait: bool) -> Response:
    if wait:
        # A refusal would say that nothing was started, so after a passing fault the caller is sent to poll.
        with contextlib.suppress(OSError, Shortage):
            return reply((await caller.client.wait(started.run_id)).to_dict())
    return reply(started.to_dict(), 202, {"location": f"/api/runs/{started.run_id}"})


def _set_flag(flag: asyncio.Event, _event: object) -> None:
    flag.set()


def _hops(request: Request) -> int:
    text = request.headers.get(HOPS_HEADER, "0")
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise HttpError(400, f"The header {HOPS_HEADER} must be a whole number.")
    if int(text) > MAX_HOPS:
        advice = "Look for an agent that calls itself through a server."
        raise HttpError(400, f"This is a chain of more than {MAX_HOPS} remote calls. {advice}")
    return int(text)
