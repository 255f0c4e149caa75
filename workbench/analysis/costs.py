"""Adds up what runs have spent, by day, agent, model or person, and draws it as a chart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from workbench.display.formatting import count, money
from workbench.display.lines import Line, Segment, bar, paragraph, table
from workbench.errors import WorkbenchError, suggest
from workbench.records.listings import Spending
from workbench.records.results import Usage
from workbench.values import JsonObject

_LONGEST_BAR = 40
_FIGURE_CELLS = 48


class CostKey(StrEnum):
    """What costs can be grouped by."""

    DAY = "day"
    AGENT = "agent"
    MODEL = "model"
    PERSON = "person"

    def of(self, spent: Spending) -> str | None:
        """Return the group to which some spending belongs. Days are those of this machine's time zone."""
        match self:
            case CostKey.DAY:
                return date.fromtimestamp(spent.at / 1000).isoformat()
            case CostKey.AGENT:
                return spent.agent
            case CostKey.MODEL:
                return spent.model
            case CostKey.PERSON:
                return spent.person


@dataclass
class Total:
    """The sum of some spending."""

    run_ids: set[str] = field(default_factory=set)
    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    cost_micros: int = 0
    unpriced_calls: int = 0

    def add(self, spent: Spending) -> None:
        """Count some more spending."""
        self.run_ids.add(spent.run_id)
        self.calls += spent.calls
        self.usage += spent.usage
        self.cost_micros += spent.cost_micros
        self.unpriced_calls += spent.unpriced_calls

    def to_dict(self) -> JsonObject:
        """Return the figures of one row of `costs --json`."""
        return {
            "runs": len(self.run_ids),
            "calls": self.calls,
            **self.usage.to_dict(),
            "cost_micros": self.cost_micros,
            "unpriced_calls": self.unpriced_calls,
        }


@dataclass(frozen=True)
class Costs:
    """A total for each group, in order of day and then dearest first."""

    by: Sequence[CostKey]
    groups: dict[tuple[str | None, ...], Total]
    whole: Total

    @property
    def columns(self) -> list[str]:
        """The keys of each of `rows`."""
        return [*self.by, *self.whole.to_dict()]

    def rows(self) -> list[JsonObject]:
        """Return the report as `costs --json` prints it."""
        names = [key.value for key in self.by]
        return [dict(zip(names, group, strict=True)) | total.to_dict() for group, total in self.groups.items()]


def cost_keys(text: str) -> list[CostKey]:
    """Read a list of keys such as `day,agent`. Raises WorkbenchError."""
    known = [key.value for key in CostKey]
    words = dict.fromkeys(text.lower().replace(",", " ").split() or [text])
    for word in words:
        if word not in known:
            raise WorkbenchError(f"Costs cannot be grouped by {word!r}.{suggest(word, known)} Use: {', '.join(known)}.")
    return [CostKey(word) for word in words]


def add_up(spending: Sequence[Spending], by: Sequence[CostKey]) -> Costs:
    """Group spending by these keys. A call counts when it was made, which may be days after its run started."""
    groups: defaultdict[tuple[str | None, ...], Total] = defaultdict(Total)
    whole = Total()
    for spent in spending:
        if CostKey.MODEL in by and spent.is_empty:
            continue  # A run's start belongs to no model.
        groups[tuple(key.of(spent) for key in by)].add(spent)
        whole.add(spent)

    def order(group: tuple[str | None, ...]) -> tuple[str | None, int, str]:
        day = group[by.index(CostKey.DAY)] if CostKey.DAY in by else ""
        return day, -groups[group].cost_micros, str(group)

    return Costs(by, {group: groups[group] for group in sorted(groups, key=order)}, whole)


def render_costs(report: Costs, width: int) -> list[Line]:
    """Draw a table with a bar for each group's cost."""
    if not report.groups:
        return paragraph("No run in this period has spent anything. Scripted runs are left out.", width)
    dearest = max(total.cost_micros for total in report.groups.values())
    name_cells = max(sum(len(name or "") + 2 for name in group) for group in report.groups)
    cells = min(_LONGEST_BAR, max(0, width - name_cells - _FIGURE_CELLS))
    rows: list[list[str | Segment]] = [
        [*(name or "(remote)" for name in group), *_figures(total), (bar(total.cost_micros, dearest, cells), "yellow")]
        for group, total in report.groups.items()
    ]
    if len(rows) > 1:
        last = ["total", *[""] * (len(report.by) - 1), *_figures(report.whole), ""]
        rows.append([(text, "bold") for text in last])
    lines = table([*report.by, "runs", "calls", "tokens in", "out", "cost", ""], rows, width)
    if unpriced := report.whole.unpriced_calls:
        note = f"The cost leaves out {count(unpriced, 'call')} to models with no price. Give their tiers a `price`."
        lines += paragraph(note, width, "yellow")
    return lines


def _figures(total: Total) -> list[str]:
    output = total.usage.output_tokens
    numbers = (len(total.run_ids), total.calls, total.usage.total - output, output)
    cost = money(total.cost_micros)
    return [*(f"{number:,}" for number in numbers), f"{cost}+" if total.unpriced_calls else cost]
