"""All that `check` finds: the faults in definitions, and tools that would be refused on this machine."""

from pathlib import Path

from workbench.definitions.catalog import Catalog
from workbench.definitions.problems import Problem, in_order
from workbench.definitions.workspace import allowed_folders
from workbench.tools.builtin.calling import preflight_problem


def problems_of(workspace: Path, catalog: Catalog, name: str | None = None) -> list[Problem]:
    """Return the problems of one definition and what it reaches, or of them all.

    The catalog may have been read from a copy of the workspace, with a draft in it.
    """
    problems = catalog.problems(name)
    allowed = allowed_folders(workspace, catalog.settings)
    names = catalog.reach(name) if name else catalog.files
    for tool in filter(None, map(catalog.tools.get, names)):
        if reason := preflight_problem(tool, workspace, allowed):
            field = "config.root" if "root" in tool.config else "config"
            file, line = catalog.locate(tool.name, field)
            problems.append(Problem("error", str(file), line, field, reason))
    return in_order(problems)
