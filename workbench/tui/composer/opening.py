"""Opens the right screen for a definition, old or new."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from workbench.editing import Draft
from workbench.errors import WorkbenchError
from workbench.tui.composer.context import ComposerContext, name_of
from workbench.tui.composer.definition_form import Blank, DefinitionForm, GraphNaming
from workbench.tui.composer.menu import Item, Menu
from workbench.tui.composer.specs import agent_specs, naming_specs, tool_specs

Done = Callable[[Draft], object]


async def compose(shop: ComposerContext, name: str, node: str | None = None) -> None:
    await compose_file(shop, shop.catalog.locate(name)[0], node)


async def compose_file(shop: ComposerContext, path: Path, node: str | None = None) -> None:
    try:
        draft = Draft.open(path)
        implementation = draft.data.get("implementation")
        specs = None if implementation is None else tool_specs(shop, str(implementation))
    except WorkbenchError as error:
        reason = str(error).replace(f"{shop.folder}/", "")
        raise WorkbenchError(f"{reason}\nPress {shop.session.keys['edit']} to open it in your editor.") from None
    if specs:
        await shop.app.push_screen(DefinitionForm(shop, "tool", specs, draft, lambda _: None))
    elif draft.data.get("graph") is not None:
        await _open_graph(shop, draft, node)
    else:
        await shop.app.push_screen(DefinitionForm(shop, "agent", agent_specs(shop, name_of(draft)), draft, shop.follow))


async def choose_new(shop: ComposerContext) -> None:
    items = [
        Item("Agent", partial(new_agent, shop), "a prompt, with tools or delegates if it needs any", "a"),
        Item("Graph", partial(new_graph, shop), "agents, tools and questions, wired together", "g"),
        Item("Tool", partial(new_tool, shop), "a built-in or Python tool with fixed settings", "t"),
        Item("Question", partial(new_question, shop), "a tool that asks a person", "q"),
    ]
    await shop.app.push_screen(Menu("New", items))


async def new_agent(shop: ComposerContext, folder: Path | None = None, done: Done | None = None) -> None:
    blank = Blank({}, folder or shop.folder)
    await shop.app.push_screen(DefinitionForm(shop, "agent", agent_specs(shop, None), blank, done or shop.follow))


async def new_graph(shop: ComposerContext) -> None:
    blank = Blank({"graph": {"nodes": []}}, shop.folder)
    await shop.app.push_screen(GraphNaming(shop, "graph", naming_specs(), blank, partial(_open_graph, shop)))


async def new_tool(shop: ComposerContext, folder: Path | None = None, done: Done | None = None) -> None:
    """First the implementation, as the form is made from it."""
    tools = [e for e in shop.catalog.entries() if e.kind == "tool" and (e.file is None or e.file.suffix == ".py")]
    items = [
        Item(tool.name, partial(define_tool, shop, tool.name, folder, done), tool.description)
        for tool in sorted(tools, key=lambda tool: tool.file is None)
    ]
    await shop.app.push_screen(Menu("New tool: what does the work?", items))


async def new_question(shop: ComposerContext, folder: Path | None = None, done: Done | None = None) -> None:
    await define_tool(shop, "ask_human", folder, done)


async def define_tool(
    shop: ComposerContext, implementation: str, folder: Path | None = None, done: Done | None = None
) -> None:
    blank = Blank({"implementation": implementation}, folder or shop.folder)
    specs = tool_specs(shop, implementation)
    kind = "question" if implementation == "ask_human" else "tool"
    await shop.app.push_screen(DefinitionForm(shop, kind, specs, blank, done or shop.follow))


def node_field(shop: ComposerContext, graph: str, node: str | None) -> str:
    """Where a node is in the saved graph, for `Catalog.locate`."""
    agent = shop.catalog.agents.get(graph)
    ids = [each.id for each in agent.graph.nodes] if agent and agent.graph else []
    return f"graph.nodes.{ids.index(node)}" if node in ids else ""


async def _open_graph(shop: ComposerContext, draft: Draft, node: str | None = None) -> None:
    from workbench.tui.composer.graph_screen import GraphScreen  # which opens other definitions through this module

    await shop.app.push_screen(GraphScreen(shop, draft, node))
