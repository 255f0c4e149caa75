"""The dark and the light theme. Each also says what the terminal's named colours look like."""

from typing import NamedTuple, TypeVar

from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.color import Color
from textual.theme import Theme

Outcome = TypeVar("Outcome")


class _Palette(NamedTuple):
    black: str
    """The faintest shade that still shows against the background."""
    red: str
    green: str
    yellow: str
    blue: str
    magenta: str
    cyan: str
    white: str
    """The shade of lines."""
    grey: str
    text: str
    background: str


_PALETTES = {
    "dark": _Palette(
        black="#2e3345",
        red="#f7768e",
        green="#9ece6a",
        yellow="#e9b962",
        blue="#7aa2f7",
        magenta="#bb9af7",
        cyan="#6fd0e8",
        white="#9aa3c0",
        grey="#77809f",
        text="#d3d9ee",
        background="#171922",
    ),
    "light": _Palette(
        black="#dcdfe8",
        red="#c42b45",
        green="#2f7a1f",
        yellow="#946200",
        blue="#2857c8",
        magenta="#8340bf",
        cyan="#06718a",
        white="#5a6178",
        grey="#727a90",
        text="#22263a",
        background="#fbfbfd",
    ),
}
THEME_NAMES = tuple(_PALETTES)


class Themed(App[Outcome]):
    """This is an app with both themes registered, and with no animations."""

    def __init__(self, theme: str) -> None:
        super().__init__()
        self.animation_level = "none"
        self.ansi_theme_dark = terminal_theme("dark")
        self.ansi_theme_light = terminal_theme("light")
        for name in THEME_NAMES:
            self.register_theme(widget_theme(name))
        self.theme = theme

    def refresh_css(self, animate: bool = True) -> None:
        """Restyle the app, unless it has no screen yet.

        Each setting in the constructor calls this, and parsing all the styles each time would slow the start.
        """
        if self.screen_stack:
            super().refresh_css(animate)
        else:
            self.stylesheet.set_variables(self.get_css_variables())


def widget_theme(name: str) -> Theme:
    """Build the theme that colours Textual's widgets."""
    palette = _PALETTES[name]
    background = Color.parse(palette.background)
    faint = Color.parse(palette.black)
    frame = faint.blend(Color.parse(palette.grey), 0.35).hex
    return Theme(
        name=name,
        dark=name == "dark",
        primary=palette.blue,
        secondary=palette.cyan,
        accent=palette.blue,
        success=palette.green,
        warning=palette.yellow,
        error=palette.red,
        foreground=palette.text,
        background=palette.background,
        surface=background.blend(faint, 0.45).hex,
        panel=palette.black,
        variables={"border-blurred": frame, "text-muted": palette.grey, "scrollbar": frame},
    )


def terminal_theme(name: str) -> TerminalTheme:
    """Build the theme that says what the sixteen named colours look like."""
    palette = _PALETTES[name]
    hues = [palette.red, palette.green, palette.yellow, palette.blue, palette.magenta, palette.cyan]
    return TerminalTheme(
        background=Color.parse(palette.background).rgb,
        foreground=Color.parse(palette.text).rgb,
        normal=[Color.parse(colour).rgb for colour in (palette.black, *hues, palette.white)],
        bright=[Color.parse(colour).rgb for colour in (palette.grey, *hues, palette.text)],
    )
