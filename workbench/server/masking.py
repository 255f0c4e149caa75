"""Definitions as they may leave the server: with their prompts, but with no setting that could be a secret."""

import os
from dataclasses import replace

from workbench.definitions.builtins import BUILTINS
from workbench.definitions.catalog import Catalog
from workbench.definitions.models import Tool
from workbench.definitions.problems import Problem
from workbench.records.plan import Plan
from workbench.records.workspace import WorkspaceSnapshot

COMMANDS = tuple(name for name, builtin in BUILTINS.items() if builtin.starts_programs or builtin.calls_a_server)
"""The built-ins that start a program or call a server. Their definitions are neither shown nor written over HTTP."""


def masked_plan(plan: Plan) -> Plan:
    """Return the plan with null for each private setting."""
    return plan.model_copy(update={"tools": _masked_tools(plan.tools)})


def masked_snapshot(snapshot: WorkspaceSnapshot, catalog: Catalog) -> WorkspaceSnapshot:
    """Return the workspace with null for each private setting. Examples are left out, as their scripts are files."""
    listed = {
        name: item._replace(problems=masked_problems(item.problems, catalog), example=None)
        for name, item in snapshot.listed.items()
    }
    return replace(snapshot, listed=listed, tools=_masked_tools(snapshot.tools))


def masked_problems(problems: list[Problem], catalog: Catalog) -> list[Problem]:
    """Name files from the workspace. A message may quote its file, so it is kept only for one that anyone may read."""
    readable = {catalog.files.get(name) for name in catalog.agents}
    masked = []
    for problem in problems:
        file = catalog.folder / problem.file
        message = "`workbench check` on the server says what is wrong here."
        if file in readable:
            message = problem.message.replace(f"{catalog.folder}/", "")
        masked.append(replace(problem, file=os.path.relpath(file, catalog.folder), message=message))
    return masked


def _masked_tools(tools: dict[str, Tool]) -> dict[str, Tool]:
    return {name: _masked(tool) for name, tool in tools.items()}


def _masked(tool: Tool) -> Tool:
    if tool.builtin and tool.implementation not in COMMANDS:
        return tool
    return tool.model_copy(update={"config": dict.fromkeys(tool.config)})
