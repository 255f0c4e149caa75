"""How the panes open the composer. Its screens are imported when first opened, to keep the start quick."""

from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError
from workbench.records.enums import StepKind
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.state.levels import target_of
from workbench.tui.state.tree import agent_at

if TYPE_CHECKING:
    from workbench.tui.composer.context import ComposerContext


async def edit(screen: ActionScreen) -> None:
    """Open the selected definition in the user's editor: at the selected node, or else at its first error."""
    from workbench.tui.composer.context import node_field
    from workbench.tui.composer.editor import open_editor

    context = await open_context(screen)
    name, node = _selection(screen)
    listed = screen.session.snapshot.listed.get(name)
    if listed and listed.errors and node is None:
        error = next(problem for problem in listed.problems if problem.severity == "error")
        open_editor(screen.app, context.folder / error.file, error.line or 1)
    else:
        open_editor(screen.app, *context.catalog.locate(name, node_field(context, name, node)))


async def compose(screen: ActionScreen) -> None:
    """Open the selected definition in the composer."""
    from workbench.tui.composer import opening

    context = await open_context(screen)
    name, node = _selection(screen)
    if listed := screen.session.snapshot.listed.get(name):
        await opening.compose_file(context, context.folder / listed.file, node)
    else:
        await opening.compose(context, name)


async def new(screen: ActionScreen) -> None:
    """Ask which kind of definition to make, and open its form."""
    from workbench.tui.composer.opening import choose_new

    await choose_new(await open_context(screen))


async def list_tools(screen: ActionScreen) -> None:
    """Open the list of the workspace's tools."""
    from workbench.tui.composer.tools_screen import ToolsScreen

    await screen.app.push_screen(ToolsScreen(await open_context(screen)))


async def open_context(screen: ActionScreen) -> "ComposerContext":
    """Read the workspace's definitions for the composer."""
    from workbench.tui.composer.context import ComposerContext
    from workbench.tui.composer.opening import compose_file

    return ComposerContext(screen, await screen.operations.client.catalog(), compose_file)


def _selection(screen: ActionScreen) -> tuple[str, str | None]:
    """Return the name of the selected definition, and the selected node if it is a graph."""
    session = screen.session
    if session.agent is None:
        raise WorkbenchError(f"There is no agent yet. Press {session.keys['new']} to make one.")
    if screen.pane in (screen.agents, screen.runs) or session.drawn is None:
        return session.agent, None
    if screen.pane in (screen.steps, screen.detail) and session.state and (step := session.step):
        if step.kind == StepKind.FANOUT and step.name in session.agents:
            return step.name, None
        is_defined_tool = step.kind == StepKind.TOOL and step.name in session.tools
        if not is_defined_tool and (agent := agent_at(session.state, step.path)):
            return agent.name, None
    if session.drawn.graph or session.box is None:
        return session.drawn.name, session.box
    return target_of(session.drawn, session.box) or session.drawn.name, None
