"""What the providers that call a server have in common: time limits, charging, and putting faults into words."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import astuple, replace
from types import ModuleType
from typing import Any

from workbench.providers.base import Meter, ModelError, ModelReply, ModelRequest, likely_tokens
from workbench.providers.endpoint import Endpoint
from workbench.records.results import Usage
from workbench.values import Json, JsonObject, clean_text, parse_json, to_json

# The SDKs limit each read, not the whole call.
_CALL_SECONDS = 1800
_CONNECT_SECONDS = 5
_MAX_TOKENS = 10**9
_MAX_QUOTED = 500
_PASSING_STATUSES = {408, 409, 429}
# The SDKs do not validate what they are sent, so junk surfaces as any of these.
NONSENSE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def read_arguments(text: str) -> Json:
    """Broken JSON stays text, which the engine refuses and reports to the model."""
    try:
        return parse_json(text) if text.strip() else {}
    except ValueError:
        return text


def sendable_arguments(arguments: Json) -> JsonObject:
    """Servers refuse a history in which a call's arguments are not an object."""
    return arguments if isinstance(arguments, dict) else {"invalid_arguments": arguments}


class StreamReader(ABC):
    """Builds one reply. The call is charged by estimate until the server reports its usage, which it may never do."""

    def __init__(self, request: ModelRequest, meter: Meter) -> None:
        self._request, self._meter = request, meter
        self._estimate = Usage(likely_tokens(request.input_bound()))
        self._heard = False
        meter.usage, meter.unreported_bytes = self._estimate, 1

    @abstractmethod
    def take(self, event: Any) -> bool:
        """Whether the event brought anything, unlike one that only keeps the connection open."""

    @abstractmethod
    def reply(self) -> ModelReply | None:
        """None if the stream ended too soon."""

    def _hear(self, text: str, shown_as: str | None = None) -> str:
        text = clean_text(text)
        self._heard = self._heard or bool(text)
        self._meter.unreported_bytes += len(text.encode())
        if shown_as:
            self._meter.delta(shown_as, text)
        return text

    def _report(self, reported: JsonObject, counts: Usage) -> None:
        """Some servers fill in zeros for what they do not count."""
        meter = self._meter
        usage = Usage(*(min(max(0, int(count)), _MAX_TOKENS) for count in astuple(counts)))
        meter.provider_usage = to_json(reported)
        if usage.total == usage.output_tokens:
            meter.usage = replace(self._estimate, output_tokens=usage.output_tokens)
            meter.unreported_bytes = max(1, meter.unreported_bytes)
        else:
            meter.usage = usage
            if usage.output_tokens or not self._heard:
                meter.unreported_bytes = 0


class StreamingProvider(ABC):
    """The two SDKs name their errors and options alike, so `sdk` can be either module."""

    sdk: ModuleType
    reader: type[StreamReader]

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    @abstractmethod
    async def _open(self, request: ModelRequest) -> Any:
        """The SDK's stream."""

    @abstractmethod
    def _read_error(self, error: Any) -> tuple[str, bool | None]:
        """The server's own words, and whether the fault will pass, where the body says more than the status."""

    def _client_options(self, key_header: str, key_prefix: str = "", withheld: tuple[str, ...] = ()) -> JsonObject:
        endpoint = self._endpoint
        # Any explicit key stops the SDK from looking for the user's real credentials.
        key = endpoint.key or "none"
        names = (*endpoint.withheld_headers, *(withheld if endpoint.own_server else ()))
        headers = {name: key_prefix + key if name.lower() == key_header else self.sdk.omit for name in names}
        timeout = self.sdk.Timeout(endpoint.silence_seconds, connect=min(endpoint.silence_seconds, _CONNECT_SECONDS))
        return {
            "api_key": key,
            "base_url": endpoint.url,
            "default_headers": headers,
            "timeout": timeout,
            "max_retries": 0,
        }

    async def complete(self, request: ModelRequest, meter: Meter) -> ModelReply:
        host, tier = self._endpoint.host, f"under [models.{request.speaker.tier}] in workbench.toml"
        limit = max(_CALL_SECONDS, self._endpoint.silence_seconds)
        try:
            async with asyncio.timeout(limit):
                return await self._read(request, meter, tier)
        except TimeoutError:
            raise ModelError(f"{host} did not finish its reply in {limit:g} seconds", passing=True) from None
        except self.sdk.APIConnectionError as error:
            cause = error.__cause__ or error
            if isinstance(error, self.sdk.APITimeoutError) and "Connect" not in type(cause).__name__:
                raise self._silence(tier) from None
            message = f"The connection to {host} failed: {self._quote(str(cause) or type(cause).__name__)}"
            raise ModelError(message, passing=True) from None
        except self.sdk.APIError as error:
            raise self._refusal(error, tier) from None
        except NONSENSE:
            message = f"{host} sent a reply that makes no sense to the provider {self._endpoint.provider!r}"
            raise ModelError(f"{message} (check `provider` and `base_url` {tier})", passing=True) from None

    async def _read(self, request: ModelRequest, meter: Meter, tier: str) -> ModelReply:
        host, reader = self._endpoint.host, None
        patience, clock = self._endpoint.silence_seconds, asyncio.get_running_loop().time
        async with await self._open(request) as stream:
            kind = stream.response.headers.get("content-type", "").partition(";")[0].strip().lower()
            if kind == "text/event-stream":
                reader = self.reader(request, meter)
            # Some proxies mislabel a stream, but a web page is not worth waiting for.
            if kind != "text/html":
                try:
                    # The SDK's own limit starts afresh with every comment and ping.
                    async with asyncio.timeout(patience) as silence:
                        async for event in stream:
                            reader = reader or self.reader(request, meter)
                            if reader.take(event) and not silence.expired():
                                silence.reschedule(clock() + patience)
                except TimeoutError:
                    raise self._silence(tier) from None
        if reader is None:
            what = self._quote(kind) or "something else"
            raise ModelError(f"{host} answered with {what}, not a model's reply (check `base_url` {tier})")
        if (reply := reader.reply()) is None:
            raise ModelError(f"The stream from {host} ended before the reply was complete", passing=True)
        explanation = reply.explanation and self._quote(reply.explanation)
        return ModelReply(to_json(reply.content), self._quote(reply.stop_reason), explanation)

    def _silence(self, tier: str) -> ModelError:
        message = f"{self._endpoint.host} was silent for {self._endpoint.silence_seconds:g} seconds"
        return ModelError(f"{message} (the `timeout` {tier})", passing=True)

    def _refusal(self, error: Any, tier: str) -> ModelError:
        # An error in mid-stream comes with status 200, or with none.
        status = getattr(error, "status_code", 200)
        words, passing = self._read_error(error)
        if passing is None:
            passing = status in _PASSING_STATUSES or status >= 500
        message = f"{self._endpoint.host} answered {'an error' if status == 200 else status}: {self._quote(words)}"
        if status in (401, 403):
            message += f" ({self._endpoint.key_advice})"
        elif status in (404, 405):
            message += f" (check `model`, `provider` and `base_url` {tier})"
        retry_after = _retry_after(error.response.headers) if status != 200 else None
        return ModelError(message, passing=passing, retry_after=retry_after)

    def _quote(self, words: object) -> str:
        """Redacted before it is cut, or the start of a key could be left."""
        return clean_text(" ".join(self._endpoint.redact(str(words)).split())[:_MAX_QUOTED])


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        return float(headers["retry-after"])
    except (KeyError, ValueError):
        return None
