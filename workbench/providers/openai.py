"""The Responses API and Chat Completions, through the official SDK: OpenAI, vLLM, Ollama, llama.cpp and the like."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from openai._streaming import ServerSentEvent
from openai.types.chat import ChatCompletionChunk

from workbench.providers import openai_request, responses_request
from workbench.providers.base import Meter, ModelError, ModelRequest
from workbench.providers.endpoint import Endpoint
from workbench.providers.faults import Fault, ServerError
from workbench.providers.openai_reply import ChunkReader
from workbench.providers.openai_workarounds import FOR_CHAT, FOR_RESPONSES, Workaround, Workarounds
from workbench.providers.responses_reply import ResponseReader
from workbench.providers.streaming import COUNT_SECONDS, MALFORMED_REPLY_ERRORS, StreamingProvider, StreamReader
from workbench.values import JsonObject, as_text, compact, parse_json

_OFFICIAL_HOSTS = (".openai.com", ".openai.azure.com")
_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")


class _ChatStream(openai.AsyncStream[ChatCompletionChunk]):
    """Notes the `[DONE]` that the SDK keeps to itself. Some servers give no other sign that a reply is whole."""

    said_done = False

    async def _iter_events(self) -> AsyncIterator[Any]:
        # Some gateways answer in one piece. A stream that is only mislabelled has no length.
        headers = self.response.headers
        is_whole = headers.get("content-type", "").startswith("application/json") and "content-length" in headers
        if is_whole and (chunk := _as_chunk(await self._body())):
            self.said_done = True
            yield ServerSentEvent(data=compact(chunk))
            return
        source: Any = super()._iter_events()
        async with aclosing(source) as events:
            async for event in events:
                self.said_done = event.data.startswith("[DONE]")
                yield event

    async def _body(self) -> bytes:
        try:
            return await self.response.aread()
        except httpx2.RequestError as error:
            raise ModelError(f"The reply broke off: {type(error).__name__}", Fault.TRANSIENT) from None


def _as_chunk(body: bytes) -> JsonObject | None:
    """Return a whole completion, or an error, as the one chunk of a stream. Returns None for anything else."""
    try:
        whole = parse_json(body.decode())
    except ValueError:
        return None
    if not (isinstance(whole, dict) and (whole.get("choices") or whole.get("error"))):
        return None
    for choice in whole.get("choices") or ():
        choice["delta"] = choice.pop("message")
        for index, call in enumerate(choice["delta"].get("tool_calls") or ()):
            call["index"] = index
    return whole


class OpenAIProvider(StreamingProvider):
    """Calls OpenAI, or one of the many servers that imitate it, through the API that each request names."""

    sdk = openai

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._official = (urlsplit(endpoint.url).hostname or "").endswith(_OFFICIAL_HOSTS)
        self._workarounds: dict[str, Workarounds] = {}
        """What each model has turned out to need, by the origin of its replies."""
        self._client = openai.AsyncOpenAI(**self._client_options("authorization", "Bearer ", _ACCOUNT_HEADERS))
        # These load more of the SDK, which must not count against an agent's timeout.
        self._completions: Any = self._client.chat.completions.with_raw_response
        self._responses: Any = self._client.responses

    async def count_tokens(self, request: ModelRequest) -> int | None:
        """Ask the server to count the input. Returns None if it is slow or cannot, as with Chat Completions."""
        if request.config.api != "responses":
            return None
        body = responses_request.prompt(request, official=self._official)
        try:
            async with asyncio.timeout(min(COUNT_SECONDS, self._endpoint.silence_seconds)):
                counted = int((await self._responses.input_tokens.count(**body)).input_tokens)
        except (openai.OpenAIError, TimeoutError, *MALFORMED_REPLY_ERRORS):
            return None
        return counted if counted > 0 else None

    async def close(self) -> None:
        """Close the SDK's connections."""
        await self._client.close()

    async def _open(self, request: ModelRequest) -> Any:
        """Start the stream. If a known change gets the request past the server's refusal, make that and try again."""
        if request.config.api == "responses":
            parameters, known, start = responses_request.parameters, FOR_RESPONSES, self._start_response
        else:
            parameters, known, start = openai_request.parameters, FOR_CHAT, self._start_chat
        workarounds = self._workarounds.setdefault(request.origin, Workarounds(known))
        body = workarounds.prepare(parameters(request, official=self._official))
        tried: list[Workaround] = []
        while True:
            try:
                stream = await start(body)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                workaround = workarounds.find(error.message, body, tried)
                if workaround is None:
                    raise
                tried.append(workaround)
                body = workaround.apply(body)
            else:
                workarounds.remember(tried)
                return stream

    async def _start_response(self, body: JsonObject) -> Any:
        return await self._responses.create(**body, stream=True)

    async def _start_chat(self, body: JsonObject) -> Any:
        return (await self._completions.create(**body, stream=True)).parse(to=_ChatStream)

    def _reader(self, request: ModelRequest, meter: Meter, stream: Any) -> StreamReader:
        if request.config.api == "responses":
            return ResponseReader(request, meter, stream.response)
        return ChunkReader(request, meter, lambda: stream.said_done)

    def _read_error(self, error: Any, status: int) -> ServerError:
        body = error.body
        if isinstance(body, list) and body and isinstance(body[0], dict):
            body = body[0].get("error")  # Gemini wraps its error in a list.
        words = str((body.get("message") if isinstance(body, dict) else body) or error.message)
        # OpenRouter says only that its provider failed, and gives that provider's own words apart.
        if isinstance(body, dict) and isinstance(body.get("metadata"), dict) and body["metadata"].get("raw"):
            words += f": {as_text(body['metadata']['raw'])}"
        if status == 400 and "v1/responses" in words:
            words += ' (set api = "responses" on the tier, and start a new run)'
        code = str(error.code)
        if status == 200 and len(code) == 3 and code.isdecimal():
            status = int(code)  # Gateways give the status of an error in mid-stream as its code.
        return ServerError(status, words, error.type, code)
