"""The actions that answer an approval from inside a chat."""

from collections.abc import Awaitable

from workbench.tui.actions.screen import ActionScreen


def can_decide(screen: ActionScreen) -> bool:
    """Tell whether the chat has the focus, and shows a call that waits for approval."""
    return screen.pane is screen.chat and screen.chat.approval is not None


def decide(screen: ActionScreen, answer: str) -> Awaitable[None] | None:
    """Approve or deny the call that the chat shows. The answer is held like any other."""
    question = screen.chat.approval
    assert question
    if not screen.chat.sightings.allows_key(question):
        screen.app.notify("Not answered: it was not on the screen yet.", timeout=3)
        return None
    return screen.questions.answerer.send(question, answer)
