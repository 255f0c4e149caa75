"""The figures of an exam over a dataset, and whether two results differ by more than chance. No I/O."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

from workbench.values import Json, as_text

SIGNIFICANCE = 0.05
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)


@dataclass(frozen=True)
class Row:
    """What came of one row of a dataset."""

    number: int
    """Its place among the rows, counting from 1."""
    id: str
    """A digest of its contents, by which it is found in a saved result."""
    input: Json
    passed: bool
    want: str | None
    got: str | None
    """None if the task has no `label`, or the row's run gave no output."""
    error: str | None
    """Why the row's run gave no output."""
    missed: str | None
    """The first expectation that it did not meet, and why."""
    cost_micros: int | None

    @property
    def path(self) -> str:
        """The row's step in the exam's batch."""
        return row_path(self.number - 1)


@dataclass(frozen=True)
class Scores:
    """The figures that `require` reads."""

    rows: int
    accuracy: float
    low: float
    high: float
    """With `low`: the 95% Wilson interval of the accuracy."""
    macro_f1: float | None
    """None if the task has no `label`."""
    confusion: dict[str, dict[str, int]]
    """For each wanted label, how often each label was given. Rows without an output are left out."""
    errors: int
    cost_micros: int | None


@dataclass(frozen=True)
class Comparison:
    """How a result differs from a saved one, row by row."""

    fixed: int
    broken: int
    p: float

    @property
    def is_significant(self) -> bool:
        """Whether chance alone would rarely give so uneven a split."""
        return self.p < SIGNIFICANCE

    @property
    def is_worse(self) -> bool:
        """Whether more rows broke than were fixed, beyond chance."""
        return self.is_significant and self.broken > self.fixed


def row_path(index: int) -> str:
    """Return the path of a batch's item, counting from 0."""
    return f"[{index}]"


def label_of(value: Json) -> str:
    """Write a label as text in one Unicode form, without stray spaces. Several labels are sorted."""
    if isinstance(value, list):
        return ", ".join(sorted(map(label_of, value), key=str.casefold))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(unicodedata.normalize("NFKC", as_text(value)).split())


def spellings(labels: Sequence[str]) -> dict[str, str]:
    """Choose one spelling, the commonest, for the labels that differ only in case. The key is the folded text."""
    return {label.casefold(): label for label, _ in reversed(Counter(labels).most_common())}


def scores_of(rows: Sequence[Row], cost_micros: int | None) -> Scores:
    """Sum up the rows."""
    right = sum(row.passed for row in rows)
    low, high = wilson(right, len(rows))
    confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if row.want is not None and row.got is not None:
            confusion[row.want][row.got] += 1
    return Scores(
        rows=len(rows),
        accuracy=right / len(rows) if rows else 0.0,
        low=low,
        high=high,
        macro_f1=_macro_f1(rows),
        confusion={want: dict(given.most_common()) for want, given in sorted(confusion.items())},
        errors=sum(row.error is not None for row in rows),
        cost_micros=cost_micros,
    )


def wilson(right: int, rows: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of a share."""
    if not rows:
        return 0.0, 1.0
    centre = (right + _Z**2 / 2) / (rows + _Z**2)
    margin = _Z * math.sqrt(right * (rows - right) / rows + _Z**2 / 4) / (rows + _Z**2)
    return (centre - margin if right else 0.0), (centre + margin if right < rows else 1.0)


def mcnemar(fixed: int, broken: int) -> float:
    """Return the exact two-sided McNemar p: how often fair coins would split the changed rows at least so unevenly."""
    changed = fixed + broken
    ways = tail = 1
    for heads in range(min(fixed, broken)):
        ways = ways * (changed - heads) // (heads + 1)
        tail += ways
    return min(1.0, 2 * tail / (1 << changed))


def _macro_f1(rows: Sequence[Row]) -> float | None:
    """Average the F1 of every label that was wanted or given."""
    wanted = Counter(row.want for row in rows if row.want is not None)
    given = Counter(row.got for row in rows if row.got is not None)
    hits = Counter(row.want for row in rows if row.want == row.got)
    if not wanted:
        return None
    return fmean(2 * hits[label] / (wanted[label] + given[label]) for label in wanted | given)
