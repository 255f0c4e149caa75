"""What the providers that call a server have in common: time limits, charging, and putting faults into words."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import replace
from types import ModuleType
from typing import Any

from workbench.providers.base import Meter, ModelError, ModelReply, ModelRequest, likely_tokens
from workbench.providers.endpoint import Endpoint
from workbench.providers.faults import Fault, ServerError, fault_of, retry_after
from workbench.providers.lost_input import lost_input_warning
from workbench.providers.reasoning_tags import TagSplitter, with_reasoning_apart
from workbench.providers.tool_calls import mend_calls
from workbench.proxies import http_client
from workbench.records.enums import TextKind
from workbench.records.messages import Block, StopReason, tool_calls_of
from workbench.records.results import Usage
from workbench.values import JsonObject, clean_text, to_json

# The SDKs limit each read, not the whole call.
_CALL_SECONDS = 1800
_CONNECT_SECONDS = 5
COUNT_SECONDS = 10
_MAX_TOKENS = 10**9
_MAX_QUOTED = 500
_NEAR_THE_LIMIT = 0.9
# The SDKs do not validate what they are sent, so junk surfaces as any of these.
MALFORMED_REPLY_ERRORS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class StreamReader(ABC):
    """Builds one reply. The call is charged by estimate until the server reports its usage, which it may never do."""

    def __init__(self, request: ModelRequest, meter: Meter) -> None:
        self._request = request
        self._meter = meter
        self._estimate = Usage(input_tokens=request.likely_input())
        self._has_output = False
        self._tags = TagSplitter(request, meter.delta)
        meter.usage = self._estimate
        meter.unreported_bytes = 1  # Even an empty reply is charged by estimate until a count comes.

    @abstractmethod
    def take(self, event: Any) -> bool:
        """Take in one event. Returns whether it brought anything, unlike one that only keeps the connection open."""

    @abstractmethod
    def _as_sent(self) -> ModelReply | None:
        """Return the whole reply as the server sent it, or None if the stream ended too soon."""

    def reply(self) -> ModelReply | None:
        """Return the whole reply in a form that can be stored and sent back, or None if the stream ended too soon."""
        self._tags.end()
        if (reply := self._as_sent()) is None:
            return None
        content = with_reasoning_apart(self._request, to_json(reply.content))
        mend_calls(self._request, content)
        return reply._replace(content=content, warning=lost_input_warning(self._request, self._meter.usage))

    def _why_cut_off(self) -> StopReason:
        """Tell a full window from a reached limit, for APIs that report both alike. The first stops a reply short."""
        usage = self._meter.usage
        if usage is None or self._meter.unreported_bytes:
            return StopReason.MAX_TOKENS
        stopped_short = usage.output_tokens < self._request.max_tokens * _NEAR_THE_LIMIT
        return StopReason.CONTEXT_FULL if stopped_short else StopReason.MAX_TOKENS

    def _why_ended(self, content: list[Block]) -> StopReason:
        return StopReason.TOOL_USE if tool_calls_of(content) else StopReason.END_TURN

    def _why_ended_unsaid(self, content: list[Block]) -> StopReason:
        """Work out why a reply stopped, where the server closed it properly but gave no reason."""
        usage = self._meter.usage
        written = (usage.output_tokens if usage else 0) or likely_tokens(self._meter.unreported_bytes)
        return StopReason.MAX_TOKENS if written >= self._request.max_tokens else self._why_ended(content)

    def _receive(self, text: str, shown_as: TextKind | None = None) -> str:
        """Count a piece of output, stream it if it is to be shown, and return it as valid Unicode."""
        text = clean_text(text)
        if text:
            self._has_output = True
            self._meter.output_began = True
        self._meter.unreported_bytes += len(text.encode())
        if shown_as == "text":
            self._tags.feed(text)
        elif shown_as:
            self._meter.delta(shown_as, text)
        return text

    def _record_usage(self, reported: JsonObject, counts: Usage) -> None:
        """Put the server's counts in place of the estimate. Some servers fill in zeros for what they do not count."""
        meter = self._meter
        usage = Usage(
            input_tokens=_plausible(counts.input_tokens),
            output_tokens=_plausible(counts.output_tokens),
            cache_read_tokens=_plausible(counts.cache_read_tokens),
            cache_write_tokens=_plausible(counts.cache_write_tokens),
        )
        meter.provider_usage = to_json(reported)
        input_was_counted = usage.total > usage.output_tokens
        if input_was_counted:
            meter.usage = usage
            if usage.output_tokens or not self._has_output:
                meter.unreported_bytes = 0
        else:
            meter.usage = replace(self._estimate, output_tokens=usage.output_tokens)
            meter.unreported_bytes = max(1, meter.unreported_bytes)


def _plausible(count: int) -> int:
    """Bring a count that a server sent, which may be anything, within bounds."""
    return min(max(0, int(count)), _MAX_TOKENS)


class StreamingProvider(ABC):
    """A provider that streams each reply from a server, through an SDK.

    The two SDKs name their errors and options alike, so `sdk` can be either module.
    """

    sdk: ModuleType
    pings_while_working = False
    """Once a reply has begun, the server may send nothing but pings for a long time, and be well."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    @abstractmethod
    async def _open(self, request: ModelRequest) -> Any:
        """Send the request, and return the SDK's stream."""

    @abstractmethod
    def _reader(self, request: ModelRequest, meter: Meter, stream: Any) -> StreamReader:
        """Return a reader for the stream that `_open` gave."""

    @abstractmethod
    def _read_error(self, error: Any, status: int) -> ServerError:
        """Return what the server said in one of the SDK's errors."""

    def _client_options(self, key_header: str, key_prefix: str = "", withheld: tuple[str, ...] = ()) -> JsonObject:
        """Return the arguments of the SDK's client. The `withheld` headers go only to the vendor."""
        endpoint = self._endpoint
        # Any explicit key stops the SDK from looking for the user's real credentials.
        key = endpoint.key or "none"
        names = endpoint.withheld_headers
        if endpoint.own_server:
            names += withheld
        headers = dict.fromkeys(names, self.sdk.omit)
        for name in names:
            if name.lower() == key_header:
                headers[name] = key_prefix + key
        timeout = self.sdk.Timeout(endpoint.silence_seconds, connect=min(endpoint.silence_seconds, _CONNECT_SECONDS))
        return {
            "api_key": key,
            "base_url": endpoint.url,
            "default_headers": headers,
            "timeout": timeout,
            "max_retries": 0,
            "http_client": http_client(endpoint.url, self.sdk.DefaultAsyncHttpxClient),
        }

    async def complete(self, request: ModelRequest, meter: Meter) -> ModelReply:
        """Make one attempt, and turn whatever goes wrong into a ModelError that says what to check."""
        host = self._endpoint.host
        where = f"under [models.{request.config.tier}] in workbench.toml"
        limit = max(_CALL_SECONDS, self._endpoint.silence_seconds)
        try:
            async with asyncio.timeout(limit):
                return await self._read(request, meter, where)
        except TimeoutError:
            raise ModelError(f"{host} did not finish its reply in {limit:g} seconds", Fault.TRANSIENT) from None
        except self.sdk.APIConnectionError as error:
            cause = error.__cause__ or error
            if isinstance(error, self.sdk.APITimeoutError) and "Connect" not in type(cause).__name__:
                raise self._silence_error(where) from None
            message = f"The connection to {host} failed: {self._quote(str(cause) or type(cause).__name__)}"
            reply_began = meter.usage is not None
            raise ModelError(message, Fault.TRANSIENT if reply_began else Fault.NO_CONNECTION) from None
        except self.sdk.APIError as error:
            raise self._api_error(error, where) from None
        except MALFORMED_REPLY_ERRORS:
            message = f"{host} sent a reply that makes no sense to the provider {self._endpoint.provider!r}"
            raise ModelError(f"{message} (check `provider` and `base_url` {where})", Fault.TRANSIENT) from None

    async def _read(self, request: ModelRequest, meter: Meter, where: str) -> ModelReply:
        host = self._endpoint.host
        patience = self._endpoint.silence_seconds
        clock = asyncio.get_running_loop().time
        reader = None
        async with await self._open(request) as stream:
            content_type = stream.response.headers.get("content-type", "").partition(";")[0].strip().lower()
            if content_type == "text/event-stream":
                reader = self._reader(request, meter, stream)
            # Some proxies mislabel a stream, but a web page is not worth waiting for.
            if content_type != "text/html":
                try:
                    # The SDK's own limit starts afresh with every comment and ping.
                    async with asyncio.timeout(patience) as silence:
                        async for event in stream:
                            reader = reader or self._reader(request, meter, stream)
                            if reader.take(event) and not silence.expired():
                                silence.reschedule(None if self.pings_while_working else clock() + patience)
                except TimeoutError:
                    raise self._silence_error(where) from None
        if reader is None:
            what = self._quote(content_type) or "something else"
            raise ModelError(f"{host} answered with {what}, not a model's reply (check `base_url` {where})")
        if (reply := reader.reply()) is None:
            raise ModelError(f"The stream from {host} ended before the reply was complete", Fault.TRANSIENT)
        explanation = self._quote(reply.explanation) if reply.explanation else None
        return reply._replace(stop_reason=self._quote(reply.stop_reason), explanation=explanation)

    def _silence_error(self, where: str) -> ModelError:
        message = f"{self._endpoint.host} was silent for {self._endpoint.silence_seconds:g} seconds"
        return ModelError(f"{message} (the `timeout` {where})", Fault.TRANSIENT)

    def _api_error(self, error: Any, where: str) -> ModelError:
        # An error in mid-stream comes with status 200, or with none.
        status = getattr(error, "status_code", 200)
        reported = self._read_error(error, status)
        message = f"{self._endpoint.host} answered {'an error' if status == 200 else status}"
        message += f": {self._quote(reported.words)}"
        if status in (401, 403):
            message += f" ({self._endpoint.key_advice})"
        elif status in (404, 405):
            message += f" (check `model`, `provider` and `base_url` {where})"
        headers = {} if status == 200 else error.response.headers
        return ModelError(message, fault_of(reported, headers), retry_after=retry_after(headers))

    def _quote(self, words: object) -> str:
        """Make a server's words fit to show. They are redacted before they are cut, or part of a key could be left."""
        return clean_text(" ".join(self._endpoint.redact(str(words)).split())[:_MAX_QUOTED])
