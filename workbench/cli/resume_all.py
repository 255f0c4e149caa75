"""`resume --all`."""

import asyncio

from workbench.api.workbench import Workbench
from workbench.cli import output, session
from workbench.cli.report import Report
from workbench.display.formatting import COLOURS, GLYPHS, SHORT
from workbench.display.text import one_line
from workbench.errors import Conflict, WorkbenchError
from workbench.records.enums import UNSUCCESSFUL
from workbench.records.results import Result

_AT_ONCE = 8


async def resume_all(bench: Workbench, report: Report) -> int:
    """Exits with the worst outcome. A run that is refused stops no other."""
    run_ids = await bench.inspector.resumable()
    places = asyncio.Semaphore(_AT_ONCE)
    refused = []

    async def go_on(run_id: str) -> Result | None:
        async with places:
            if session.received:
                return None
            try:
                listener = (lambda event: output.data(event, one_line=True)) if report.stream else None
                result = await bench.resume(run_id, reopen=False, on_event=listener)
            except Conflict:  # another process got there first
                return None
            except WorkbenchError as error:
                refused.append(run_id)
                output.say(f"Run {run_id[:SHORT]}: {error}", "red")
                return None
        if report.stream:
            await report.finish(bench, result)
        elif not report.as_json:
            what = result.error.message if result.error else result.output if result.status == "done" else ""
            status = (f"{GLYPHS[result.status]} {result.status}", COLOURS[result.status])
            output.line(f"{run_id[:SHORT]}  ", status, f"  {result.agent}  {one_line(what, 100)}")
        return result

    results = [result for result in await asyncio.gather(*map(go_on, run_ids)) if result]
    if report.as_json:
        output.data([result.to_dict() for result in results])
    if not run_ids:
        output.say("No run is waiting to be resumed.")
    statuses = {result.status for result in results}
    if session.received:
        return session.signal_code()
    if refused and not results:
        return 2
    return 1 if refused or statuses & UNSUCCESSFUL else 3 if "paused" in statuses else 0
