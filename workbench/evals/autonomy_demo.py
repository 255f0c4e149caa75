"""`demo autonomy`: generated messages go through a real graph, and a simulated person answers its questions."""

import random
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

from workbench.api.client import Client
from workbench.display.lines import Line, bar

GRAPH = "desk"
PERSON = "simulated-person"
MAX_ERROR = 0.05
HEADING = f"{'messages':>11}  {'threshold':9}  {'asked':26}  wrong among the unasked"

_ROUNDS = 12
_BATCHES_A_ROUND = 10
_BATCH = 25
_ASKED_CELLS = 20
_LIMIT_CELLS = 12

_PHRASES = {
    "bug": ["the export crashes", "I get an error", "the page is blank", "nothing will save", "the app freezes"],
    "billing": ["I was charged twice", "the invoice is wrong", "I want a refund", "my card failed", "VAT is missing"],
    "account": ["I am locked out", "no reset mail came", "please add a user", "my name is misspelt", "I lost my phone"],
}
_SORTER = f'''\
from workbench import tool

PHRASES = {_PHRASES!r}


@tool
def sorter(text: str) -> dict:
    """Stands in for a model: the kind with the most phrases wins, and its lead is the confidence."""
    found = {{kind: sum(phrase in text for phrase in phrases) for kind, phrases in PHRASES.items()}}
    best, second, _ = sorted(found, key=found.get, reverse=True)
    return {{"kind": best, "confidence": min(0.99, round(0.5 + 0.16 * (found[best] - found[second]), 2))}}
'''
_DESK = f"""\
description: Sorts generated messages, and earns the right not to ask.
graph:
  nodes:
    - {{id: sort, ref: sorter, route_on: kind, min_confidence: auto, max_error: {MAX_ERROR}}}
    - id: ask
      ref: ask_human
      input: {{question: Which kind is this?, options: [bug, billing, account], context: "{{{{run.input}}}}"}}
    - {{id: unasked, value: {{kind: "{{{{input.kind}}}}", asked: false}}}}
    - {{id: asked, value: {{kind: "{{{{input.answer}}}}", asked: true}}}}
  flow: |
    sort ?bug-> unasked
    sort ?billing-> unasked
    sort ?account-> unasked
    sort ?else-> ask -> asked
"""


class Round(NamedTuple):
    """What became of some messages in a row."""

    last_message: int
    threshold: float | None
    asked: float
    """The share of this round's messages that went to the person."""
    wrong: float | None
    """The share of all the unasked messages so far that the person would have labelled otherwise."""


def write_workspace() -> Path:
    """Write the graph and its classifier into a new temporary folder."""
    workspace = Path(tempfile.mkdtemp(prefix="workbench-demo-")).resolve()
    (workspace / "tools").mkdir()
    (workspace / "tools" / "sorter.py").write_text(_SORTER, "utf-8")
    (workspace / f"{GRAPH}.yaml").write_text(_DESK, "utf-8")
    return workspace


async def simulate(client: Client) -> AsyncIterator[Round]:
    """Run the messages in small batches, and answer each question with the kind that its message was made from."""
    generator = random.Random(0)
    unasked, wrong = 0, 0
    for number in range(1, _ROUNDS + 1):
        asked = 0
        for _ in range(_BATCHES_A_ROUND):
            kinds = generator.choices(list(_PHRASES), k=_BATCH)
            messages = {_message(generator, kind, place): kind for place, kind in enumerate(kinds)}
            result = await client.batch(GRAPH, messages)
            for question in result.pending:
                await client.answer(question.token, messages[question.context or ""], resume=False)
            if result.pending:
                result = await client.resume(result.run_id)
            for output, kind in zip(result.output, kinds, strict=True):
                asked += output["asked"]
                unasked += not output["asked"]
                wrong += output["kind"] != kind
        size = _BATCHES_A_ROUND * _BATCH
        threshold = (await client.autonomy(GRAPH))["sort"].threshold
        yield Round(number * size, threshold, asked / size, wrong / unasked if unasked else None)


def render_round(round: Round) -> Line:
    """Draw a row of the chart that `HEADING` heads."""
    threshold = "none" if round.threshold is None else f"{round.threshold:.2f}"
    wrong = "" if round.wrong is None else f"{round.wrong:.1%}"
    wrong_bar = bar(round.wrong or 0, MAX_ERROR, _LIMIT_CELLS)
    return [
        (f"{round.last_message:>11,}  {threshold:9}  {round.asked:>4.0%}  ", ""),
        (bar(round.asked, 1, _ASKED_CELLS).ljust(_ASKED_CELLS), "yellow"),
        (f"  {wrong:>5} ", ""),
        (wrong_bar.ljust(_LIMIT_CELLS), "green" if (round.wrong or 0) <= MAX_ERROR else "red"),
        (f"│ {MAX_ERROR:.0%} limit", "red"),
    ]


def _message(generator: random.Random, kind: str, ticket: int) -> str:
    """Make a message of that kind. Like real ones, it may mention other troubles too."""
    others = [phrase for other, phrases in _PHRASES.items() if other != kind for phrase in phrases]
    [own], [stray] = generator.choices([1, 2, 3, 4], [2, 3, 3, 2]), generator.choices([0, 1, 2, 3], [6, 2, 1, 1])
    phrases = [*generator.sample(_PHRASES[kind], own), *generator.sample(others, stray)]
    generator.shuffle(phrases)
    return f"Generated message {ticket + 1}: {', and '.join(phrases)}."
