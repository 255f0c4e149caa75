"""Where a tier's calls go and with which key. It is read afresh by every process, and never stored."""

import json
import os
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import urlsplit

from workbench.definitions.settings import Tier
from workbench.errors import WorkbenchError


class _Vendor(NamedTuple):
    title: str
    url: str
    local_url: str
    key_variables: tuple[str, ...]
    url_variable: str
    headers_variable: str


_VENDORS = {
    "anthropic": _Vendor(
        "Anthropic",
        "https://api.anthropic.com",
        "http://127.0.0.1:11434",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_CUSTOM_HEADERS",
    ),
    "openai": _Vendor(
        "OpenAI",
        "https://api.openai.com/v1",
        "http://127.0.0.1:11434/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        "OPENAI_CUSTOM_HEADERS",
    ),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    url: str = field(repr=False)
    own_server: bool
    key: str | None = field(repr=False)
    key_advice: str
    silence_seconds: float

    @property
    def host(self) -> str:
        """Without the path or any credentials that the address holds."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def withheld_headers(self) -> list[str]:
        """Those that the SDK takes from the environment may hold a gateway's key, which is not for any other server."""
        lines = os.environ.get(_VENDORS[self.provider].headers_variable, "").splitlines() if self.own_server else []
        return [line.partition(":")[0].strip() for line in lines if ":" in line]

    def redact(self, text: str) -> str:
        for secret in filter(None, (self.key, urlsplit(self.url).password)):
            text = text.replace(secret, "[key]").replace(json.dumps(secret)[1:-1], "[key]")
        return text


def endpoint_of(name: str, tier: Tier, started_with: str | None = None) -> Endpoint:
    """Raises WorkbenchError if there is no way to reach the tier's model with the provider that a run started with."""
    _require_provider(name, tier, started_with)
    vendor = _VENDORS[tier.provider]
    variables = (tier.api_key_env,) if tier.api_key_env else () if tier.base_url else vendor.key_variables
    key = next(filter(None, (os.environ.get(variable, "").strip() for variable in variables)), None)
    url = tier.base_url or os.environ.get(vendor.url_variable) or None
    if key is None and url is None:
        raise WorkbenchError(
            f"There is no way to reach a model for the tier {name!r}. Do one of these:\n"
            f"  - {f'use the {vendor.title} API:':24}export {variables[0]}=...\n"
            f"  - use a local server:     set base_url and model under [models.{name}] in workbench.toml\n"
            "  - use scripted replies:   workbench run NAME --script FILE, or try `workbench demo`"
        )
    if key and not (key.isascii() and key.isprintable()):
        raise WorkbenchError(f"{variables[0]} holds characters that no key has. Copy the key again.")
    if url and not _is_address(url):
        source = f"base_url under [models.{name}]" if tier.base_url else vendor.url_variable
        raise WorkbenchError(f"{source} is not a web address. Write it like {vendor.local_url}.")
    advice = f"check {variables[0]}" if variables else f"set api_key_env under [models.{name}] in workbench.toml"
    return Endpoint(tier.provider, url or vendor.url, bool(tier.base_url), key, advice, tier.timeout)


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
        raise WorkbenchError(f"The tier {name!r} needs the openai library. In your clone, run: pip install '.[openai]'")


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return url.isprintable() and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
