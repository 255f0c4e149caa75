"""The routes for runs, questions and conversations."""

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from workbench.definitions.fields import Dollars, Model
from workbench.errors import NotFound, suggest
from workbench.server.callers import Caller
from workbench.server.feed import Feed
from workbench.server.wire import NDJSON, checked, line, read_object, reply, wants_lines
from workbench.values import Json


class NewRun(Model):
    agent: str
    input: Json = ""
    conversation_id: str | None = None
    budget: Dollars | None = Field(default=None, description="In dollars. It can only lower the agent's cap.")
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
    if not asked.wait:
        return reply(started.to_dict(), 202, {"location": f"/api/runs/{started.run_id}"})
    return reply((await bench.wait(started.run_id)).to_dict())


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


def _lowered_budget(caller: Caller, asked: NewRun) -> float | None:
    """None leaves the cap that the workspace sets."""
    agent = caller.catalog.agents.get(asked.agent)
    cap = agent.budget if agent and agent.budget is not None else caller.catalog.settings.budget
    return asked.budget if asked.budget is not None and (cap is None or asked.budget < cap) else None
