"""The commands that set a workspace up: `init`, `allow` and `doctor`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import command, json_option
from workbench.cli.session import Invocation, with_client
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.api.client import LocalClient


@command("init")
@click.argument("folder", metavar="[DIR]", required=False, shell_complete=completion.folders)
@click.option("--examples", is_flag=True, help="Write all the bundled examples, not only the starter.")
def init(invocation: Invocation, folder: str | None, examples: bool) -> None:
    """Write a starter workspace in DIR (agents/ if left out)."""
    from workbench.api.examples import STARTER, bundled_examples, examples_in, write_examples
    from workbench.definitions.parsing.includes import advice_to_include
    from workbench.definitions.workspace import resolve_path

    workspace = resolve_path(Path(), folder or invocation.dir or os.environ.get("WORKBENCH_DIR") or "agents")
    names = [example.name for example in bundled_examples()] if examples else [STARTER]
    # Asking for all the examples after the starter adds the rest.
    if missing := [name for name in names if not (workspace / name).exists()]:
        names = missing
    write_examples(workspace, names)
    first = next(example for example in examples_in(workspace) if example.name in names and example.inputs)
    where = "" if workspace == Path.cwd().resolve() / "agents" else f" --dir {_for_shell(workspace)}"
    output.say(f"Wrote {', '.join(names)} in {_for_shell(workspace)}. Next:")
    output.say(f"  workbench{where}    opens the TUI")
    if isinstance(first.inputs[0], str):
        run = f"workbench{where} run {first.agent} {shlex.quote(first.inputs[0])}"
        output.say(f"  {run}    needs ANTHROPIC_API_KEY, or a local server in workbench.toml")
        output.say(f"  {run} --script {_for_shell(first.script)}    needs no model")
    if advice := advice_to_include(workspace):
        output.say(advice)


@command("allow")
@click.argument("folder", metavar="DIR", shell_complete=completion.folders)
def allow(invocation: Invocation, folder: str) -> None:
    """Let tools touch a folder outside the workspace."""
    from workbench.definitions.workspace import allow_folder, find_workspace

    workspace = find_workspace(invocation.dir)
    if allow_folder(workspace, Path(folder)):
        output.say(f"Allowed {folder}, in {output.short_path(workspace / 'workbench.toml')}.")
    else:
        output.say(f"{folder} is already allowed.")


@command("doctor")
@click.option("--probe", is_flag=True, help="Also make a few tiny calls on each tier, to see what its model can do.")
@json_option
def doctor(invocation: Invocation, probe: bool, as_json: bool) -> int:
    """Say what is set up and what is missing. It calls no model, unless asked to."""
    from workbench.api.doctor import Diagnosis, Health, diagnose_python, diagnose_workspace

    found = [diagnose_python()]

    async def work(client: "LocalClient") -> None:
        found.extend(await diagnose_workspace(client))
        if probe:
            from workbench.api.probe import probe_tiers

            found.extend(await probe_tiers(await client.catalog()))

    try:
        with_client(invocation, work)
    except WorkbenchError as error:
        found.append(Diagnosis("workspace", Health.ERROR, str(error)))
    if as_json:
        output.data([diagnosis._asdict() for diagnosis in found])
    else:
        marks = {Health.OK: ("✓", "green"), Health.WARNING: ("!", "yellow"), Health.ERROR: ("✗", "red")}
        width = max(13, *(len(diagnosis.subject) for diagnosis in found))
        for diagnosis in found:
            message = diagnosis.message.replace("\n", "\n" + " " * (width + 3))
            output.line(marks[diagnosis.status], f" {diagnosis.subject:{width}} ", message)
    return 1 if any(diagnosis.status == Health.ERROR for diagnosis in found) else 0


def _for_shell(path: Path) -> str:
    return shlex.quote(output.short_path(path))
