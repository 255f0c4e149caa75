"""Shortens a batch's journal to what is needed to go on with it or to report it.

Little depends on how a finished item came to its output, and in a big batch that is nearly all the events.
"""

from collections.abc import Sequence

from workbench.records.events import Charged, StepFinished
from workbench.store.chain import Row


def outline_of(rows: Sequence[Row]) -> list[Row]:
    """Leave out the events below each item that is done. Its charges stay, as the item's own."""
    items = [row.path.partition("/")[0] for row in rows]
    last_rows = dict(zip(items, rows, strict=True))
    ended = (last for item, last in last_rows.items() if item.startswith("[") and last.path == item)
    done = {last.path for last in ended if _ends_as("done", last)}
    if not done:
        return list(rows)
    done -= {item for item, row in zip(items, rows, strict=True) if _outlasts_its_item(row)}
    outline = []
    for item, row in zip(items, rows, strict=True):
        if row.path == item or item not in done:
            outline.append(row)
        elif row.type == Charged.type:
            outline.append(row._replace(path=item))
    return outline


def _ends_as(status: str, row: Row) -> bool:
    return row.type == StepFinished.type and row.data.startswith(f'{{"status":"{status}"')


def _outlasts_its_item(row: Row) -> bool:
    """Tell whether an event matters after its item is done. Its text is searched, as parsing all would be slow."""
    return (
        '"conversation":' in row.data  # Later items read their conversation from this run's steps.
        or '"remote":' in row.data  # What a remote run may still spend counts against the batch's budget.
        or '"warning":' in row.data  # It is shown whenever the run is reported.
        or (row.path.endswith("]") and _ends_as("failed", row))  # The report counts every fan-out's failed items.
    )
