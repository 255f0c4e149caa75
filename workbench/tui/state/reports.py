"""The reports of `workbench.analysis`. They are made on the engine's loop, where that package is also loaded."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from workbench.display.formatting import count
from workbench.errors import WorkbenchError
from workbench.tui.state.session import RunSelection

if TYPE_CHECKING:
    from workbench.analysis import Line, Outcome
    from workbench.api.workbench import Workbench


class Report(NamedTuple):
    render: Callable[[int], list["Line"]]
    """It is given the width."""
    runs: Sequence[RunSelection] = ()
    """Those that it names."""


Progress = Callable[[Report], object]
Making = Callable[["Workbench", Progress], Awaitable[Report]]


async def diff(a: str, b: str, bench: "Workbench", _progress: Progress) -> Report:
    from workbench import analysis

    found = await analysis.diff(bench, a, b)
    path = found.parted.path if found.parted else None
    return Report(partial(analysis.render_diff, found), [RunSelection(a, path), RunSelection(b, path)])


async def whatif(name: str, bench: "Workbench", _progress: Progress) -> Report:
    from workbench import analysis

    found = await analysis.whatif(bench, name)
    runs = [RunSelection(finding.run_id, finding.departure.path) for finding in (*found.changed, *found.unknown)]
    return Report(partial(analysis.render_whatif, found), runs)


async def stats(name: str, bench: "Workbench", _progress: Progress) -> Report:
    from workbench import analysis

    return Report(partial(analysis.render_stats, await analysis.stats(bench, name)))


async def exam_risks(name: str, bench: "Workbench") -> list[str]:
    """What a person should agree to first."""
    from workbench.evals.tasks import find_tasks

    try:
        tasks = await asyncio.to_thread(find_tasks, await bench.inspector.catalog(), bench.inspector.home, name)
    except WorkbenchError:  # the report has room to say why none will run
        return []
    risks = []
    if paid := sum(task.calls_models for task in tasks):
        risks.append(f"With no script, {count(paid, 'task')} will call real models.")
    if acting := sorted({tool for task in tasks for tool in task.acting_tools}):
        risks.append(f"Tools really run, and these act: {', '.join(acting)}.")
    return risks


async def exam(name: str, bench: "Workbench", progress: Progress) -> Report:
    from workbench import analysis

    ended: list[Outcome] = []

    def tell(outcome: "Outcome") -> None:
        ended.append(outcome)
        progress(Report(partial(analysis.render_exam, analysis.Exam(sorted(ended, key=lambda each: each.file)))))

    return Report(partial(analysis.render_exam, await analysis.exam(bench, name, on_outcome=tell)))


async def recording(run_id: str, bench: "Workbench", _progress: Progress) -> Report:
    from workbench import analysis

    return Report(partial(analysis.render_recording, await analysis.record_exam(bench, run_id)))
