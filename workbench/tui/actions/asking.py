"""How an action asks the user before it goes on: with a menu, or with a question to agree to."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from workbench.tui.actions.screen import ActionScreen
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.text import Part


class Choice(NamedTuple):
    """A row of a menu, and what choosing it does."""

    left: list[Part]
    right: list[Part]
    take: Callable[[], Awaitable[object]]


async def offer(screen: ActionScreen, title: str, about: str, choices: list[Choice]) -> None:
    """Open a menu, and take the choice that the user makes."""
    from workbench.tui.dialogs.pick import PickDialog

    def chosen(number: int | None) -> None:
        if number is not None:
            screen.operations.spawn(choices[number].take())

    await screen.app.push_screen(PickDialog(title, about, [(choice.left, choice.right) for choice in choices]), chosen)


async def confirm(screen: ActionScreen, dialog: ConfirmDialog, work: Callable[[], Awaitable[object]]) -> None:
    """Ask a question, and do the work if the user agrees."""

    def decided(reply: str | None) -> None:
        if reply is not None:
            screen.operations.spawn(work())

    await screen.app.push_screen(dialog, decided)
