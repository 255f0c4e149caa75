"""Chat Completions, through the official SDK: OpenAI, vLLM, Ollama, llama.cpp and the like."""

from collections import defaultdict
from typing import Any
from urllib.parse import urlsplit

import openai

from workbench.providers.base import ModelRequest
from workbench.providers.endpoint import Endpoint
from workbench.providers.openai_reply import ChunkReader
from workbench.providers.openai_request import parameters
from workbench.providers.streaming import StreamingProvider
from workbench.values import JsonObject

_OFFICIAL_HOSTS = (".openai.com", ".openai.azure.com")
_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")
# Parameters that a call can do without, each with the words by which a server's refusal points to it.
_NEGOTIABLE = {
    "max_tokens": ("max_completion_tokens",),
    "stream_options": ("stream_options",),
    "response_format": ("response_format", "json_schema"),
    "reasoning_effort": ("reasoning", "think"),
}


class OpenAIProvider(StreamingProvider):
    sdk = openai
    reader = ChunkReader

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._official = (urlsplit(endpoint.url).hostname or "").endswith(_OFFICIAL_HOSTS)
        self._refused: defaultdict[str, set[str]] = defaultdict(set)
        self._client = openai.AsyncOpenAI(**self._client_options("authorization", "Bearer ", _ACCOUNT_HEADERS))
        # This loads more of the SDK, which must not happen on an agent's clock.
        self._completions: Any = self._client.chat.completions

    async def count_tokens(self, request: ModelRequest) -> int | None:
        """Chat Completions has no way to count."""
        return None

    async def close(self) -> None:
        await self._client.close()

    async def _open(self, request: ModelRequest) -> Any:
        """Servers differ in what they take. What one refuses for a model is left out from then on."""
        body, remembered = parameters(request, official=self._official), self._refused[request.speaker.model]
        # An effort that the user asked for is never dropped in silence.
        negotiable = body.keys() & _NEGOTIABLE.keys() - ({"reasoning_effort"} if request.speaker.effort else set())
        refused = remembered & negotiable
        while True:
            try:
                stream = await self._completions.create(**_without(body, refused), stream=True)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                named = {key for key in negotiable - refused if any(w in error.message for w in _NEGOTIABLE[key])}
                if not named:
                    raise
                refused |= named
            else:
                # One agent's schema says nothing about another's.
                remembered |= refused - {"response_format"}
                return stream

    def _read_error(self, error: Any) -> tuple[str, bool | None]:
        words = (error.body.get("message") if isinstance(error.body, dict) else error.body) or error.message
        if error.code == "insufficient_quota":
            return words, False
        if isinstance(error, openai.APIStatusError):
            return words, None
        return words, error.type != "invalid_request_error" and error.code != "400"


def _without(body: JsonObject, refused: set[str]) -> JsonObject:
    """The output limit is never left out: it goes under its other name."""
    kept = {key: value for key, value in body.items() if key not in refused}
    return kept | ({"max_completion_tokens": body["max_tokens"]} if "max_tokens" in refused else {})
