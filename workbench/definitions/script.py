"""Scripted replies, which stand in for every model of a run."""

from typing import TypeAlias

from pydantic import Field

from workbench.definitions.fields import Duration, Model
from workbench.values import Json, JsonObject


class ScriptedCall(Model):
    tool: str
    input: JsonObject = Field(default_factory=dict)


class ScriptedUsage(Model):
    input_tokens: int = Field(default=0, ge=0)
    output_tokens: int = Field(default=0, ge=0)
    cache_read_tokens: int = Field(default=0, ge=0)
    cache_write_tokens: int = Field(default=0, ge=0)


class Turn(Model):
    text: str | None = None
    output: Json = None
    calls: list[ScriptedCall] = Field(default_factory=list)
    reasoning: str | None = None
    usage: ScriptedUsage = Field(default_factory=ScriptedUsage)
    duration: Duration | None = None
    """Spreads the reply over this long, so that it can be watched."""


class Case(Model):
    when: str | None = None
    turns: list[Turn]


Script: TypeAlias = dict[str, list[Case]]
