"""The routes for runs, questions and conversations."""

import re

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from workbench.definitions.fields import Dollars, Model
from workbench.definitions.models import Agent
from workbench.definitions.servers import HOPS_HEADER
from workbench.errors import NotFound, suggest
from workbench.records.results import Result
from workbench.server.callers import Caller
from workbench.server.streaming import Feed
from workbench.server.wire import NDJSON, Refusal, checked, line, read_object, reply, wants_lines
from workbench.values import MICROS_PER_DOLLAR, Json

MAX_HOPS = 8


class NewRun(Model):
    agent: str
    input: Json = ""
    conversation_id: str | None = None
    budget: Dollars | None = Field(default=None, description="In dollars. It can only lower the agent's cap.")
    wait: bool = True


class Resume(Model):
    budget: Dollars | None = Field(default=None, description="The run's new cap in dollars, up to the agent's.")
    wait: bool = True


class Answer(Model):
    answer: Json = Field(description="Text, or a list of texts for a question that takes several.")


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")


class AgentQuery(Query):
    agent: str | None = None


class RunsQuery(AgentQuery):
    status: str | None = None
    limit: int = Field(default=50, ge=0, le=10_000)


class EventsQuery(Query):
    after: int = Field(default=0, ge=0)


async def start_run(caller: Caller, request: Request) -> Response:
    asked, bench = checked(NewRun, await read_object(request)), caller.bench
    bench = bench.acting_as(bench.person, _hops(request))
    agents = [entry.name for entry in caller.catalog.entries() if entry.kind != "tool"]
    if asked.agent not in agents:
        raise NotFound(f"There is no agent named {asked.agent[:200]!r}.{suggest(asked.agent[:200], agents)}")
    feed = Feed(bench) if asked.wait and wants_lines(request) else None
    # Never awaited as this request's own work, so that the run outlives the request.
    started = await bench.run(
        asked.agent,
        asked.input,
        budget=_lowered_budget(caller, asked),
        conversation=asked.conversation_id,
        key=request.headers.get("idempotency-key"),
        on_event=feed.hear if feed else None,
        wait=False,
    )
    if feed:
        lines = (line(event) async for event in feed.follow(started.run_id))
        return StreamingResponse(lines, media_type=NDJSON, headers={"x-accel-buffering": "no"})
    return await _outcome(caller, started, asked.wait)


async def resume_run(caller: Caller, request: Request) -> Response:
    run_id = await caller.find_run(request.path_params["id"], own=True)
    asked = checked(Resume, await read_object(request, optional=True))
    budget = None if asked.budget is None else await _budget_on_resume(caller, run_id, asked.budget)
    return await _outcome(caller, await caller.bench.resume_within(run_id, budget), asked.wait)


async def list_runs(caller: Caller, request: Request) -> Response:
    query = checked(RunsQuery, dict(request.query_params))
    found = await caller.bench.runs(query.agent, status=query.status, limit=query.limit, person=caller.confined_to)
    return reply([result.to_dict() for result in found])


async def show_run(caller: Caller, request: Request) -> Response:
    bench, run_id = caller.bench, await caller.find_run(request.path_params["id"])
    result, history = await bench.result(run_id), await bench.inspector.history()
    forks = [
        fork for fork in await history.forks(run_id) if await history.summaries(run_id=fork, person=caller.confined_to)
    ]
    return reply(result.to_dict() | {"forks": forks, "steps": await bench.steps(run_id)})


async def list_events(caller: Caller, request: Request) -> Response:
    run_id = await caller.find_run(request.path_params["id"])
    events = await caller.bench.events(run_id, after=checked(EventsQuery, dict(request.query_params)).after)
    return Response(b"".join(map(line, events)), media_type=NDJSON) if wants_lines(request) else reply(events)


async def cancel_run(caller: Caller, request: Request) -> Response:
    return reply((await caller.bench.cancel(await caller.find_run(request.path_params["id"]))).to_dict())


async def list_questions(caller: Caller, request: Request) -> Response:
    found = await caller.bench.pending(checked(AgentQuery, dict(request.query_params)).agent)
    return reply([question.to_dict() for question in found if question.to in caller.addressed_as])


async def answer_question(caller: Caller, request: Request) -> Response:
    bench, question = caller.bench, await caller.find_question(request.path_params["token"])
    answer = checked(Answer, await read_object(request)).answer
    if (await bench.result(question.run_id)).person == bench.person:
        await bench.answer(question.token, answer, wait=False)
        return reply((await bench.wait(question.run_id)).to_dict())
    # Resuming here could fail, and the reason would tell of another's run.
    await bench.answer(question.token, answer, resume=False)
    caller.service.wake_carrier()
    return reply({"token": question.token, "answered": True})


async def show_conversation(caller: Caller, request: Request) -> Response:
    return reply(await caller.bench.conversation(request.path_params["id"]))


async def _outcome(caller: Caller, started: Result, wait: bool) -> Response:
    if wait:
        return reply((await caller.bench.wait(started.run_id)).to_dict())
    return reply(started.to_dict(), 202, {"location": f"/api/runs/{started.run_id}"})


def _hops(request: Request) -> int:
    text = request.headers.get(HOPS_HEADER, "0")
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise Refusal(400, f"The header {HOPS_HEADER} must be a whole number.")
    if int(text) > MAX_HOPS:
        advice = "Look for an agent that calls itself through a server."
        raise Refusal(400, f"This is a chain of more than {MAX_HOPS} remote calls. {advice}")
    return int(text)


def _cap(caller: Caller, agent: Agent | None) -> float | None:
    return agent.budget if agent and agent.budget is not None else caller.catalog.settings.budget


def _lowered_budget(caller: Caller, asked: NewRun) -> float | None:
    """None leaves the cap that the workspace sets."""
    cap = _cap(caller, caller.catalog.agents.get(asked.agent))
    return asked.budget if asked.budget is not None and (cap is None or asked.budget < cap) else None


async def _budget_on_resume(caller: Caller, run_id: str, asked: float) -> float:
    """A run may keep a higher cap that it was given on the server itself."""
    inspector = caller.bench.inspector
    state = await inspector.state(run_id)
    name, micros = state.header["agent"], state.header["budget_micros"] or 0
    cap = _cap(caller, caller.catalog.agents.get(name) or (await inspector.plan(state)).agents.get(name))
    return asked if cap is None else min(asked, max(cap, float(micros / MICROS_PER_DOLLAR)))
