"""What routing decides, as runs store it. It is apart from `routing` so that reading a run loads no definitions."""

from typing import NotRequired

from typing_extensions import TypedDict

from workbench.values import JsonObject


class EdgeDecision(TypedDict):
    """Says whether one edge fires, and why. Runs store it as it is."""

    edge: int
    """The edge's index in `Topology.edges`."""
    to: str
    fired: bool
    why: NotRequired[str]
    """The reason in words. A plain edge from a node that succeeded has none."""
    read: NotRequired[JsonObject]
    """The values that a condition or a route looked at."""


class Draw(TypedDict):
    """What was settled for one message of a node with `min_confidence: auto`. Runs store it as it is."""

    threshold: float | None
    drawn: bool
    """The message goes to a person, however sure the classifier is."""
    evidence: NotRequired[str]
    """The key of the evidence that the message counts towards. A script's or a fork's counts towards none."""
