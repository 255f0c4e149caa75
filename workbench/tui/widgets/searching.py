"""The box in which a search is typed."""

from workbench.tui.widgets.field import Field


class SearchBox(Field):
    """This is a text box that is hidden until a search begins, and stays in view for as long as that lasts."""

    def __init__(self, about: str) -> None:
        super().__init__(placeholder=f"search {about}")
        self.display = False

    @property
    def sought(self) -> str:
        """The text to look for."""
        return self.value.strip()

    @property
    def is_typed_in(self) -> bool:
        """Whether it has the focus. Unlike `has_focus`, this is true as soon as the focus is given."""
        return self.screen.focused is self

    def begin(self) -> None:
        """Show the box and give it the focus. Typing replaces the last search."""
        self.display = True
        self.screen.set_focus(self)
        self.select_all()

    def end(self) -> None:
        """Empty the box and hide it."""
        self.value = ""
        self.display = False


def place_among(current: int | None, total: int) -> str:
    """Write which match is shown, or if none is, how many there are."""
    if not total:
        return "no match"
    if current is None:
        return "1 match" if total == 1 else f"{total:,} matches"
    return f"match {current + 1:,} of {total:,}"
