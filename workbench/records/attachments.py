"""Files that travel with a run: what callers give, what the journal says of each, and their limits.

The journal never holds a file's bytes. It names them by their SHA-256, under which the store keeps them once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NotRequired

# Before Python 3.12, pydantic can describe and validate only this TypedDict.
from typing_extensions import TypedDict

from workbench.errors import WorkbenchError

MB = 1024 * 1024
MAX_BYTES = 25 * MB
MAX_TOTAL_BYTES = 50 * MB
MAX_COUNT = 100


@dataclass(frozen=True)
class Attachment:
    """A file's name and bytes. Give it to a run with `attach`, or return it from a tool."""

    name: str
    """Only a label. It is never used as a path, and does not decide what kind of file this is."""
    data: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not isinstance(self.data, bytes):
            raise TypeError("An Attachment takes a name as text and its data as bytes: Attachment('a.txt', b'hello')")

    @classmethod
    def __get_pydantic_json_schema__(cls, _schema: object, _handler: object) -> dict[str, object]:
        """Describe a tool's result of this type as what takes its place in the output: an `AttachmentInfo`."""
        types = {"name": "string", "mime_type": "string", "bytes": "integer", "sha256": "string"}
        properties = {key: {"type": type} for key, type in types.items()}
        return {"type": "object", "properties": properties, "required": list(types)}


class AttachmentInfo(TypedDict):
    """An attachment as templates and outputs have it."""

    name: str
    mime_type: str
    bytes: int
    sha256: str


class FileBlock(AttachmentInfo):
    """An image, a PDF or a text file in a message. Its bytes are fetched only for the call itself.

    They are the attachment's own, or those of a copy that was made to suit models, such as a smaller image.
    """

    type: Literal["image", "document", "text_file"]
    pixels: NotRequired[int]
    pages: NotRequired[int]


class StoredAttachment(AttachmentInfo):
    """An attachment as the journal has it. What a model gets is settled once, so that every call gets the same."""

    block: NotRequired[FileBlock]
    """What a model is sent. A file without one is only named."""
    caveat: NotRequired[str]
    """Why a model is not sent the file, or not all of it."""


def info_of(attachment: AttachmentInfo) -> AttachmentInfo:
    """Return the four fields that users see."""
    return {
        "name": attachment["name"],
        "mime_type": attachment["mime_type"],
        "bytes": attachment["bytes"],
        "sha256": attachment["sha256"],
    }


def hashes_of(attachments: Sequence[StoredAttachment]) -> set[str]:
    """Return the hashes under which the store keeps these attachments, and the copies that models are sent."""
    originals = {attachment["sha256"] for attachment in attachments}
    return originals | {attachment["block"]["sha256"] for attachment in attachments if "block" in attachment}


def require_size(name: str, size: int) -> None:
    """Refuse a file that is too large to attach."""
    if size > MAX_BYTES:
        raise WorkbenchError(
            f"{name[-200:]!r} is over the limit of {MAX_BYTES // MB} MB for an attachment. "
            "Attach a part of it, or put it in a folder for a tool to read."
        )


def require_totals(sizes: Sequence[int]) -> None:
    """Refuse files of these sizes if they are too many, or too large together, for one run or one tool result."""
    if len(sizes) > MAX_COUNT:
        raise WorkbenchError(f"There are {len(sizes):,} attachments, and the limit is {MAX_COUNT}. Give fewer.")
    if sum(sizes) > MAX_TOTAL_BYTES:
        raise WorkbenchError(
            f"The attachments are over the limit of {MAX_TOTAL_BYTES // MB} MB for all together. Give fewer."
        )
