"""The ways into the TUI: the bare command, `demo` and `replay`. Without a terminal, each does what it can."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import Shared, command, json_option, reporting_options
from workbench.cli.session import with_bench
from workbench.display.formatting import COLOURS, GLYPHS, duration
from workbench.errors import NotFound, WorkbenchError, suggest

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench


def open_workspace(shared: Shared) -> None:
    from workbench.definitions.workspace import find_workspace

    if not _has_screen():
        raise WorkbenchError("The TUI needs a terminal. In a script, use `workbench run`; `workbench --help` has more.")
    try:
        workspace = find_workspace(shared.dir)
    except WorkbenchError:
        if shared.dir or os.environ.get("WORKBENCH_DIR"):
            raise
        workspace = Path.cwd() / "agents"  # the TUI makes it, once the user has chosen what to begin with
    _open_tui(workspace, shared)


@command("demo")
@click.argument("name", required=False)
@reporting_options
def demo(shared: Shared, name: str | None, **reporting: bool) -> int:
    """Try the bundled examples, with scripted replies and no key."""
    from workbench.api.examples import STARTER, bundled_examples, demo_workspace, examples_in

    names = [example.name for example in bundled_examples()]
    if (name := name or STARTER) not in names:
        raise NotFound(f"There is no example {name!r}.{suggest(name, names)} The examples: {', '.join(names)}.")
    workspace, remarks = demo_workspace()
    example = next(example for example in examples_in(workspace) if example.name == name)
    for remark in remarks:
        output.say(remark, "yellow")
    if _has_screen() and not any(reporting.values()):
        _open_tui(workspace, shared, demo=True, agent=example.agent)
        output.say(f"The demo's files and runs are in {workspace}. `workbench init` starts a workspace of your own.")
        return 0

    from workbench.cli.report import Report

    output.say(f"This demo of {name} is scripted: its tools really run, but its model replies are written in advance.")
    output.say("To use a real model: `workbench init --examples`, set ANTHROPIC_API_KEY, then `workbench run`.")
    output.say(f"To look at this run afterwards: workbench --dir {shlex.quote(str(workspace))}")
    report, input = Report(**reporting), example.inputs[0]
    return with_bench(
        Shared(str(workspace), shared.person),
        lambda bench: report.follow(
            bench, lambda listener: bench.run(example.agent, input, script=example.script, on_event=listener)
        ),
    )


@command("replay")
@click.argument("run", shell_complete=completion.runs)
@json_option
def replay(shared: Shared, run: str, as_json: bool) -> int:
    """Step through a run in the TUI. When piped, print its steps in order."""
    if _has_screen() and not as_json:
        import asyncio

        workspace, run_id = asyncio.run(_locate(shared, run))
        _open_tui(workspace, shared, replay=run_id)
        return 0
    return with_bench(shared, lambda bench: _print_steps(bench, run, as_json))


async def _locate(shared: Shared, run: str) -> tuple[Path, str]:
    from workbench.api.workbench import Workbench

    async with Workbench.open(shared.dir, person=shared.person) as bench:
        return bench.inspector.folder, (await bench.result(run)).run_id


async def _print_steps(bench: "Workbench", run: str, as_json: bool) -> None:
    from datetime import datetime

    from workbench.cli.summaries import decisions, figures, outcome, summary
    from workbench.display.text import one_line

    if as_json:
        output.data(await bench.steps(run))
        return
    result = await bench.result(run)
    rows: list[list[str | tuple[str, str]]] = []
    for event in await bench.events(run):
        elapsed = datetime.fromisoformat(event["at"]) - datetime.fromisoformat(result.started_at)
        when, where = f"+{duration(round(elapsed.total_seconds() * 1000))}", event["path"] or result.agent
        if event["type"] == "step_started":
            rows.append([when, f"{GLYPHS['running']} {where}", "", one_line(event["input"] or "", 400)])
        elif event["type"] == "step_finished":
            rows.append([when, f"{GLYPHS[event['status']]} {where}", figures(event), outcome(event, 400)])
            rows += [["", "", "", decision] for decision in decisions(event)]
        elif event["type"] == "question_asked":
            rows.append([when, f"{GLYPHS['paused']} {where}", "", event["question"]])
        elif event["type"] == "retry":
            rows.append([when, f"↻ {where}", "", event["message"]])
    if rows:
        output.table([], rows)
    output.line((summary(result, await bench.inspector.state(run)), COLOURS[result.status]))


def _has_screen() -> bool:
    return os.isatty(0) and os.isatty(1)


def _open_tui(
    workspace: Path, shared: Shared, *, demo: bool = False, agent: str | None = None, replay: str | None = None
) -> None:
    from workbench.tui import run_tui

    run_tui(workspace, person=shared.person, demo=demo, agent=agent, replay=replay)
