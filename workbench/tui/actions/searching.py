"""The actions that search the steps or the detail."""

from workbench.tui.actions.screen import ActionScreen
from workbench.tui.panes.searched import SearchedPane


def can_search(screen: ActionScreen) -> bool:
    """Tell whether the current pane has something to search."""
    return screen.pane is screen.detail or (screen.pane is screen.steps and screen.session.run_id is not None)


def begin(screen: ActionScreen) -> None:
    """Put the cursor in the current pane's search box."""
    _searched(screen).box.begin()


def is_typing(screen: ActionScreen) -> bool:
    """Tell whether a search is being typed."""
    return isinstance(screen.pane, SearchedPane) and screen.pane.box.is_typed_in


async def keep(screen: ActionScreen) -> None:
    """Stop typing, and stay at the match."""
    await _searched(screen).keep_search()


def has_search(screen: ActionScreen) -> bool:
    """Tell whether the current pane marks the matches of a search."""
    return isinstance(screen.pane, SearchedPane) and bool(screen.pane.box.sought or screen.steps.box.sought)


async def go_on(screen: ActionScreen) -> None:
    """Go to the current pane's next match."""
    await _searched(screen).go_to_match(1)


async def go_back(screen: ActionScreen) -> None:
    """Go to the current pane's previous match."""
    await _searched(screen).go_to_match(-1)


def _searched(screen: ActionScreen) -> SearchedPane:
    assert isinstance(screen.pane, SearchedPane)
    return screen.pane
