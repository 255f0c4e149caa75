"""One client for each endpoint, shared by all the runs of a process."""

import asyncio
from collections.abc import Mapping
from typing import TypeAlias

from workbench.providers.base import Provider
from workbench.providers.endpoint import Endpoint

TierProviders: TypeAlias = Mapping[str, Provider]
"""The provider that answers for each model tier of a run."""


class Providers:
    """Keeps a provider open for each endpoint that has been asked for."""

    def __init__(self) -> None:
        self._open: dict[Endpoint, Provider] = {}
        self._loading = asyncio.Lock()

    async def get(self, endpoint: Endpoint) -> Provider:
        """Return the endpoint's provider. The first call loads its SDK on a thread, as that is slow."""
        async with self._loading:
            if endpoint not in self._open:
                self._open[endpoint] = await asyncio.to_thread(_connect, endpoint)
        return self._open[endpoint]

    async def close(self) -> None:
        """Close every provider."""
        for provider in self._open.values():
            await provider.close()


def _connect(endpoint: Endpoint) -> Provider:
    if endpoint.provider == "openai":
        from workbench.providers.openai import OpenAIProvider

        return OpenAIProvider(endpoint)

    from workbench.providers.anthropic import AnthropicProvider

    return AnthropicProvider(endpoint)
