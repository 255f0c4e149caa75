"""The greeting of a workspace that has nothing in it, or that is not there yet."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from workbench.errors import WorkbenchError
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.actions.table import ACTIONS
from workbench.tui.composer.commands import open_context
from workbench.tui.composer.keys import KEYS
from workbench.tui.composer.menu import Menu, MenuItem
from workbench.tui.preferences import read_preferences
from workbench.tui.themes import Themed

Beginning = Literal["starter", "examples", "agent", "graph"]

_BEGINNINGS: dict[Beginning, tuple[str, str]] = {
    "starter": ("A starter", "support triage, ready to run and to change"),
    "examples": ("All the examples", "loops, fan-outs, teams and more"),
    "agent": ("A new agent", "a prompt, and tools if it needs any"),
    "graph": ("A new graph", "agents, tools and questions, wired together"),
}


def _greeting(intro: str, choose: Callable[[Beginning], object]) -> Menu:
    items = [
        MenuItem(label, partial(choose, beginning), about, str(number))
        for number, (beginning, (label, about)) in enumerate(_BEGINNINGS.items(), 1)
    ]
    return Menu("Welcome to workbench", items, f"{intro}\nWhat would you like to begin with?")


class Greeter(Themed[Beginning]):
    """A small app that asks what to begin with, before there is a folder for the store. It writes nothing."""

    CSS_PATH = "../app.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._preferences = read_preferences([*ACTIONS, *KEYS])
        super().__init__(self._preferences.theme)

    def on_mount(self) -> None:
        """Open the menu."""
        self.set_keymap(self._preferences.keys)
        intro = f"There is no workspace here yet. Once you choose, it is made in\n{self._folder}\n"
        self.push_screen(_greeting(intro, self.exit), lambda _: self.exit())

    def action_help_quit(self) -> None:
        """Leave on ctrl+c, where Textual would only say how to quit."""
        self.exit()


def offer_new_workspace(folder: Path) -> Beginning | None:
    """Ask what to begin with, and make the folder. Returns None if the user leaves without choosing."""
    if beginning := Greeter(folder).run():
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise WorkbenchError(f"{folder} cannot be made: {error.strerror}. Start in another folder.") from None
    return beginning


async def greet(screen: ActionScreen, chosen: Beginning | None = None) -> None:
    """Begin an empty workspace with what was chosen, or ask what to begin with."""
    if chosen:
        await _begin(screen, chosen)
    else:
        await screen.app.push_screen(_greeting("This workspace has no agents yet.", partial(_begin, screen)))


async def _begin(screen: ActionScreen, beginning: Beginning) -> None:
    from workbench.api.examples import bundled_examples, write_examples
    from workbench.tui.composer.creating import new_agent
    from workbench.tui.composer.opening import new_graph

    context = await open_context(screen)
    if beginning == "agent":
        await new_agent(context)
        return
    if beginning == "graph":
        await new_graph(context)
        return
    examples = bundled_examples()
    if beginning == "starter":
        examples = examples[:1]
    write_examples(context.folder, [example.name for example in examples])
    await context.reload()
    context.select(examples[0].agent)
    keys = screen.session.keys
    screen.app.notify(f"Press {keys['new_run']} to run {examples[0].agent}, or {keys['compose']} to change it.")
