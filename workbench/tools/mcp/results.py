"""Reads the result of an MCP tool, which has one form for programs and one for models."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from mcp.types import CallToolResult, ContentBlock

from workbench.values import Json, as_text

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


def read_result(result: CallToolResult) -> McpResult:
    """Return both forms of a result."""
    text = "\n".join(map(_block_text, result.content))
    value = _value(result.structured_content, text)
    if not text.strip():
        text = as_text(value)
    return McpResult(value=value, text=_without_binary(text))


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
