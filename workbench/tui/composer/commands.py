"""The ways in from the panes. The screens are imported when first opened, to keep the start quick."""

from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError
from workbench.tui.state.levels import target_of

if TYPE_CHECKING:
    from workbench.tui.composer.context import ComposerContext
    from workbench.tui.main_screen import MainScreen


async def edit(main: "MainScreen") -> None:
    from workbench.tui.composer.editor import open_editor
    from workbench.tui.composer.opening import node_field

    shop, (name, node) = await _workshop(main), _selection(main)
    listed = main.session.snapshot.listed.get(name)
    if listed and listed.errors and node is None:
        error = next(problem for problem in listed.problems if problem.severity == "error")
        open_editor(main.app, shop.folder / error.file, error.line or 1)
    else:
        open_editor(main.app, *shop.catalog.locate(name, node_field(shop, name, node)))


async def compose(main: "MainScreen") -> None:
    from workbench.tui.composer import opening

    shop, (name, node) = await _workshop(main), _selection(main)
    if listed := main.session.snapshot.listed.get(name):
        await opening.compose_file(shop, shop.folder / listed.file, node)
    else:
        await opening.compose(shop, name)


async def new(main: "MainScreen") -> None:
    from workbench.tui.composer.opening import choose_new

    await choose_new(await _workshop(main))


async def list_tools(main: "MainScreen") -> None:
    from workbench.tui.composer.tools_screen import ToolsScreen

    await main.app.push_screen(ToolsScreen(await _workshop(main)))


async def _workshop(main: "MainScreen") -> "ComposerContext":
    from workbench.tui.composer.context import ComposerContext

    return await ComposerContext.open(main)


def _selection(main: "MainScreen") -> tuple[str, str | None]:
    """The name of a definition, and the node if that is a graph and one is selected."""
    session = main.session
    if session.agent is None:
        raise WorkbenchError(f"There is no agent yet. Press {session.keys['new']} to make one.")
    if main.pane in (main.agents, main.runs) or session.drawn is None:
        return session.agent, None
    if session.drawn.graph or session.box is None:
        return session.drawn.name, session.box
    return target_of(session.drawn, session.box) or session.drawn.name, None
