"""Who is told of what, as `[[notify]]` in `workbench.toml` holds it."""

from typing import Literal, TypeAlias

from pydantic import Field

from workbench.definitions.fields import Duration, Model

Occasion: TypeAlias = Literal["question", "failed", "stopped", "done"]


def _usual_occasions() -> list[Occasion]:
    return ["question", "failed", "stopped"]


class NotifyRule(Model):
    """Sends some notices to the Apprise URL that an environment variable holds."""

    url_env: str
    on: list[Occasion] = Field(default_factory=_usual_occasions, min_length=1)
    agents: list[str] | None = None
    """Only the runs of these agents."""
    to: str | list[str] | None = None
    """Only the questions that these people or roles are asked."""
    remind: Duration | None = None
    """How often a question is sent again while it is open."""

    @property
    def addressees(self) -> list[str]:
        """Return `to` as a list, which is empty if every question is wanted."""
        return [self.to] if isinstance(self.to, str) else self.to or []
