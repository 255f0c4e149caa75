"""The settings of a trigger, as `[triggers.NAME]` in `workbench.toml` holds them."""

from typing import Literal, TypeAlias

from pydantic import Field

from workbench.definitions.fields import Count, Dollars, Duration, Model
from workbench.values import Json

Scheme: TypeAlias = Literal["github", "stripe", "slack", "standard"]

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Webhook(Model):
    """Says how deliveries to `/hooks/NAME` are signed."""

    scheme: Scheme
    secret_env: str


class Folder(Model):
    """Names a folder or a Maildir, and which of its files count."""

    path: str = Field(min_length=1)
    glob: str = Field(default="*", min_length=1)


class Imap(Model):
    """Says how to reach a mailbox, and how often to look."""

    host: str = Field(min_length=1)
    user: str
    password_env: str
    port: int | None = Field(default=None, ge=1, le=65535)
    folder: str = "INBOX"
    every: Duration = 60.0
    tls: bool | Literal["starttls"] = True


class Cron(Model):
    """Gives a schedule, in a time zone or else in the machine's own."""

    at: str
    zone: str | None = None

    @property
    def expression(self) -> str:
        """Return the schedule's fields, with a shorthand such as `@daily` written out."""
        return _SHORTHANDS.get(self.at.strip().lower(), self.at)


Source: TypeAlias = Webhook | Folder | Imap | Cron


class Trigger(Model):
    """Starts a run of an agent for each event of one source."""

    agent: str
    webhook: Webhook | None = None
    folder: Folder | None = None
    imap: Imap | None = None
    cron: Cron | None = None
    when: str | None = None
    input: Json = None
    key: str | None = None
    person: str | None = None
    script: str | None = None
    budget: Dollars | None = None
    daily_budget: Dollars | None = None
    concurrency: Count = 8

    @property
    def sources(self) -> dict[str, Source]:
        """Return the sources that are given, by their keys. A sound trigger has exactly one."""
        given = {"webhook": self.webhook, "folder": self.folder, "imap": self.imap, "cron": self.cron}
        return {kind: source for kind, source in given.items() if source is not None}
