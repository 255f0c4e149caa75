"""The ways in from the panes. The screens are imported when first opened, to keep the start quick."""

from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError
from workbench.tui.state.levels import target_of

if TYPE_CHECKING:
    from workbench.tui.composer.context import Workshop
    from workbench.tui.main_screen import Desk


async def edit(desk: "Desk") -> None:
    from workbench.tui.composer.editor import open_editor
    from workbench.tui.composer.opening import node_field

    shop, (name, node) = await _workshop(desk), _selection(desk)
    listed = desk.session.shelf.listed.get(name)
    if listed and listed.errors and node is None:
        error = next(problem for problem in listed.problems if problem.severity == "error")
        open_editor(desk.app, shop.folder / error.file, error.line or 1)
    else:
        open_editor(desk.app, *shop.catalog.locate(name, node_field(shop, name, node)))


async def compose(desk: "Desk") -> None:
    from workbench.tui.composer import opening

    shop, (name, node) = await _workshop(desk), _selection(desk)
    if listed := desk.session.shelf.listed.get(name):
        await opening.compose_file(shop, shop.folder / listed.file, node)
    else:
        await opening.compose(shop, name)


async def new(desk: "Desk") -> None:
    from workbench.tui.composer.opening import choose_new

    await choose_new(await _workshop(desk))


async def list_tools(desk: "Desk") -> None:
    from workbench.tui.composer.tools_screen import ToolsSheet

    await desk.app.push_screen(ToolsSheet(await _workshop(desk)))


async def _workshop(desk: "Desk") -> "Workshop":
    from workbench.tui.composer.context import Workshop

    return await Workshop.open(desk)


def _selection(desk: "Desk") -> tuple[str, str | None]:
    """The name of a definition, and the node if that is a graph and one is selected."""
    session = desk.session
    if session.agent is None:
        raise WorkbenchError(f"There is no agent yet. Press {session.keys['new']} to make one.")
    if desk.pane in (desk.agents, desk.runs) or session.drawn is None:
        return session.agent, None
    if session.drawn.graph or session.box is None:
        return session.drawn.name, session.box
    return target_of(session.drawn, session.box) or session.drawn.name, None
