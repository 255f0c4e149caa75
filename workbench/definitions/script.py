"""Scripted replies, which stand in for every model of a run, and for the tools that they name."""

from functools import cached_property
from typing import TypeAlias

from pydantic import Field

from workbench.definitions.fields import Duration, Model
from workbench.values import Json, JsonObject


class ScriptedCall(Model):
    """Describes a tool call that a scripted reply makes."""

    tool: str
    input: JsonObject = Field(default_factory=dict)


class ScriptedUsage(Model):
    """Sets the tokens that a scripted reply is counted as having used."""

    input_tokens: int = Field(default=0, ge=0, le=10**9)
    output_tokens: int = Field(default=0, ge=0, le=10**9)
    cache_read_tokens: int = Field(default=0, ge=0, le=10**9)
    cache_write_tokens: int = Field(default=0, ge=0, le=10**9)


class Turn(Model):
    """Describes one scripted reply of a model, or one result of a tool."""

    when: str | None = None
    """Makes the turn an alternative to the next one, taken if this is found in the last message or tool results."""
    text: str | None = None
    output: Json = None
    calls: list[ScriptedCall] = Field(default_factory=list)
    error: str | None = None
    """The call fails with this message, as it would if the provider refused it."""
    reasoning: str | None = None
    usage: ScriptedUsage = Field(default_factory=ScriptedUsage)
    duration: Duration | None = None
    """Spreads the reply over this long, so that it can be watched."""


class Case(Model):
    """Holds the turns of one conversation. The case applies if the message matches `when`, or always if it has none."""

    when: str | None = None
    turns: list[Turn]

    @cached_property
    def replies(self) -> list[list[Turn]]:
        """Group the turns by reply. A turn that has `when` is an alternative to the turn after it."""
        replies: list[list[Turn]] = []
        for turn in self.turns:
            if not replies or replies[-1][-1].when is None:
                replies.append([])
            replies[-1].append(turn)
        return replies


Script: TypeAlias = dict[str, list[Case]]
