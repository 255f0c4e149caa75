"""Every key, and what the signs mean."""

from collections.abc import Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen

from workbench.display.formatting import GLYPHS
from workbench.tui.actions.table import GROUPS, key_names
from workbench.tui.preferences import preferences_file
from workbench.tui.render.blocks import Block, line, note, section
from workbench.tui.text import BREAKPOINT, DIM, FORKED, KEY, SCRIPTED, Part, joined, status_part
from workbench.tui.widgets.document import Document


class Help(ModalScreen[None]):
    """This dialog lists the keys of every action, and explains the signs."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,?", "dismiss", priority=True),
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "move(-15)"),
        Binding("pagedown,space", "move(15)"),
    ]

    def __init__(self, remapped: Mapping[str, str]) -> None:
        super().__init__()
        self._page = Document()
        self._blocks = _keys(remapped)[1:] + _signs()  # The page needs no blank line above its first heading.

    def compose(self) -> ComposeResult:
        """Lay out the page."""
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Help"
            dialog.border_subtitle = "↑↓ scroll · esc close"
            yield self._page

    def on_mount(self) -> None:
        """Fill the page."""
        self._page.show(self._blocks)

    def action_move(self, by: int) -> None:
        """Scroll by that many lines."""
        self._page.move(by)


def _keys(remapped: Mapping[str, str]) -> list[Block]:
    blocks = []
    for group, actions in GROUPS.items():
        rows = []
        for action in actions:
            keys = " ".join(key_names(action, remapped))
            rows.append(line(Part(f"{action.title:<42}"), Part(action.id, DIM), lead=(Part(f"  {keys:<12}", KEY),)))
        blocks += section(group, rows)
    advice = f'To change a key, put its id under [keys] in {preferences_file()}, as in: new_run = "f5"'
    return blocks + section("Your own keys", [note(advice)])


def _signs() -> list[Block]:
    edges = [Part("━▶ fired", "green"), Part("─▶ undecided", "white"), Part("┄▷ ruled out", DIM)]
    marks = [Part("×2 visits"), Part("↻ an agent that looped"), Part("§ scripted replies", SCRIPTED)]
    breakpoint = BREAKPOINT._replace(text=f"{BREAKPOINT.text} a breakpoint")
    debugging = [breakpoint, Part("↳ a fork", FORKED), Part("!2 warnings", "yellow")]
    rows = [list(map(status_part, GLYPHS)), edges, marks, debugging]
    return section("Signs", [line(*joined(row), lead=(Part("  "),)) for row in rows])
