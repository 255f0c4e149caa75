"""Opens the right screen for a definition, old or new."""

from functools import partial
from pathlib import Path

from workbench.editing import Draft
from workbench.errors import WorkbenchError
from workbench.tui.composer.context import ComposerContext, name_of, node_field
from workbench.tui.composer.creating import new_agent, new_question, new_tool
from workbench.tui.composer.definition_form import DefinitionForm, GraphNaming, NewDefinition
from workbench.tui.composer.graph_screen import GraphScreen
from workbench.tui.composer.menu import Menu, MenuItem
from workbench.tui.composer.specs import agent_specs, naming_specs, tool_specs

__all__ = ["choose_new", "compose", "compose_file", "new_agent", "new_graph", "node_field"]


async def compose(context: ComposerContext, name: str, node: str | None = None) -> None:
    """Open the definition that has this name. In a graph, `node` is selected."""
    path, _line = context.catalog.locate(name)
    await compose_file(context, path, node)


async def compose_file(context: ComposerContext, path: Path, node: str | None = None) -> None:
    """Open a file in the tool form, the graph screen or the agent form, whichever fits what it defines."""
    specs = None
    try:
        if context.catalog.is_included(path):
            raise WorkbenchError(f"{path.name} is included from another program, so the composer does not change it.")
        draft = Draft.open(path)
        if (implementation := draft.data.get("implementation")) is not None:
            specs = tool_specs(context, str(implementation))
    except WorkbenchError as error:
        reason = str(error).replace(f"{context.folder}/", "")
        raise WorkbenchError(f"{reason}\nPress {context.session.keys['edit']} to open it in your editor.") from None
    if specs:
        await context.app.push_screen(DefinitionForm(context, "tool", specs, draft, lambda _: None))
    elif draft.data.get("graph") is not None:
        await _open_graph(context, draft, node)
    else:
        specs = agent_specs(context, name_of(draft))
        await context.app.push_screen(DefinitionForm(context, "agent", specs, draft, context.follow))


async def choose_new(context: ComposerContext) -> None:
    """Ask which kind of definition to make, and open its form."""
    items = [
        MenuItem("Agent", partial(new_agent, context), "a prompt, with tools or delegates if it needs any", "a"),
        MenuItem("Graph", partial(new_graph, context), "agents, tools and questions, wired together", "g"),
        MenuItem("Tool", partial(new_tool, context), "a built-in or Python tool with fixed settings", "t"),
        MenuItem("Question", partial(new_question, context), "a tool that asks a person", "q"),
    ]
    await context.app.push_screen(Menu("New", items))


async def new_graph(context: ComposerContext) -> None:
    """Ask for a new graph's name, and then open it in the graph screen."""
    definition = NewDefinition({"graph": {"nodes": []}}, context.folder)
    form = GraphNaming(context, "graph", naming_specs(), definition, partial(_open_graph, context))
    await context.app.push_screen(form)


async def _open_graph(context: ComposerContext, draft: Draft, node: str | None = None) -> None:
    await context.app.push_screen(GraphScreen(context, draft, node, partial(compose_file, context)))
