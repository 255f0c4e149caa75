"""The command palette."""

import contextlib

from textual.command import CommandPalette


class Palette(CommandPalette):
    """This is Textual's command palette, with a guard against one of its crashes."""

    def _action_command_list(self, action: str) -> None:
        """Ignore a key that pages the list before it has been laid out, on which Textual would crash."""
        with contextlib.suppress(LookupError):
            super()._action_command_list(action)
