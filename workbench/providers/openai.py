"""Chat Completions, through the official SDK: OpenAI, vLLM, Ollama, llama.cpp and the like."""

from collections import defaultdict
from typing import Any
from urllib.parse import urlsplit

import openai

from workbench.providers.base import ModelRequest
from workbench.providers.endpoint import Endpoint
from workbench.providers.faults import ServerError
from workbench.providers.openai_reply import ChunkReader
from workbench.providers.openai_request import parameters
from workbench.providers.streaming import StreamingProvider
from workbench.values import JsonObject

_OFFICIAL_HOSTS = (".openai.com", ".openai.azure.com")
_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")
# Parameters that a call can do without, each with the words by which a server's refusal points to it.
_DROPPABLE = {
    "max_tokens": ("max_completion_tokens",),
    "stream_options": ("stream_options",),
    "response_format": ("response_format", "json_schema"),
    "reasoning_effort": ("reasoning", "think"),
}


class OpenAIProvider(StreamingProvider):
    """Calls OpenAI's API, or one of the many servers that imitate it."""

    sdk = openai
    reader = ChunkReader

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._official = (urlsplit(endpoint.url).hostname or "").endswith(_OFFICIAL_HOSTS)
        self._refused: defaultdict[str, set[str]] = defaultdict(set)
        """The parameters that the server has refused, by model."""
        self._client = openai.AsyncOpenAI(**self._client_options("authorization", "Bearer ", _ACCOUNT_HEADERS))
        # This loads more of the SDK, which must not count against an agent's timeout.
        self._completions: Any = self._client.chat.completions

    async def count_tokens(self, request: ModelRequest) -> int | None:
        """Return None, as Chat Completions has no way to count."""
        return None

    async def close(self) -> None:
        """Close the SDK's connections."""
        await self._client.close()

    async def _open(self, request: ModelRequest) -> Any:
        """Start the stream. Servers differ in what they take, so what one refuses is left out from then on."""
        body = parameters(request, official=self._official)
        droppable = body.keys() & _DROPPABLE.keys()
        if request.config.effort:
            # An effort that the user asked for is never dropped in silence.
            droppable.discard("reasoning_effort")
        remembered = self._refused[request.config.model]
        refused = remembered & droppable
        while True:
            try:
                stream = await self._completions.create(**_without(body, refused), stream=True)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                named = {key for key in droppable - refused if any(word in error.message for word in _DROPPABLE[key])}
                if not named:
                    raise
                refused |= named
            else:
                # One agent's schema says nothing about another's.
                remembered |= refused - {"response_format"}
                return stream

    def _read_error(self, error: Any, status: int) -> ServerError:
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        code = str(error.code)
        if status == 200 and len(code) == 3 and code.isdecimal():
            status = int(code)  # Gateways give the status of an error in mid-stream as its code.
        return ServerError(status, str(said or error.message), error.type, code)


def _without(body: JsonObject, refused: set[str]) -> JsonObject:
    """Leave out the refused parameters. The output limit is never left out: it goes under its other name."""
    kept = {key: value for key, value in body.items() if key not in refused}
    if "max_tokens" in refused:
        kept["max_completion_tokens"] = body["max_tokens"]
    return kept
