"""The options of a question, as buttons that flow over lines."""

from collections.abc import Collection

from textual.geometry import Size
from textual.strip import Strip

from workbench.display.text import one_line
from workbench.tui.text import Part, strip, width_of
from workbench.tui.widgets.lines import Lines

_GAP = Part("  ")


class Choices(Lines):
    can_focus = False

    def __init__(self) -> None:
        super().__init__()
        self._buttons: list[list[Part]] = []
        self._cursor: int | None = None
        self._lines: list[list[Part]] = []

    def show(self, options: list[str], ticked: Collection[int] | None, cursor: int | None, hint: list[Part]) -> None:
        """`ticked` is None if only one can be chosen; `cursor` is None until the user is answering, then -1."""
        self._buttons, self._cursor = [], cursor
        for number, option in enumerate(options):
            tick = "" if ticked is None else "[x] " if number in ticked else "[ ] "
            style = "on black" if cursor is None else "bold reverse yellow" if number == cursor else "yellow on black"
            digit = f"{number + 1} " if number < 9 else ""
            self._buttons.append([Part(f" {digit}{tick}{one_line(option, 200)} ", style, f"screen.choose({number})")])
        if ticked is not None:
            self._buttons.append([Part(" Send ", "bold green on black", "screen.send_choices")])
        self._buttons.append(hint)
        self._flow()

    def line(self, number: int, width: int) -> Strip | None:
        return strip(self._lines[number]) if number < len(self._lines) else None

    def on_resize(self) -> None:
        self._flow()

    def _flow(self) -> None:
        self._lines, cursor_line = [[]], 0
        for number, button in enumerate(self._buttons):
            if self._lines[-1] and self.room and width_of([*self._lines[-1], *button]) > self.room:
                self._lines.append([])
            self._lines[-1] += [*button, _GAP]
            cursor_line = len(self._lines) - 1 if number == self._cursor else cursor_line
        self.virtual_size = Size(0, len(self._lines))
        self.scroll_to(y=cursor_line - 1, animate=False, force=True)
        self.refresh()
