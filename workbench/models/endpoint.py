"""Where a tier's calls go and with which key. It is read afresh by every process, and never stored."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from workbench.definitions.settings import Tier
from workbench.errors import WorkbenchError

_KEY_VARIABLES = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]


@dataclass(frozen=True)
class Endpoint:
    url: str | None
    own_server: bool
    key: str | None = field(repr=False)
    key_advice: str

    @property
    def host(self) -> str:
        """Without the path or any credentials that the address holds."""
        return urlsplit(self.url).netloc.rpartition("@")[2] if self.url else "api.anthropic.com"

    def redact(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text


def endpoint_of(name: str, tier: Tier) -> Endpoint:
    """Raises WorkbenchError if there is no way to reach the tier's model."""
    variables = [tier.api_key_env] if tier.api_key_env else [] if tier.base_url else _KEY_VARIABLES
    key = next(filter(None, (os.environ.get(variable, "").strip() for variable in variables)), None)
    url = tier.base_url or os.environ.get("ANTHROPIC_BASE_URL") or None
    if key is None and url is None:
        raise WorkbenchError(
            f"There is no way to reach a model for the tier {name!r}. Do one of these:\n"
            f"  - use the Anthropic API:  export {variables[0]}=...\n"
            f"  - use a local server:     set base_url and model under [models.{name}] in workbench.toml\n"
            "  - use scripted replies:   workbench run NAME --script FILE, or try `workbench demo`"
        )
    if key and not (key.isascii() and key.isprintable()):
        raise WorkbenchError(f"{variables[0]} holds characters that no key has. Copy the key again.")
    if url and not _is_address(url):
        source = f"base_url under [models.{name}]" if tier.base_url else "ANTHROPIC_BASE_URL"
        raise WorkbenchError(f"{source} is not a web address. Write it like http://127.0.0.1:11434.")
    advice = f"check {variables[0]}" if variables else f"set api_key_env under [models.{name}] in workbench.toml"
    return Endpoint(url, tier.base_url is not None, key, advice)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
