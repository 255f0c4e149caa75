"""What the panes that list rows under a filter share: the field, and the keys that enter and leave it."""

from textual.app import ComposeResult

from workbench.tui.panes.pane import Pane
from workbench.tui.state.session import Session
from workbench.tui.widgets.field import Field


class FilteredPane(Pane):
    """This is a pane with a filter above its view. The filter is hidden until it is used."""

    def __init__(self, session: Session, placeholder: str) -> None:
        super().__init__(session)
        self.filter = Field(placeholder=placeholder)
        self.filter.display = False

    def compose(self) -> ComposeResult:
        """Lay out the filter and the list."""
        yield self.filter
        yield self.view

    def start_filter(self) -> None:
        """Show the filter and give it the focus."""
        self.filter.display = True
        self.screen.set_focus(self.filter)

    def leave_filter(self) -> None:
        """Give the focus to the list. The filter stays in view if it holds any text."""
        self.screen.set_focus(self.view)
        self.filter.display = bool(self.filter.value)

    def back(self) -> bool:
        """Clear and hide the filter, if it is shown. The selection stays."""
        if not self.filter.display:
            return False
        self.filter.value = ""
        self.leave_filter()
        return True
