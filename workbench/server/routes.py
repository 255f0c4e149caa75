"""Every route, with what its description says of it."""

from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import NamedTuple

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from workbench.definitions.models import Agent, ToolDefinition
from workbench.definitions.servers import HOPS_HEADER
from workbench.records.listings import ConversationView
from workbench.records.results import Question, Result
from workbench.records.run_files import RunFile
from workbench.records.triggers import TriggerEvent, TriggerStatus
from workbench.records.views import EventView
from workbench.server import definitions, files, replies, runs, triggers
from workbench.server.callers import Caller
from workbench.server.client_routes import client_routes
from workbench.server.openapi import Description, describe
from workbench.server.wire import reply
from workbench.threads import in_thread
from workbench.values import JsonObject


class Operation(NamedTuple):
    """Ties a method and a path to their handler and their description."""

    method: str
    path: str
    handler: Callable[[Caller, Request], Awaitable[Response]]
    description: Description


async def _show_description(_caller: Caller, _request: Request) -> Response:
    return reply(await in_thread(description))


@cache
def description() -> JsonObject:
    """Return the OpenAPI document."""
    routes = [(each.method, each.path, each.description) for each in OPERATIONS]
    return describe([*routes, ("POST", WEBHOOK_PATH, _WEBHOOK), ("GET", HEALTH_PATH, _HEALTH)])


def _definition_routes(kind: definitions.Kind, model: type[BaseModel]) -> list[Operation]:
    path = f"/api/{kind}s"
    listing = Description(f"list_{kind}s", f"The {kind} definitions.", list[replies.Written])
    saving = Description(
        f"save_{kind}",
        "Add (201) or replace one. For admins.",
        replies.Written,
        body=model,
        other_success=201,
        refusals=(403, 409),
    )
    return [
        Operation("GET", path, partial(definitions.list_definitions, kind), listing),
        Operation("POST", path, partial(definitions.save_definition, kind), saving),
    ]


WEBHOOK_PATH = "/hooks/{name}"
_WEBHOOK = Description(
    "deliver",
    "Deliver a signed event to a trigger.",
    triggers.Receipt,
    other_success=202,
    needs_token=False,
    refusals=(401, 413),
)
HEALTH_PATH = "/health"
_HEALTH = Description("health", "Whether the server can do its work.", replies.Health, needs_token=False)

OPERATIONS = [
    Operation(
        "POST",
        "/api/runs",
        runs.start_run,
        Description(
            "start_run",
            "Run an agent until it ends or pauses. With `wait: false` the reply comes at once, as a 202.",
            Result,
            body=runs.NewRun,
            headers=("Idempotency-Key", HOPS_HEADER),
            other_success=202,
            offers_ndjson=True,
            refusals=(404, 409, 429),
        ),
    ),
    Operation(
        "GET",
        "/api/runs",
        runs.list_runs,
        Description("list_runs", "Your runs, newest first.", list[Result], query=runs.RunsQuery),
    ),
    Operation(
        "GET",
        "/api/runs/{id}",
        runs.show_run,
        Description("show_run", "A run, with `steps` and `forks`.", replies.ShownRun),
    ),
    Operation(
        "GET",
        "/api/runs/{id}/events",
        runs.list_events,
        Description(
            "list_events", "A run's journal so far.", list[EventView], query=runs.EventsQuery, offers_ndjson=True
        ),
    ),
    Operation(
        "GET",
        "/api/runs/{id}/files",
        files.list_files,
        Description("list_files", "The files that a run wrote, and its attachments.", list[RunFile]),
    ),
    Operation(
        "GET",
        "/api/runs/{id}/files/{path:path}",
        files.read_file,
        Description("read_file", "The bytes of one of a run's files.", bytes),
    ),
    Operation(
        "POST",
        "/api/runs/{id}/resume",
        runs.resume_run,
        Description(
            "resume_run",
            "Go on with a run of yours that failed or stopped.",
            Result,
            body=runs.Resume,
            refusals=(409, 429),
            other_success=202,
        ),
    ),
    Operation(
        "POST",
        "/api/runs/{id}/cancel",
        runs.cancel_run,
        Description("cancel_run", "End a run.", Result, refusals=(409,)),
    ),
    Operation(
        "GET",
        "/api/pending",
        runs.list_questions,
        Description("list_questions", "The open questions that are to you.", list[Question], query=runs.AgentQuery),
    ),
    Operation(
        "POST",
        "/api/pending/{token}",
        runs.answer_question,
        Description(
            "answer_question",
            "Answer. Gives the result, or only `token` and `answered` if the run is another's.",
            Result | replies.Answered,
            refusals=(409,),
            body=runs.Answer,
        ),
    ),
    Operation(
        "GET",
        "/api/conversations/{id:path}",
        runs.show_conversation,
        Description("show_conversation", "The whole trail of one of your conversations.", ConversationView),
    ),
    Operation(
        "GET",
        "/api/triggers",
        triggers.list_triggers,
        Description("list_triggers", "How each trigger is doing. For admins.", list[TriggerStatus], refusals=(403,)),
    ),
    Operation(
        "GET",
        "/api/triggers/{name}/events",
        triggers.list_events,
        Description(
            "list_trigger_events",
            "A trigger's events, newest first. For admins.",
            list[TriggerEvent],
            query=triggers.TriggerEventsQuery,
            refusals=(403,),
        ),
    ),
    Operation(
        "POST",
        "/api/events/{id}/retry",
        triggers.retry_event,
        Description("retry_event", "Try a trigger's event again. For admins.", TriggerEvent, refusals=(403, 409)),
    ),
    Operation(
        "POST",
        "/api/events/{id}/dismiss",
        triggers.dismiss_event,
        Description("dismiss_event", "Give a trigger's event up. For admins.", TriggerEvent, refusals=(403, 409)),
    ),
    *_definition_routes("agent", Agent),
    Operation(
        "GET",
        "/api/agents/{name:path}",
        definitions.show_agent,
        Description("show_agent", "One agent.", replies.Written),
    ),
    *_definition_routes("tool", ToolDefinition),
    *(Operation("POST", *route) for route in client_routes()),
    Operation("GET", "/api/openapi.json", _show_description, Description("describe", "This description.", JsonObject)),
]
