"""Reads text from the terminal. A paste arrives whole, and none of it is left over for the shell."""

import asyncio
import contextlib
import select
import sys
import termios

from prompt_toolkit import PromptSession
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output.vt100 import Vt100_Output

from workbench.display.text import safe
from workbench.values import clean_text

_PASTE_GAP_SECONDS = 0.05
"""A key that follows Enter sooner than this was not typed by hand."""


class Left(Exception):
    """The person left the prompt with Ctrl-C or Ctrl-D, or the terminal has gone."""


async def read_text(message: str, start: str = "") -> str:
    """Let the person edit `start` until they press Enter. Alt-Enter makes a new line. Raises Left."""
    terminal = Vt100_Output.from_pty(sys.stderr)
    terminal.enable_cpr = False  # A terminal that does not say where its cursor is would hold up each prompt.
    session = PromptSession[str](
        safe(message),
        multiline=True,
        prompt_continuation="",
        key_bindings=_keys(),
        output=terminal,
        interrupt_exception=Left,
        eof_exception=Left,
    )
    try:
        return clean_text(await session.prompt_async(default=start, handle_sigint=False, set_exception_handler=False))
    except (EOFError, OSError):
        raise Left from None
    except asyncio.CancelledError:  # a signal, which here ends only the asking
        task = asyncio.current_task()
        assert task
        task.uncancel()
        raise Left from None
    finally:
        # Keys that came after the answer were meant neither for the next question nor for the shell.
        clear_typeahead(session.input)
        with contextlib.suppress(termios.error):
            termios.tcflush(0, termios.TCIFLUSH)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    @keys.add("c-j")
    def send(event: KeyPressEvent) -> None:
        # Not every terminal marks a paste as one. Then its line breaks come as Enter, with more right behind them.
        waiting = event.key_processor.input_queue
        if event.data == "\r" and waiting and waiting[0].data == "\n":
            return
        if waiting or select.select([0], [], [], _PASTE_GAP_SECONDS)[0]:
            event.current_buffer.insert_text("\n")
        else:
            event.current_buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("tab")
    def tab(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\t")

    return keys
