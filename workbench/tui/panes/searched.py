"""What the panes that can be searched share: the box, and the keys that enter and leave it."""

from textual.app import ComposeResult
from textual.widgets import Input

from workbench.tui.panes.pane import Pane
from workbench.tui.state.session import Session
from workbench.tui.widgets.searching import SearchBox


class SearchedPane(Pane):
    """This is a pane with a search box above its view. Subclasses implement `search` and `go_to_match`."""

    def __init__(self, session: Session, about: str) -> None:
        super().__init__(session)
        self.box = SearchBox(about)

    def compose(self) -> ComposeResult:
        """Lay out the box and the view."""
        yield self.box
        yield self.view

    def search(self) -> None:
        """Look for the box's text if it has changed, and go to a match."""
        raise NotImplementedError

    async def go_to_match(self, by: int) -> None:
        """Go to the next match, or with -1 to the previous one. With 0, only wait until the search has ended."""
        raise NotImplementedError

    def on_input_changed(self, _event: Input.Changed) -> None:
        """Search as the user types."""
        self.search()

    async def keep_search(self) -> None:
        """Leave the box for the view, with the matches still marked."""
        self.screen.set_focus(self.view)
        self.box.display = bool(self.box.sought)
        await self.go_to_match(0)

    def back(self) -> bool:
        """End the search, if there is one."""
        if not self.box.display:
            return False
        self.screen.set_focus(self.view)
        self.box.end()
        self.search()
        return True
