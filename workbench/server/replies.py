"""The shapes of the replies that are no record's own, for the OpenAPI description."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from workbench.records.results import Result
from workbench.records.views import StepView


@dataclass(frozen=True, kw_only=True)
class ShownRun(Result):
    """A run's result, with its steps and the ids of its forks."""

    steps: list[StepView]
    forks: list[str]
    finished_by: str | None = None


class Answered(BaseModel):
    """The answer is recorded. The run is another person's."""

    token: str
    answered: Literal[True]


class Written(BaseModel):
    """A definition as its file has it, in any spelling that is accepted, and even if it has errors."""

    model_config = ConfigDict(extra="allow")

    name: str


class Health(BaseModel):
    """The server can read its store and its settings, and is not stopping."""

    status: Literal["ok"]
    working: int = Field(description="The runs that hold a place.")
    waiting: int = Field(description="The runs that have begun, and now wait for another run without a place.")
    queued: int = Field(description="The runs that wait for a place.")
