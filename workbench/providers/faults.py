"""The ways in which a try of a model call fails, and how to tell them apart from what a server says."""

import math
import re
import time
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple


class Fault(Enum):
    """Why a try failed. It decides whether the call waits, tries again or fails, and how far the failure reaches."""

    RATE_LIMIT = auto()
    """The provider wants fewer calls. They slow down, and wait for as long as the tier's patience lasts."""
    OVERLOAD = auto()
    """The provider is too busy. Calls wait for as long as the tier's patience lasts."""
    OVERLOAD_IN_REPLY = auto()
    """The provider broke a reply off for being too busy. Such tries are paid for, so they are limited in number."""
    TRANSIENT = auto()
    """A server error, a broken stream or silence, which another try may not meet."""
    NO_CONNECTION = auto()
    """The server could not be reached."""
    NO_ACCESS = auto()
    """A bad key, no credit or a spend limit, which no wait will mend."""
    CONTEXT_OVERFLOW = auto()
    """The prompt is too long for the model."""
    SCHEMA_BROKEN = auto()
    """The reply broke the schema that the provider was enforcing."""
    REFUSED = auto()
    """The provider will not take something in the messages: text that its filter flags, or a file."""
    REJECTED = auto()
    """The same request would fail again, though others may succeed."""

    @property
    def is_waited_out(self) -> bool:
        """Whether the provider is only turning calls away for now."""
        return self in (Fault.RATE_LIMIT, Fault.OVERLOAD)

    @property
    def is_of_whole_provider(self) -> bool:
        """Whether any other call would fail too, if this is how a call's last try ended."""
        return self in (Fault.NO_ACCESS, Fault.NO_CONNECTION, Fault.OVERLOAD_IN_REPLY)


class ServerError(NamedTuple):
    """An error as a server reported it."""

    status: int
    """The HTTP status. An error in mid-stream has 200."""
    words: str
    type: str | None = None
    code: str | None = None


# Codes and types are stable, but several errors have none, and can be known only by their wording.
_NO_ACCESS_CODES = re.compile(
    r"spend_limit|billing|insufficient_quota|credit_balance|organization_on_hold|invalid_api_key|authentication_error"
)
_NO_ACCESS_WORDS = re.compile(
    r"credit balance is too low|reached your specified (workspace )?API usage limits|API key not valid", re.IGNORECASE
)
_OVERFLOW_CODES = re.compile(r"context_length_exceeded|exceed_context_size|request_too_large")
_OVERFLOW_WORDS = re.compile(
    r"(prompt|input) is too long|maximum (context|prompt|model) length"
    r"|(exceeds?|is longer than) .{0,40}context (window|size|length|limit)|input token count .{0,40}exceeds"
    r"|context length of only",
    re.IGNORECASE,
)
# A prompt that is over a whole minute's tokens comes back as a rate limit, but only a shorter one can ever pass.
_OVER_THE_RATE_WORDS = re.compile(r"request too large for", re.IGNORECASE)
_REFUSED_CODES = re.compile(r"content_filter|content_policy|invalid_prompt|invalid_image")
_REFUSED_WORDS = re.compile(
    r"was flagged|content (management|filtering) policy|not a multimodal"
    r"|(could not process|not support|unsupported|invalid) (image|pdf)"
    r"|\b(image|pdf).{0,30}(not supported|only supported|not valid)",
    re.IGNORECASE,
)
_TRANSIENT_TYPES = ("api_error", "timeout_error", "server_error")


def fault_of(error: ServerError, headers: Mapping[str, str]) -> Fault:
    """Classify a server's error. Its `x-should-retry` header overrules what the status suggests."""
    fault = _usual_fault(error)
    advice = headers.get("x-should-retry")
    if advice == "true" and fault is Fault.REJECTED:
        return Fault.TRANSIENT
    if advice == "false" and fault is Fault.TRANSIENT:
        return Fault.REJECTED
    if advice == "false" and fault.is_waited_out:
        return Fault.NO_ACCESS
    return fault


def _usual_fault(error: ServerError) -> Fault:
    status = error.status
    names = f"{error.type} {error.code}"
    # These two are about one request alone, though they may have the status of a fault that concerns every call.
    if _OVER_THE_RATE_WORDS.search(error.words):
        return Fault.CONTEXT_OVERFLOW
    if _REFUSED_CODES.search(names) or _REFUSED_WORDS.search(error.words):
        return Fault.REFUSED
    if status in (401, 402, 403) or _NO_ACCESS_CODES.search(names) or _NO_ACCESS_WORDS.search(error.words):
        return Fault.NO_ACCESS
    if status == 429 or "rate_limit" in names:
        return Fault.RATE_LIMIT
    if status in (503, 529) or "overloaded" in names:
        return Fault.OVERLOAD
    if status == 413 or _OVERFLOW_CODES.search(names) or _OVERFLOW_WORDS.search(error.words):
        return Fault.CONTEXT_OVERFLOW
    if error.code == "json_validate_failed":
        return Fault.SCHEMA_BROKEN
    if error.code == "tool_use_failed":  # The model garbled a call, and Groq blames the request.
        return Fault.TRANSIENT
    if status in (408, 409) or status >= 500 or error.type in _TRANSIENT_TYPES:
        return Fault.TRANSIENT
    if status == 200 and error.type not in ("invalid_request_error", "permission_error", "not_found_error"):
        return Fault.TRANSIENT
    return Fault.REJECTED


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds for which the headers ask a client to wait, if they do."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers[name]) * unit
        except (KeyError, ValueError):
            continue
        if 0 <= seconds < math.inf:
            return seconds
    from email.utils import mktime_tz, parsedate_tz  # slow to load, and seldom needed

    if date := parsedate_tz(headers.get("retry-after")):
        return max(0, mktime_tz(date) - time.time())
    return None
