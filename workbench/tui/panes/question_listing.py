"""What the inbox lists: the open questions, the recent answers, or in a replay the questions that were open then."""

from workbench.display.formatting import ago
from workbench.records import events
from workbench.records.results import Question
from workbench.tui.render.blocks import Block, note
from workbench.tui.render.question import age, answer_text
from workbench.tui.state.inbox import Inbox
from workbench.tui.state.recent import Recent
from workbench.tui.state.session import Session
from workbench.tui.text import Part
from workbench.tui.widgets.question_list import Entry


def entries_of(session: Session, recent: Recent | None) -> tuple[list[Entry], Question | None]:
    """Return the entries to list, and the question to show."""
    inbox = session.inbox
    now = events.now()
    if session.cursor is not None and (past := session.state):
        then = [Entry(each, Part("  "), age(each, past.updated_at)) for each in past.questions.values()]
        return then, then[0].question if then else None
    if recent:
        return [_closed_entry(inbox, recent, each, now) for each in recent.listed], recent.current
    entries = []
    for question in inbox.listed:
        sign = Part("✓ " if question.token in inbox.marked else "  ", "bold yellow")
        if question.token in inbox.colleagues and question.token not in inbox.marked:
            sign = Part("◆ ", "bold magenta")
        prefix = "↳ " if question.token in inbox.follow_ups else ""
        entries.append(Entry(question, sign, age(question, now), prefix))
    return entries, inbox.current


def _closed_entry(inbox: Inbox, recent: Recent, question: Question, now: int) -> Entry:
    if question in inbox.unsent:
        return Entry(question, Part("  not sent ", "red"), age(question, now))
    reply = recent.replies[question.token]
    return Entry(question, Part(f"  {answer_text(reply['answer'])} ", "green"), ago(now - reply["answered_at"]))


def title_of(session: Session, recent: Recent | None, entries: list[Entry], question: Question | None) -> str:
    """Say what is listed, and where the question stands in it."""
    if session.cursor is not None:
        return "as they were then"
    facts = ["your recent answers"] if recent else []
    if question:
        facts.append(f"{[entry.question for entry in entries].index(question) + 1} of {len(entries)}")
    if question and (others := session.inbox.colleagues.get(question.token)):
        facts.append(f"also open by {', '.join(others)}")
    if query := (recent or session.inbox).filter:
        facts.append(f"/{query}")
    if session.inbox.marked and not recent:
        facts.append(f"{len(session.inbox.marked)} marked")
    return " · ".join(facts)


def why_empty(session: Session, recent: Recent | None) -> Block:
    """Write the note that stands in place of an empty list."""
    if session.cursor is not None:
        return note("None was open at this moment.")
    if (recent or session.inbox).filter:
        return note("No question matches the filter.")
    return note("You have answered nothing yet." if recent else "When a run needs you, it asks here.")
