"""The dialog in which a person gives a node's output by hand, at a breakpoint."""

import asyncio
from collections.abc import Callable

from workbench.api.client import Client
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.results import Question
from workbench.records.steps import node_of_breakpoint
from workbench.tui.dialogs.write import TextDialog
from workbench.tui.state.answers import Answer
from workbench.tui.state.breakpoints import BY_HAND
from workbench.tui.state.operations import Operations

_QUOTED_CELLS = 280
_POLLS = 200
_POLL_SECONDS = 0.05


def output_dialog(
    operations: Operations, question: Question, on_answered: Callable[[Question], None], text: str = ""
) -> TextDialog:
    """Make the dialog for a breakpoint, or for the request for an output that follows one.

    Nothing is answered until the text is sent. At a breakpoint, sending then answers both questions in turn.
    """
    is_request = question.cardinality == "text"
    is_past_breakpoint = is_request

    async def send(typed: str) -> None:
        nonlocal is_past_breakpoint
        if not typed.strip():
            raise WorkbenchError('Type the output first. For an empty text, type "".')
        if not is_past_breakpoint:
            await operations.answer(Answer(question, BY_HAND))
            is_past_breakpoint = True
            on_answered(question)
        request = question if is_request else await _request_after(operations.client, question)
        await operations.answer(Answer(request, typed))
        on_answered(request)

    asked = question.question if is_request else "Type it as JSON or plain text. The node will not run."
    about = f"{one_line(asked, _QUOTED_CELLS)}\n\nIts input: {one_line(question.context, _QUOTED_CELLS)}"
    return TextDialog(f"Output of {node_of_breakpoint(question.path)}", about, text, "Send", send)


async def _request_after(client: Client, pause: Question) -> Question:
    """The run asks for the output once it has taken up the answer, which another process may have to do."""
    for _ in range(_POLLS):
        state = await client.state(pause.run_id)
        for question in state.questions.values():
            if question.path.startswith(f"{pause.path}#"):
                return question
        await asyncio.sleep(_POLL_SECONDS)
    raise WorkbenchError("The run has not asked for the output yet. Send it again in a moment.")
