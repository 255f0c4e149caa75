"""`doctor`."""

import platform
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, NamedTuple

from workbench.cli import output
from workbench.cli.options import Shared, command, json_option
from workbench.cli.session import with_bench
from workbench.display.formatting import count
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


class Finding(NamedTuple):
    subject: str
    status: str
    message: str


@command("doctor")
@json_option
def doctor(shared: Shared, as_json: bool) -> int:
    """Say what is set up and what is missing. It calls no model."""
    findings = [Finding("python", "ok", f"{platform.python_version()} on {platform.system()}")]

    async def work(bench: "Workbench") -> None:
        findings.extend([finding async for finding in _examine(bench)])

    try:
        with_bench(shared, work)
    except WorkbenchError as error:
        findings.append(Finding("workspace", "error", str(error)))
    if as_json:
        output.data([finding._asdict() for finding in findings])
    for subject, status, message in () if as_json else findings:
        output.line(_MARKS[status], f" {subject:14}", message.replace("\n", "\n" + " " * 16))
    return 1 if any(finding.status == "error" for finding in findings) else 0


async def _examine(bench: "Workbench") -> AsyncIterator[Finding]:
    from workbench.providers.endpoint import endpoint_of
    from workbench.providers.prices import rates_of
    from workbench.tools.builtin.isolation import offline_wrapper

    catalog = await bench.inspector.catalog()
    yield Finding("workspace", "ok", f"{catalog.folder}, as {bench.person}")
    if errors := sum(problem.severity == "error" for problem in await bench.check()):
        yield Finding("definitions", "error", f"{count(errors, 'error')}. `workbench check` lists them.")
    else:
        yield Finding("definitions", "ok", count(len(catalog.agents), "agent"))

    try:
        await (await bench.inspector.history()).require_sound_file()
        questions, interrupted = await bench.pending(), await bench.runs(status="interrupted", limit=1)
    except WorkbenchError as error:
        yield Finding("store", "error", str(error))
    else:
        yield Finding("store", "ok", f"{bench.inspector.home}, with {count(len(questions), 'open question')}")
        if interrupted:
            yield Finding("runs", "warning", "Some are interrupted. `workbench resume --all` carries them on.")

    explained = False
    for name, tier in catalog.settings.models.items():
        try:
            host = endpoint_of(name, tier).host
        except WorkbenchError as error:
            # The ways to reach a model take several lines, and are listed once.
            lengthy = "\n" in str(error)
            message = str(error).partition(". ")[0] + "." if lengthy and explained else str(error)
            yield Finding(f"tier {name}", "warning", message)
            explained = explained or lengthy
        else:
            unpriced = "" if rates_of(tier) else "; it has no `price`, so it cannot run under a budget"
            yield Finding(f"tier {name}", "warning" if unpriced else "ok", f"{tier.model} at {host}{unpriced}")

    if offline_wrapper() is None:
        yield Finding(
            "commands", "warning", "`network: false` cannot be enforced here, so runs that use it are refused."
        )
    else:
        yield Finding("commands", "ok", "`network: false` can be enforced")
