"""The settings of a workspace, as `workbench.toml` holds them."""

from typing import Annotated, Literal

from pydantic import Field

from workbench.definitions.fields import Count, Dollars, Duration, Effort, Model
from workbench.definitions.notify import NotifyRule
from workbench.definitions.triggers import Trigger

SETTINGS_FILE = "workbench.toml"

OpenAIApi = Literal["responses", "chat"]


class TokenPrices(Model):
    """Gives dollars per million tokens. A cache rate that is left out is worked out from the input rate."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None


class LongPromptPrice(TokenPrices):
    """Gives the rates for the whole of a call whose prompt has more than so many tokens."""

    tokens: Count


class Price(TokenPrices):
    """Gives a model's usual rates, and any higher ones for long prompts."""

    above: LongPromptPrice | None = None


class Tier(Model):
    """Says which model a tier's name stands for, and how to call it."""

    provider: Literal["anthropic", "openai"] = "anthropic"
    model: str
    api: OpenAIApi | None = None
    """Left out, it is `responses` for OpenAI's own address and `chat` for any other."""
    base_url: str | None = None
    api_key_env: str | None = None
    max_output_tokens: Count = 16_000
    context_window: Annotated[int, Field(ge=256)] | None = None
    """In tokens. If it is not given or known, it is learnt from the first prompt that is refused as too long."""
    price: Price | None = None
    thinking: bool = True
    effort: Effort | None = None
    timeout: Duration = 300.0
    """How long the server may be silent."""
    patience: Duration = 600.0
    """How long calls wait out rate limits and overload while none succeeds."""
    concurrency: Count | None = None
    requests_per_minute: Annotated[float, Field(ge=0.001, allow_inf_nan=False)] | None = None
    prompt_cache: bool = True


class Person(Model):
    """Lists the roles of someone who uses the workspace."""

    roles: list[str] = Field(default_factory=list)


class Cluster(Model):
    """Says where several machines keep their runs, and what dispatches them."""

    database_env: str
    """The environment variable that holds the PostgreSQL URL."""
    temporal: str | None = None
    """The host and port of the Temporal server. Without one, each process executes the runs that it starts."""
    namespace: str = "default"
    api_key_env: str | None = None
    tls: bool = False
    takeover: Annotated[Duration, Field(ge=1, le=3600)] = 30.0
    """How long a process may be silent before its runs are given to another."""


class Telemetry(Model):
    """Says where runs are sent as OpenTelemetry traces, and whether with their prompts and results."""

    otlp_url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    content: bool = False


BUILT_IN_TIERS = {
    "fast": {"model": "claude-haiku-5-5", "thinking": False, "max_output_tokens": 8_000},
    "default": {"model": "claude-sonnet-5-6"},
    "best": {"model": "claude-opus-5-6"},
}


class Settings(Model):
    """Holds a workspace's settings. In a catalog, `models` is the built-in tiers with the file's keys over them."""

    allow: list[str] = Field(default_factory=list)
    include: list[str] = Field(default_factory=list)
    python_path: list[str] = Field(default_factory=list)
    budget: Dollars | None = None
    models: dict[str, Tier] = Field(default_factory=dict)
    people: dict[str, Person] = Field(default_factory=dict)
    triggers: dict[str, Trigger] = Field(default_factory=dict)
    notify: list[NotifyRule] = Field(default_factory=list)
    telemetry: Telemetry = Field(default_factory=Telemetry)
    cluster: Cluster | None = None
