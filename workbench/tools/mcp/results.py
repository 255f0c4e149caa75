"""Reads the result of an MCP tool, which has one form for programs and one for models."""

import base64
import json
import re
from contextlib import suppress
from typing import NamedTuple

from mcp.types import BlobResourceContents, CallToolResult, ContentBlock

from workbench.records.attachments import MAX_BYTES, MAX_COUNT, Attachment
from workbench.values import Json, as_text

_FILE_NAMES = {
    "image/png": "image-{}.png",
    "image/jpeg": "image-{}.jpg",
    "image/jpg": "image-{}.jpg",
    "image/gif": "image-{}.gif",
    "image/webp": "image-{}.webp",
    "image/bmp": "image-{}.bmp",
    "image/tiff": "image-{}.tiff",
    "application/pdf": "document-{}.pdf",
}
_BINARY_NOTE = "[binary content was left out]"
# Servers also put binary content into text: as a data URL, or bare, where it is known by the first bytes of a PNG,
# JPEG, GIF, RIFF (WebP, WAV), PDF or ZIP file.
_ENCODED_FILE = re.compile(
    r"data:[\w.+-]+/[\w.+-]+(;[\w=.-]+)*;base64,[A-Za-z0-9+/]+=*"
    r"|(?<![A-Za-z0-9+/])(iVBORw0KGg|/9j/|R0lGOD|UklGR|JVBERi0|UEsDB)[A-Za-z0-9+/]{40,}=*"
)
# The protocol's own forms of binary content, written as JSON. Both come with a `mimeType` or a `uri`.
_ENCODED_FIELD = re.compile(r'("(?:data|blob)"\s*:\s*")[A-Za-z0-9+/]{40,}=*"')
_MEDIA_KEY = re.compile(r'"(mime_?type|blob)"\s*:', re.IGNORECASE)


class McpResult(NamedTuple):
    """What a tool gave."""

    value: Json
    """What a node gets: the structured content if there is any, and otherwise the text."""
    text: str
    """What a model gets: the content if there is any, and otherwise the value. It holds nothing binary."""
    files: list[Attachment]
    """The images and PDFs among the content, which a model gets too."""


def read_result(result: CallToolResult) -> McpResult:
    """Return both forms of a result."""
    value = _value(result.structured_content, "\n".join(map(_block_text, result.content)))
    files: list[Attachment] = []
    parts = []
    for block in result.content:
        file = None if result.is_error or len(files) == MAX_COUNT else _file_in(block, len(files) + 1)
        if file:
            files.append(file)
            parts.append(f"[{file.name} is attached]")
        else:
            parts.append(_block_text(block))
    text = "\n".join(parts)
    if not text.strip():
        text = as_text(value)
    return McpResult(value=value, text=_without_binary(text), files=files)


def _file_in(block: ContentBlock, number: int) -> Attachment | None:
    """Return the image or PDF that a block holds, unless it is too large or is not base64."""
    if block.type == "image":
        mime_type, encoded = block.mime_type, block.data
    elif block.type == "resource" and isinstance(block.resource, BlobResourceContents):
        mime_type, encoded = block.resource.mime_type or "", block.resource.blob
    else:
        return None
    if mime_type not in _FILE_NAMES:
        return None
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return None
    return Attachment(_FILE_NAMES[mime_type].format(number), data) if len(data) <= MAX_BYTES else None


def _value(structured: Json, text: str) -> Json:
    if structured is None:
        return text
    if isinstance(structured, dict) and structured.keys() == {"result"}:
        # Servers wrap a result that is not an object in this way, but leave it bare in the text.
        with suppress(ValueError):
            if json.loads(text) == structured:
                return structured
        return structured["result"]
    return structured


def _block_text(block: ContentBlock) -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"[{block.name}: {block.uri}]"
    if block.type == "resource":
        return getattr(block.resource, "text", f"[{block.resource.uri} is not text, and was left out]")
    return f"[{block.mime_type} content was left out]"


def _without_binary(text: str) -> str:
    if _MEDIA_KEY.search(text):
        text = _ENCODED_FIELD.sub(rf'\1{_BINARY_NOTE}"', text)
    return _ENCODED_FILE.sub(_BINARY_NOTE, text)
