"""How the items of a batch stand."""

from collections import Counter

from workbench.display.formatting import COLOURS, GLYPHS, count
from workbench.records.enums import FINISHED
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.tui.render.blocks import Block, line, note, section
from workbench.tui.render.trail import glimpse
from workbench.tui.text import DIM, Part, glyph, joined

_BAR_CELLS = 32
_MOST_LISTED = 10


def batch_blocks(state: RunState) -> list[Block]:
    items, total = state.below(ROOT), len(state.header["input"])
    tally = Counter(map(state.status_of, items)) + Counter(pending=total - len(items))
    statuses = [status for status in GLYPHS if tally[status]]
    bar, counted = [], 0
    for status in statuses:
        start, counted = counted * _BAR_CELLS // total, counted + tally[status]
        cell = "━" if status in FINISHED else "─"
        bar.append(Part(cell * (counted * _BAR_CELLS // total - start), COLOURS[status]))
    legend = [Part(f"{GLYPHS[status]} {tally[status]:,} {status}", COLOURS[status]) for status in statuses]
    ended = Part(f"{sum(tally[status] for status in FINISHED):,} of {total:,} ended", DIM)

    failed = [item for item in items if item.error]
    failures = [
        line(Part(f"{item.path} ", "bold"), Part(glimpse(error.message)), lead=(glyph(item.status),), most_lines=2)
        for item in failed[:_MOST_LISTED]
        if (error := item.error)
    ]
    if len(failed) > _MOST_LISTED:
        failures.append(note(f"and {count(len(failed) - _MOST_LISTED, 'other')}"))
    return section("Items", [line(*bar), line(*joined(legend))], ended) + section("Failures", failures)
