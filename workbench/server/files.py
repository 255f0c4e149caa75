"""The routes for a run's files, and the attachments of a new run."""

import base64
from urllib.parse import quote

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from workbench.definitions.fields import Model
from workbench.records.attachments import Attachment
from workbench.records.run_files import safe_name
from workbench.server.callers import Caller
from workbench.server.wire import invalid, reply


class SentFile(Model):
    """A file to attach to a run."""

    name: str
    data: str = Field(description="The file's bytes, in base64.")


def decoded(files: list[SentFile]) -> list[Attachment]:
    """Return the files that a request carries. Raises HttpError."""
    attachments = []
    for file in files:
        try:
            # The `base64` command breaks its output into lines.
            data = base64.b64decode("".join(file.data.split()), validate=True)
        except ValueError:
            raise invalid("request", [("attachments", f"The data of {file.name[:200]!r} is not base64.")]) from None
        attachments.append(Attachment(file.name, data))
    return attachments


async def list_files(caller: Caller, request: Request) -> Response:
    """List a run's files, without their places on this machine."""
    run_id = await caller.find_run(request.path_params["id"])
    return reply([file | {"location": None} for file in await caller.client.files(run_id)])


async def read_file(caller: Caller, request: Request) -> Response:
    """Give one file's bytes as a download, so that no browser runs what a sender or a model wrote."""
    run_id = await caller.find_run(request.path_params["id"])
    path = request.path_params["path"]
    [data] = await caller.client.read_files(run_id, [path])
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(safe_name(path), safe='')}",
        "x-content-type-options": "nosniff",
    }
    return Response(data, headers=headers, media_type="application/octet-stream")
