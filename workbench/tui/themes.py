"""The dark and the light theme. Each also says what the terminal's named colours look like."""

from typing import TypeVar

from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.color import Color
from textual.theme import Theme

Outcome = TypeVar("Outcome")

# Black is the faintest shade that still shows, and white is the shade of lines.
_NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white", "grey", "text", "background")
_PALETTES = {
    "dark": "#2e3345 #f7768e #9ece6a #e9b962 #7aa2f7 #bb9af7 #6fd0e8 #9aa3c0 #77809f #d3d9ee #171922",
    "light": "#dcdfe8 #c42b45 #2f7a1f #946200 #2857c8 #8340bf #06718a #5a6178 #727a90 #22263a #fbfbfd",
}
THEME_NAMES = tuple(_PALETTES)


class Themed(App[Outcome]):
    def __init__(self, theme: str) -> None:
        super().__init__()
        self.animation_level = "none"
        self.ansi_theme_dark, self.ansi_theme_light = map(terminal_theme, THEME_NAMES)
        for name in THEME_NAMES:
            self.register_theme(widget_theme(name))
        self.theme = theme

    def refresh_css(self, animate: bool = True) -> None:
        """Each setting above asks for this, and would have all styles parsed again before there is a screen."""
        if self.screen_stack:
            super().refresh_css(animate)
        else:
            self.stylesheet.set_variables(self.get_css_variables())


def _palette(name: str) -> dict[str, str]:
    return dict(zip(_NAMES, _PALETTES[name].split(), strict=True))


def widget_theme(name: str) -> Theme:
    colour = _palette(name)
    background, faint = Color.parse(colour["background"]), Color.parse(colour["black"])
    frame = faint.blend(Color.parse(colour["grey"]), 0.35).hex
    return Theme(
        name=name,
        dark=name == "dark",
        primary=colour["blue"],
        secondary=colour["cyan"],
        accent=colour["blue"],
        success=colour["green"],
        warning=colour["yellow"],
        error=colour["red"],
        foreground=colour["text"],
        background=colour["background"],
        surface=background.blend(faint, 0.45).hex,
        panel=colour["black"],
        variables={"border-blurred": frame, "text-muted": colour["grey"], "scrollbar": frame},
    )


def terminal_theme(name: str) -> TerminalTheme:
    *normal, grey, text, background = (Color.parse(colour).rgb for colour in _palette(name).values())
    return TerminalTheme(background, text, normal, [grey, *normal[1:-1], text])
