"""The functions that a program gives as `tools=`."""

import inspect
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from workbench.definitions.catalog import Catalog
from workbench.definitions.given_tools import GIVEN_FILE
from workbench.errors import WorkbenchError, suggest
from workbench.tools.python.loader import Function, summary_of

GivenTools: TypeAlias = Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]]
"""Functions by the name of their tool, or a list of functions that are named as their tools are."""


def given_functions(tools: GivenTools) -> dict[str, Function]:
    """Read each function's signature. Raises WorkbenchError for one that cannot be a tool."""
    if isinstance(tools, Mapping):
        return {name: _function(name, target) for name, target in tools.items()}
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise WorkbenchError(f"tools is a list of functions, or a dict of them by name, and not {tools!r:.60}.")
    return given_functions({getattr(target, "__name__", ""): target for target in tools})


def check_given_names(catalog: Catalog, names: Collection[str]) -> None:
    """Refuse the name of an agent. Warn of a likely typo, which would leave the real tool to act in a test."""
    for name in names:
        if name in catalog.agents:
            raise WorkbenchError(f"{name!r} is an agent, so no function can stand in for it. Give `run` a `script`.")
        is_new = catalog.files.get(name) == catalog.folder / GIVEN_FILE
        advice = suggest(name, catalog.tools.keys() - names) if is_new else ""
        if advice and not any(name in catalog.reach(user) for user in catalog.agents):
            warnings.warn(f"Nothing in the workspace uses the tool {name!r}.{advice}", stacklevel=1)


def _function(name: object, target: object) -> Function:
    if not callable(target):
        raise WorkbenchError(f"tools holds {target!r:.60}, which is not a function.")
    if not isinstance(name, str) or name in ("", "<lambda>"):
        raise WorkbenchError(f'The tool {target!r:.60} has no name. Write tools={{"its_name": function}}.')
    code = getattr(inspect.unwrap(target), "__code__", None)
    try:
        return Function(target, Path(code.co_filename if code else name), given_as=name)
    except Exception as error:  # Type hints can raise anything.
        raise WorkbenchError(f"The function given as {name!r} cannot be a tool. {summary_of(error)}") from error
