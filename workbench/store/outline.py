"""Shortens a batch's journal to what is needed to go on with it or to report it.

Nothing depends on how a finished item came to its output, and in a big batch that is nearly all the events.
"""

from collections.abc import Sequence

from workbench.records.events import Charged, StepFinished
from workbench.store.chain import Row


def outline_of(rows: Sequence[Row]) -> list[Row]:
    """Leave out the events below each item that is done. Its charges stay, as the item's own."""
    items = [row.path.partition("/")[0] for row in rows]
    last_rows = dict(zip(items, rows, strict=True))
    done = {item for item, last in last_rows.items() if item.startswith("[") and _is_done(item, last)}
    if not done:
        return list(rows)
    # Later items read their conversation from this run's steps, and a warning is shown whenever the run is reported.
    for item, row in zip(items, rows, strict=True):
        if '"conversation":' in row.data or '"warning":' in row.data:
            done.discard(item)
    outline = []
    for item, row in zip(items, rows, strict=True):
        if row.path == item or item not in done:
            outline.append(row)
        elif row.type == Charged.type:
            outline.append(row._replace(path=item))
    return outline


def _is_done(item: str, last: Row) -> bool:
    return last.path == item and last.type == StepFinished.type and last.data.startswith('{"status":"done"')
