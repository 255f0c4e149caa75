"""The content of a request's files, in the forms that the providers' APIs take."""

import base64

from workbench.providers.base import ModelRequest
from workbench.records.attachments import FileBlock
from workbench.records.run_files import safe_name


def as_base64(file: FileBlock, request: ModelRequest) -> str:
    """Return the file's bytes in base64."""
    return base64.b64encode(request.files[file["sha256"]]).decode("ascii")


def as_data_url(file: FileBlock, request: ModelRequest) -> str:
    """Return a URL that holds the file's bytes."""
    return f"data:{file['mime_type']};base64,{as_base64(file, request)}"


def as_prompt_text(file: FileBlock, request: ModelRequest) -> str:
    """Return a text file's content, marked off from what the user wrote."""
    return f"<attachment>\n{request.files[file['sha256']].decode()}\n</attachment>"


def pdf_name(file: FileBlock) -> str:
    """Return a name for a PDF. OpenAI tells a file's type from its ending."""
    name = safe_name(file["name"])
    return name if name.endswith(".pdf") else f"{name}.pdf"
