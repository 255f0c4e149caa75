"""The options of a question, as buttons that flow over lines."""

from collections.abc import Collection

from textual.geometry import Size
from textual.strip import Strip

from workbench.display.text import one_line
from workbench.tui.text import Part, strip, width_of
from workbench.tui.widgets.lines import Lines

_GAP = Part("  ")
_WIDEST_OPTION = 200
_DIGIT_KEYS = 9


class Choices(Lines):
    """This shows a question's options as buttons that can be clicked."""

    can_focus = False

    def __init__(self) -> None:
        super().__init__()
        self._buttons: list[list[Part]] = []
        self._cursor: int | None = None
        self._lines: list[list[Part]] = []

    def show(
        self, options: list[str], ticked: Collection[int] | None, cursor: int | None, hints: list[list[Part]]
    ) -> None:
        """Show the options, followed by hints.

        `ticked` is None if only one option can be chosen. `cursor` is the highlighted option: None while the user is
        not answering, and -1 while they are but have not moved to an option.
        """
        self._buttons = []
        self._cursor = cursor
        for number, option in enumerate(options):
            label = one_line(option, _WIDEST_OPTION)
            if ticked is not None:
                tick = "[x]" if number in ticked else "[ ]"
                label = f"{tick} {label}"
            if number < _DIGIT_KEYS:
                label = f"{number + 1} {label}"
            self._buttons.append([Part(f" {label} ", self._style(number), f"screen.choose({number})")])
        if ticked is not None:
            self._buttons.append([Part(" Send ", "bold green on black", "screen.send_choices")])
        self._buttons += hints
        self._flow()

    def line(self, number: int, width: int) -> Strip | None:
        """Return one line of buttons."""
        if number >= len(self._lines):
            return None
        return strip(self._lines[number])

    def on_resize(self) -> None:
        """Fit the buttons to the new width."""
        self._flow()

    def _style(self, number: int) -> str:
        if self._cursor is None:
            return "on black"
        if number == self._cursor:
            return "bold reverse yellow"
        return "yellow on black"

    def _flow(self) -> None:
        """Break the buttons into lines, and scroll to the cursor."""
        self._lines = [[]]
        cursor_line = 0
        for number, button in enumerate(self._buttons):
            if self._lines[-1] and self.room and width_of([*self._lines[-1], *button]) > self.room:
                self._lines.append([])
            self._lines[-1] += [*button, _GAP]
            if number == self._cursor:
                cursor_line = len(self._lines) - 1
        self.virtual_size = Size(0, len(self._lines))
        self.scroll_to(y=cursor_line - 1, animate=False, force=True)
        self.refresh()
