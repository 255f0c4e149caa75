"""The fixed words of a run's record: statuses, kinds of step and kinds of error.

Each member equals the text that is stored and printed. JSON objects hold that plain text, which the
aliases at the end describe.
"""

from enum import StrEnum
from typing import Literal, TypeAlias


class Word(StrEnum):
    """An enum that prints exactly as its text does, also inside a list or after `!r`."""

    def __repr__(self) -> str:
        return repr(self.value)


class Status(Word):
    """Where a run or a step stands."""

    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"
    """It reached a cap on money, tokens or time."""
    CANCELLED = "cancelled"
    PAUSED = "paused"
    """It waits for a person."""
    INTERRUPTED = "interrupted"
    """Its process ended before it did. It can be resumed."""
    RUNNING = "running"
    SKIPPED = "skipped"
    """No edge led to this node. Only a step can be skipped."""


RUN_STATUSES = tuple(status for status in Status if status is not Status.SKIPPED)
UNSUCCESSFUL = frozenset({Status.FAILED, Status.STOPPED, Status.CANCELLED})
FINISHED = UNSUCCESSFUL | {Status.DONE, Status.SKIPPED}


class StepKind(Word):
    """What a step does."""

    AGENT = "agent"
    GRAPH = "graph"
    FANOUT = "fanout"
    MODEL = "model"
    TOOL = "tool"
    QUESTION = "question"
    EVALUATOR = "evaluator"
    VALUE = "value"
    COMPACTION = "compaction"
    """It shortens an agent's prompt, so that the next model call fits the window."""


class ErrorKind(Word):
    """Why a step ended without an output."""

    # Caps
    BUDGET = "budget"
    TOKENS = "tokens"
    TIME = "time"
    CONVERSATION_STEPS = "conversation_steps"
    # People
    CANCELLED = "cancelled"
    DENIED = "denied"
    FORBIDDEN = "forbidden"
    ABANDONED = "abandoned"
    # Agents and tools
    MODEL = "model"
    CONTEXT = "context"
    """The prompt does not fit the model's window."""
    TOOL = "tool"
    TIMEOUT = "timeout"
    INVALID_INPUT = "invalid_input"
    INVALID_OUTPUT = "invalid_output"
    MAX_STEPS = "max_steps"
    REJECTED = "rejected"
    CONVERSATION = "conversation"
    DEPTH = "depth"
    # Graphs
    TEMPLATE = "template"
    TIE = "tie"
    MAX_VISITS = "max_visits"
    NO_OUTPUT = "no_output"
    # Backtests
    UNRECORDED = "unrecorded"
    """The past run has no match for a step that a backtest may not take."""

    HALTED = "halted"
    """The step did nothing wrong: it was ended because another one failed."""


StatusName: TypeAlias = Literal["done", "failed", "stopped", "cancelled", "paused", "interrupted", "running", "skipped"]
StepKindName: TypeAlias = Literal[
    "agent", "graph", "fanout", "model", "tool", "question", "evaluator", "value", "compaction"
]
Cardinality: TypeAlias = Literal["single", "multiple", "text"]
"""How many of its options a question takes, or that it takes free text."""
TextKind: TypeAlias = Literal["text", "reasoning"]
"""The two streams of a model call."""
