"""The routes of triggers: webhooks, which are let in by their signatures, and what admins may see and do."""

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from workbench.errors import NotFound, WorkbenchError
from workbench.records.triggers import BadSignature, Challenge, EventState
from workbench.server.callers import Caller, Service
from workbench.server.wire import HttpError, checked, read_body, reply

TRIGGERS = "see the triggers and their events"


class Receipt(BaseModel):
    """Says what became of a delivery. A reply has only the keys that apply."""

    run_id: str | None = Field(default=None, description="The event's run. Null if none could be made of it.")
    waiting: bool = Field(default=False, description="The run will start, under this id, when its turn comes.")
    ignored: bool = Field(default=False, description="The event needs no run.")
    error: str = Field(default="", description="The event is kept, but has failed.")
    challenge: str = Field(default="", description="The answer to Slack's `url_verification`.")


class TriggerEventsQuery(BaseModel):
    """Chooses which of a trigger's events to list."""

    state: EventState | None = None
    limit: int = Field(default=50, ge=1, le=1_000_000)


async def receive(service: Service, request: Request) -> Response:
    """Take a delivery to a webhook."""
    body = await read_body(request)
    try:
        event = await service.client.deliver(request.path_params["name"], dict(request.headers), body)
    except BadSignature as error:
        return reply({"error": str(error)}, 401)
    except NotFound:
        raise
    except WorkbenchError:  # The caller is not known yet, so the cause is not for them to read.
        raise HttpError(503, "This webhook cannot work at present. `workbench triggers` there says why.") from None

    if isinstance(event, Challenge):
        return _receipt(Receipt(challenge=event.text), 200)
    match event["state"]:
        case "started":
            return _receipt(Receipt(run_id=event["id"]), 202)
        case "waiting":
            return _receipt(Receipt(run_id=event["id"], waiting=True), 202)
        case "ignored":
            return _receipt(Receipt(ignored=True), 200)
        case "failed":
            message = f"Event {event['id']} is kept, but cannot be run. `workbench triggers` there says why."
            return _receipt(Receipt(run_id=None, error=message), 202)


async def list_triggers(caller: Caller, _request: Request) -> Response:
    """Reply with how each trigger is doing."""
    caller.require_admin(TRIGGERS)
    return reply(await caller.client.triggers())


async def list_events(caller: Caller, request: Request) -> Response:
    """Reply with a trigger's latest events."""
    caller.require_admin(TRIGGERS)
    query = checked(TriggerEventsQuery, dict(request.query_params))
    return reply(await caller.client.trigger_events(request.path_params["name"], state=query.state, limit=query.limit))


async def retry_event(caller: Caller, request: Request) -> Response:
    """Try an event again."""
    caller.require_admin(TRIGGERS)
    return reply(await caller.client.retry_event(request.path_params["id"]))


async def dismiss_event(caller: Caller, request: Request) -> Response:
    """Give an event up."""
    caller.require_admin(TRIGGERS)
    return reply(await caller.client.dismiss_event(request.path_params["id"]))


def _receipt(receipt: Receipt, status: int) -> Response:
    return reply(receipt.model_dump(exclude_unset=True), status)
