"""All that `check` finds: the faults in definitions, and tools that would be refused on this machine."""

from pathlib import Path

from workbench.definitions.catalog import Catalog
from workbench.definitions.problems import Problem, in_order
from workbench.definitions.workspace import allowed_folders
from workbench.tools.builtin.calling import refusal


def problems_of(workspace: Path, catalog: Catalog, name: str | None = None) -> list[Problem]:
    """The catalog may have been read from a copy of the workspace, with a draft in it."""
    problems, allowed = catalog.problems(name), allowed_folders(workspace, catalog.settings)
    for tool in filter(None, map(catalog.tools.get, catalog.reach(name) if name else catalog.files)):
        if reason := refusal(tool, workspace, allowed):
            field = "config.root" if "root" in tool.config else "config"
            file, line = catalog.locate(tool.name, field)
            problems.append(Problem("error", str(file), line, field, reason))
    return in_order(problems)
