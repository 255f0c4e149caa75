"""The command palette."""

import contextlib

from textual.command import CommandPalette


class Palette(CommandPalette):
    def _action_command_list(self, action: str) -> None:
        """Textual crashes if the list is paged before it has been laid out."""
        with contextlib.suppress(LookupError):
            super()._action_command_list(action)
