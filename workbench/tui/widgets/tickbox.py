"""A checkbox whose state can be told without colour."""

from textual.content import Content
from textual.widgets import Checkbox


class Tickbox(Checkbox):
    """This checkbox is drawn as `[x]` or `[ ]`."""

    @property
    def _button(self) -> Content:
        return Content("[x]" if self.value else "[ ]")
