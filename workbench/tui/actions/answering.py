"""The actions of the inbox."""

from functools import partial

from workbench.errors import WorkbenchError
from workbench.records.results import Question
from workbench.records.steps import node_of_breakpoint
from workbench.tui.actions.debugging import give_output
from workbench.tui.actions.screen import ActionScreen


def can_answer(screen: ActionScreen) -> bool:
    """Tell whether there is a question to take up."""
    return screen.session.inbox.current is not None


def is_reading(screen: ActionScreen) -> bool:
    """Tell whether the inbox has the focus, and shows a question that is open."""
    return screen.pane is screen.questions and screen.questions.is_live and can_answer(screen)


def can_mark(screen: ActionScreen) -> bool:
    """Tell whether the keys for marking are free. While options are being ticked, the space bar does that."""
    if not is_reading(screen):
        return False
    return not (screen.questions.is_answering and _current(screen).cardinality == "multiple")


async def answer(screen: ActionScreen) -> None:
    """Begin to answer the selected question. From the recent answers, only go back to it."""
    question = _current(screen)
    if screen.questions.recent:
        await screen.questions.toggle_recent()
        return
    screen.show(screen.questions)
    if question.cardinality == "text" and node_of_breakpoint(question.path):
        await give_output(screen, question)
    else:
        screen.questions.start_answer()


async def edit(screen: ActionScreen, *, in_editor: bool = False) -> None:
    """Edit the selected question's draft."""
    question = _current(screen)
    if question.cardinality == "text":
        await answer(screen)
    elif question.takes_value:
        await screen.questions.answerer.open_draft(question, in_editor=in_editor)
    else:
        raise WorkbenchError(f"This question has no draft to edit. {screen.session.keys['feedback']} adds feedback.")


async def edit_outside(screen: ActionScreen) -> None:
    """Edit the selected question's draft, or its text answer, in the user's editor."""
    from workbench.tui.composer.editor import edit_text  # not needed for the first frame

    question = _current(screen)
    if question.cardinality != "text" or node_of_breakpoint(question.path):
        await edit(screen, in_editor=True)
        return
    questions = screen.questions
    questions.start_answer()
    await edit_text(screen.app, questions.box.text, partial(questions.box.take, question))


async def feedback(screen: ActionScreen) -> None:
    """Write what goes with the next answer to the selected question."""
    await screen.questions.answerer.open_feedback(_current(screen))


def mark(screen: ActionScreen) -> None:
    """Mark or unmark the selected question, and go on to the next of its kind."""
    inbox = screen.session.inbox
    question = _current(screen)
    inbox.toggle_marks([question])
    if question != inbox.like(question)[-1]:
        screen.questions.move(1)


def mark_all(screen: ActionScreen) -> None:
    """Mark or unmark all the listed questions of the selected one's kind."""
    inbox = screen.session.inbox
    inbox.toggle_marks(inbox.like(_current(screen)))


def undo(screen: ActionScreen) -> None:
    """Take back the latest answer that is still held, and show its question."""
    screen.questions.recent = None
    screen.questions.answerer.undo()
    screen.show(screen.questions)


async def toggle_recent(screen: ActionScreen) -> None:
    """Show the user's recent answers, or the open questions again."""
    screen.show(screen.questions)
    await screen.questions.toggle_recent()


def _current(screen: ActionScreen) -> Question:
    question = screen.session.inbox.current
    assert question
    return question
