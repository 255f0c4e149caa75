"""Opens the form for a new agent, tool or question."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from workbench.definitions.builtins import ASK_HUMAN
from workbench.editing import Draft
from workbench.tui.composer.context import ComposerContext
from workbench.tui.composer.definition_form import DefinitionForm, NewDefinition
from workbench.tui.composer.menu import Menu, MenuItem
from workbench.tui.composer.specs import agent_specs, tool_specs

OnSaved = Callable[[Draft], object]
"""What to do with a definition once it is saved. By default it is selected in the panes."""


async def new_agent(context: ComposerContext, folder: Path | None = None, done: OnSaved | None = None) -> None:
    """Open the form for a new agent, whose file goes in `folder` or else at the top of the workspace."""
    definition = NewDefinition({}, folder or context.folder)
    form = DefinitionForm(context, "agent", agent_specs(context, None), definition, done or context.follow)
    await context.app.push_screen(form)


async def new_tool(context: ComposerContext, folder: Path | None = None, done: OnSaved | None = None) -> None:
    """Ask for a new tool's implementation, which decides the fields of its form, and then open that form."""
    tools = [entry for entry in context.catalog.entries() if entry.kind == "tool"]
    python_tools = [tool for tool in tools if tool.file and tool.file.suffix == ".py"]
    builtins = [tool for tool in tools if tool.file is None]
    items = [
        MenuItem(tool.name, partial(define_tool, context, tool.name, folder, done), tool.description)
        for tool in python_tools + builtins
    ]
    await context.app.push_screen(Menu("New tool: what does the work?", items))


async def new_question(context: ComposerContext, folder: Path | None = None, done: OnSaved | None = None) -> None:
    """Open the form for a new tool that asks a person a question."""
    await define_tool(context, ASK_HUMAN.name, folder, done)


async def define_tool(
    context: ComposerContext, implementation: str, folder: Path | None = None, done: OnSaved | None = None
) -> None:
    """Open the form for a new tool definition that gives settings to a built-in or Python tool."""
    definition = NewDefinition({"implementation": implementation}, folder or context.folder)
    specs = tool_specs(context, implementation)
    kind = "question" if implementation == ASK_HUMAN.name else "tool"
    await context.app.push_screen(DefinitionForm(context, kind, specs, definition, done or context.follow))
