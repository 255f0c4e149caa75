"""What a compaction step records. With the steps before it, that is enough to rebuild every later prompt."""

# Before Python 3.12, pydantic can describe and validate only this TypedDict.
from typing_extensions import TypedDict


class ContextNote(TypedDict):
    """How full a model's context was at one call."""

    tokens: int
    """The length of the prompt: the provider's count if it gave a believable one, and otherwise an estimate."""
    window: int | None
    """None while the model's window is not known."""
    estimate: int
    """The length that the prompt's size suggested. The next estimate is corrected by how far off this one was."""


class CompactionPlan(TypedDict):
    """The input of a compaction step: how the messages are to be shortened. Positions count from 0."""

    before: str
    """The path of the model call for which it makes room."""
    tokens: int
    """About how long the prompt had grown."""
    window: int
    messages: int
    """How many messages the prompt had."""
    drop_results: list[int]
    """The positions of the messages whose tool results give way to a note."""
    summarise: list[int]
    """The positions of the messages that give way to one summary."""
    cut_results_to: int | None
    """How many characters stay of each of the latest tool results, if even those are too long."""


class CompactionOutput(TypedDict):
    """The output of a compaction step."""

    summary: str | None
    """None if the plan needed no summary, and so no model was called."""
