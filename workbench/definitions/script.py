"""Scripted replies, which stand in for every model of a run."""

from functools import cached_property
from typing import TypeAlias

from pydantic import Field

from workbench.definitions.fields import Duration, Model
from workbench.values import Json, JsonObject


class ScriptedCall(Model):
    tool: str
    input: JsonObject = Field(default_factory=dict)


class ScriptedUsage(Model):
    input_tokens: int = Field(default=0, ge=0, le=10**9)
    output_tokens: int = Field(default=0, ge=0, le=10**9)
    cache_read_tokens: int = Field(default=0, ge=0, le=10**9)
    cache_write_tokens: int = Field(default=0, ge=0, le=10**9)


class Turn(Model):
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
    when: str | None = None
    turns: list[Turn]

    @cached_property
    def replies(self) -> list[list[Turn]]:
        """For each reply, the turns that it may be."""
        replies: list[list[Turn]] = []
        for turn in self.turns:
            if not replies or replies[-1][-1].when is None:
                replies.append([])
            replies[-1].append(turn)
        return replies


Script: TypeAlias = dict[str, list[Case]]
