"""The greeting of a workspace that has nothing in it, or that is not there yet."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from workbench.errors import WorkbenchError
from workbench.tui.actions.table import ACTIONS
from workbench.tui.composer.keys import KEYS
from workbench.tui.composer.menu import Item, Menu
from workbench.tui.preferences import read_preferences
from workbench.tui.themes import Themed

if TYPE_CHECKING:
    from workbench.tui.main_screen import MainScreen

Beginning = Literal["starter", "examples", "agent", "graph"]

_BEGINNINGS: dict[Beginning, tuple[str, str]] = {
    "starter": ("A starter", "support triage, ready to run and to change"),
    "examples": ("All the examples", "loops, fan-outs, teams and more"),
    "agent": ("A new agent", "a prompt, and tools if it needs any"),
    "graph": ("A new graph", "agents, tools and questions, wired together"),
}


def _greeting(intro: str, choose: Callable[[Beginning], object]) -> Menu:
    items = [
        Item(label, partial(choose, beginning), about, str(number))
        for number, (beginning, (label, about)) in enumerate(_BEGINNINGS.items(), 1)
    ]
    return Menu("Welcome to workbench", items, f"{intro}\nWhat would you like to begin with?")


class Greeter(Themed[Beginning]):
    """It asks before there is a folder for the store, and writes nothing."""

    CSS_PATH = "../app.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, folder: Path) -> None:
        self._folder, self._preferences = folder, read_preferences([*ACTIONS, *KEYS])
        super().__init__(self._preferences.theme)

    def on_mount(self) -> None:
        self.set_keymap(self._preferences.keys)
        intro = f"There is no workspace here yet. Once you choose, it is made in\n{self._folder}\n"
        self.push_screen(_greeting(intro, self.exit), lambda _: self.exit())

    def action_help_quit(self) -> None:
        self.exit()


def found_workspace(folder: Path) -> Beginning | None:
    """Make the folder, unless the user leaves without choosing."""
    if beginning := Greeter(folder).run():
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise WorkbenchError(f"{folder} cannot be made: {error.strerror}. Start in another folder.") from None
    return beginning


async def greet(main: "MainScreen", chosen: Beginning | None = None) -> None:
    if chosen:
        await _begin(main, chosen)
    else:
        await main.app.push_screen(_greeting("This workspace has no agents yet.", partial(_begin, main)))


async def _begin(main: "MainScreen", beginning: Beginning) -> None:
    from workbench.api.examples import bundled_examples, write_examples
    from workbench.tui.composer.context import ComposerContext
    from workbench.tui.composer.opening import new_agent, new_graph

    shop = await ComposerContext.open(main)
    if beginning in ("agent", "graph"):
        await (new_agent if beginning == "agent" else new_graph)(shop)
        return
    examples = bundled_examples()[: 1 if beginning == "starter" else None]
    write_examples(shop.folder, [example.name for example in examples])
    await shop.reload()
    shop.select(examples[0].agent)
    keys = main.session.keys
    main.notify(f"Press {keys['new_run']} to run {examples[0].agent}, or {keys['compose']} to change it.")
