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
        self._blocks = _keys(remapped)[1:] + _signs()

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Help", "↑↓ scroll · esc close"
            yield self._page

    def on_mount(self) -> None:
        self._page.show(self._blocks)

    def action_move(self, by: int) -> None:
        self._page.move(by)


def _keys(remapped: Mapping[str, str]) -> list[Block]:
    blocks = []
    for group, actions in GROUPS.items():
        rows = [
            line(
                Part(f"{a.title:<42}"), Part(a.id, DIM), lead=(Part(f"  {' '.join(key_names(a, remapped)):<12}", KEY),)
            )
            for a in actions
        ]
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
