"""Where a tier's calls go and with which key. It is read afresh by every process, and never stored."""

import json
import os
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import urlsplit

from workbench.definitions.servers import is_web_address
from workbench.definitions.settings import OpenAIApi, Tier
from workbench.errors import WorkbenchError, needs_extra


class _Vendor(NamedTuple):
    title: str
    url: str
    local_url: str
    """The example that an error gives of a local server's address."""
    key_variables: tuple[str, ...]
    url_variable: str
    headers_variable: str


_VENDORS = {
    "anthropic": _Vendor(
        title="Anthropic",
        url="https://api.anthropic.com",
        local_url="http://127.0.0.1:11434",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        url_variable="ANTHROPIC_BASE_URL",
        headers_variable="ANTHROPIC_CUSTOM_HEADERS",
    ),
    "openai": _Vendor(
        title="OpenAI",
        url="https://api.openai.com/v1",
        local_url="http://127.0.0.1:11434/v1",
        key_variables=("OPENAI_API_KEY",),
        url_variable="OPENAI_BASE_URL",
        headers_variable="OPENAI_CUSTOM_HEADERS",
    ),
}


@dataclass(frozen=True)
class Endpoint:
    """A server that answers model calls, and how to sign in to it."""

    provider: str
    url: str = field(repr=False)
    own_server: bool
    """The tier has a `base_url` of its own, so nothing that is meant for the vendor may be sent there."""
    key: str | None = field(repr=False)
    key_advice: str
    """What to tell the user if the server refuses the key."""
    silence_seconds: float
    """How long the server may send nothing before the call is given up."""

    @property
    def host(self) -> str:
        """The host and port, without the path or any credentials that the address holds."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def withheld_headers(self) -> list[str]:
        """The headers that the SDK takes from the environment but must not send here.

        They may hold a gateway's key, which is not for any other server.
        """
        if not self.own_server:
            return []
        lines = os.environ.get(_VENDORS[self.provider].headers_variable, "").splitlines()
        return [line.partition(":")[0].strip() for line in lines if ":" in line]

    def redact(self, text: str) -> str:
        """Return the text without the key or the address's password, also where JSON has escaped them."""
        for secret in filter(None, (self.key, urlsplit(self.url).password)):
            text = text.replace(secret, "[key]").replace(json.dumps(secret)[1:-1], "[key]")
        return text


def endpoint_of(name: str, tier: Tier, started_with: str | None = None) -> Endpoint:
    """Work out where the calls of the tier `name` go. Raises WorkbenchError if its model cannot be reached.

    `started_with` is the provider that a run began with, which the tier must still have.
    """
    _require_provider(name, tier, started_with)
    vendor = _VENDORS[tier.provider]
    variables = _key_variables(tier)
    key = _first_set(variables)
    url = _given_url(tier)
    if key is None and url is None:
        raise WorkbenchError(
            f"There is no way to reach a model for the tier {name!r}. {variables[0]} is not set. Do one of these:\n"
            f"  - {f'use the {vendor.title} API:':24}export {variables[0]}=... (the command also reads .env)\n"
            f"  - use a local server:     set base_url and model under [models.{name}] in workbench.toml\n"
            "  - use scripted replies:   workbench run NAME --script FILE, or try `workbench demo`"
        )
    if key is None and tier.api_key_env:
        raise WorkbenchError(
            f"{tier.api_key_env} is not set, and the tier {name!r} takes its key from it. Export it or, for the "
            f"command, put it in .env. If the server needs no key, remove api_key_env under [models.{name}]."
        )
    if key and not (key.isascii() and key.isprintable()):
        raise WorkbenchError(f"{variables[0]} holds characters that no key has. Copy the key again.")
    if url and not is_web_address(url):
        source = f"base_url under [models.{name}]" if tier.base_url else vendor.url_variable
        raise WorkbenchError(f"{source} is not a web address. Write it like {vendor.local_url}.")
    advice = f"check {variables[0]}" if variables else f"set api_key_env under [models.{name}] in workbench.toml"
    return Endpoint(
        provider=tier.provider,
        url=url or vendor.url,
        own_server=bool(tier.base_url),
        key=key,
        key_advice=advice,
        silence_seconds=tier.timeout,
    )


def api_of(tier: Tier) -> OpenAIApi:
    """Return the API that a new run on an `openai` tier uses. Few servers but OpenAI's own have all of Responses."""
    if tier.api:
        return tier.api
    url = address_of(tier)
    host = urlsplit(url).hostname if is_web_address(url) else None
    return "responses" if f".{host}".endswith(".api.openai.com") else "chat"


def address_of(tier: Tier) -> str:
    """Return the address to which the tier's calls go."""
    return _given_url(tier) or _VENDORS[tier.provider].url


def _given_url(tier: Tier) -> str | None:
    return tier.base_url or os.environ.get(_VENDORS[tier.provider].url_variable) or None


def _key_variables(tier: Tier) -> tuple[str, ...]:
    """Return the environment variables that may hold the tier's key."""
    if tier.api_key_env:
        return (tier.api_key_env,)
    if tier.base_url:
        return ()  # The vendor's key is never sent to another server unasked.
    return _VENDORS[tier.provider].key_variables


def _first_set(variables: tuple[str, ...]) -> str | None:
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return value
    return None


def _require_provider(name: str, tier: Tier, started_with: str | None) -> None:
    if started_with not in (None, tier.provider):
        raise WorkbenchError(
            f"This run started with the provider {started_with!r} for the tier {name!r}, which now has "
            f"{tier.provider!r}. Put [models.{name}] back as it was in workbench.toml, or start a new run."
        )
    if tier.provider != "openai":
        return
    if tier.api_key_env in _VENDORS["anthropic"].key_variables:
        raise WorkbenchError(
            f"{tier.api_key_env} is never sent to an OpenAI tier. Change api_key_env under [models.{name}]."
        )
    if find_spec("openai") is None:
        raise WorkbenchError(needs_extra(f"The tier {name!r}", "openai"))
