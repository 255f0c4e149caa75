"""What actions, the bars and the composer need of the main screen. It imports them, so they cannot import it."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from textual.app import App

from workbench.tui.panes.agents import AgentsPane
from workbench.tui.panes.chat import ChatPane
from workbench.tui.panes.detail import DetailPane
from workbench.tui.panes.graph import GraphPane
from workbench.tui.panes.pane import Pane
from workbench.tui.panes.questions import QuestionsPane
from workbench.tui.panes.runs import RunsPane
from workbench.tui.panes.steps import StepsPane
from workbench.tui.state.operations import Operations
from workbench.tui.state.replay import Player
from workbench.tui.state.session import Session


class ActionScreen(Protocol):
    """The screen that an action works on."""

    session: Session
    operations: Operations
    player: Player
    remapped: Mapping[str, str]
    """The user's own keys, by the id of their action."""

    agents: AgentsPane
    runs: RunsPane
    graph: GraphPane
    chat: ChatPane
    steps: StepsPane
    detail: DetailPane
    questions: QuestionsPane
    pane: Pane
    """The pane that has the focus."""
    came_from: Pane
    """The pane to go back to from the detail or the questions."""
    is_zoomed: bool

    @property
    def app(self) -> App[object]:
        """The application, which opens dialogs and shows notices."""

    @property
    def numbered(self) -> Sequence[Pane]:
        """The panes that the keys 1 to 5 go to."""

    @property
    def is_typing(self) -> bool:
        """Whether letters go into a text box, and so cannot run actions."""

    def show(self, pane: Pane) -> None:
        """Bring a pane into view and give it the focus."""

    def show_number(self, number: int) -> None:
        """Show the pane that has this number in its title."""

    def show_next(self, by: int) -> None:
        """Show the next pane, or with -1 the previous one."""

    def toggle_zoom(self) -> None:
        """Let the current pane fill the screen, or bring the others back."""

    async def action_act(self, id: str) -> None:
        """Run the action with this id, if it applies now."""

    # The help and the composer are built from the table of actions, so the table cannot import them.

    async def show_help(self) -> None:
        """Open the list of keys."""

    async def compose_selection(self) -> None:
        """Open what is selected in the composer."""

    async def compose_new(self) -> None:
        """Open the composer for a new definition."""

    async def edit_selection(self) -> None:
        """Open what is selected in the user's editor."""

    async def list_tools(self) -> None:
        """Open the list of the workspace's tools."""
