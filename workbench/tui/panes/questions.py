"""One inbox for the questions of all runs."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual import events as input_events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.geometry import clamp
from textual.widgets import Input

from workbench.errors import WorkbenchError
from workbench.records import events
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import node_of_breakpoint
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.panes.answerer import Answerer
from workbench.tui.panes.pane import Pane
from workbench.tui.panes.question_listing import entries_of, title_of, why_empty
from workbench.tui.render.blocks import Block, line, section, value_blocks
from workbench.tui.render.question import Page, answered_page, question_page, reply_sections
from workbench.tui.state.answers import Typed
from workbench.tui.state.operations import Operations
from workbench.tui.state.outbox import Outbox
from workbench.tui.state.recent import Recent
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.state.sightings import Sightings
from workbench.tui.state.subjects import Subject, subject_of
from workbench.tui.text import DIM, KEY, Part, click_action, joined
from workbench.tui.widgets.answer_box import AnswerBox
from workbench.tui.widgets.question_card import QuestionCard
from workbench.tui.widgets.question_list import Entry, QuestionList
from workbench.tui.widgets.reading import Reading
from workbench.tui.widgets.rows import Rows
from workbench.values import Json, as_text

_AGE_REDRAW_MS = 20_000
_FRAME = 2
_BUTTON_LINES = 2
_BOX_LINES = 8
_LEAST_OPEN = 12
_LEAST_ABOVE = 16
"""The other panes, with the bars, are of no use in fewer lines than this."""
_MOVING_KEYS = ("j", "k")


class QuestionsPane(Pane):
    """With the focus, this lists the questions and shows one in full. Without it, it is a glance at that one."""

    NAME = "Questions"
    NUMBER = 5
    view: Rows
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(number + 1), f"choose({number})", priority=True) for number in range(9)),
        Binding("space", "tick", priority=True),
    ]

    def __init__(
        self, session: Session, operations: Operations, outbox: Outbox, on_answered: Callable[[Question], None]
    ) -> None:
        super().__init__(session)
        self._inbox = session.inbox
        self._operations = operations
        self.answerer = Answerer(self, operations, outbox, on_answered)
        self.box = AnswerBox(session.inbox)
        self._sightings = Sightings()
        self._glance = Reading("", partial(self._painted, with_buttons=False))
        self._list = QuestionList(self.subject_of, self._pick)
        self._card = QuestionCard(self.box, session.keys["page_down"], partial(self._painted, with_buttons=True))
        self._mailbox = Container(self._list, self._card, id="mailbox")
        self.view = self._list.rows
        self.recent: Recent | None = None
        """The recent answers, while they are listed in place of the open questions."""
        self.is_solo = False
        self._is_open = False
        self._height = 0
        """The lines that it takes while it is open. It only grows, so that nothing jumps between questions."""
        self._question: Question | None = None
        self._asker: RunState | None = None
        """The run that asks the question, for what led up to it."""
        self._subjects: dict[str, Subject] = {}
        self._ticked: frozenset[int] = frozenset()
        self._option: int | None = None
        """None until the user picks one, so that a repeated `enter` approves nothing."""
        self._has_left_box = False
        self._last_key = ""
        self._unsent_told = 0

    def compose(self) -> ComposeResult:
        """Lay out the glance, and the list with the card of the selected question."""
        yield self._glance
        yield self._mailbox

    @property
    def is_live(self) -> bool:
        """Whether it shows the questions that are open now, and not those of a replay or the recent answers."""
        return self.session.cursor is None and self.recent is None

    @property
    def is_answering(self) -> bool:
        """Whether digits answer the selected question, and so do not switch panes."""
        return self._inbox.answering is not None and self.is_live

    @property
    def fills_screen(self) -> bool:
        """Whether it needs so much room that the other panes must give way."""
        return self._is_open and self.app.size.height - self._height < _LEAST_ABOVE

    @property
    def has_unsent_work(self) -> bool:
        """Whether the user has written something for a question that is still open."""
        self.box.keep()
        return any(self._inbox.typed(question).written() for question in self._inbox.questions)

    @property
    def hints(self) -> list[str]:
        """The ids of the actions to suggest while it has the focus."""
        if self.recent:
            return ["fork", "filter", "copy"]
        if self.box.question:
            return ["answer", "mark", "filter", *(["feedback", "recent"] if self._has_left_box else [])]
        return ["answer", "mark", "mark_all", "filter", "recent"]

    def set_current(self, is_current: bool) -> None:
        """Open the inbox, or fold it to a glance."""
        super().set_current(is_current)
        if is_current != self._is_open:
            self._is_open = is_current
            self._height = 0
            self._has_left_box = False
            self._sightings.buttons_changed()
            if not is_current:
                self.recent = None

    def sources(self) -> tuple[object, ...]:
        """Return all that the pane is drawn from."""
        inbox = self._inbox
        then = self.session.moment if self.session.cursor is not None else None
        ticks = events.now() // _AGE_REDRAW_MS if inbox.questions else 0
        listing = (
            inbox.listed,
            inbox.filter,
            inbox.marked,
            inbox.unsent,
            inbox.colleagues,
            len(self._subjects),
            then,
            ticks,
        )
        recent = self.recent and (self.recent.replies, self.recent.filter, self.recent.current)
        typed = inbox.current and inbox.typed(inbox.current)
        card = inbox.current, inbox.answering, typed, self._asker, self._ticked, self._option
        return listing, recent, card, self._is_open, self.is_solo, self.app.size

    def redraw(self) -> None:
        """Show the open questions, or the recent answers, or in a replay the questions that were open then."""
        entries, question = entries_of(self.session, self.recent)
        if question != self._question:
            self._turn_to(question)
        self._fill_box(question if self.is_live and question and question.cardinality == "text" else None)
        self._tell_of_unsent()
        self.set_titles(title_of(self.session, self.recent, entries, question))
        self.set_class(bool(self._inbox.questions) and self.is_live, "-waiting")
        is_listing = self._is_open and (bool(entries) or self._list.filter.display)
        self._mailbox.display = is_listing
        self._glance.display = not is_listing
        if is_listing:
            self._show_mailbox(entries, question)
        else:
            self._glance.show(self._glance_at(question), question)
        if self._is_open and (self.is_solo or self.fills_screen):
            self.styles.height = "1fr"
        else:
            self.styles.height = self._height if is_listing else _FRAME + len(self._glance_at(question))

    def enter(self) -> None:
        """Select the run of the current question."""
        if self._inbox.current and self.is_live:
            self.session.select_question(self._inbox.current)

    def start_answer(self) -> None:
        """Let the keys answer the current question."""
        if question := self._inbox.current:
            self.recent = None
            self.session.seek(None)
            self.session.select_question(question)
            self._inbox.answering = question.token
            self.sync()
            self.screen.set_focus(self.box if question.cardinality == "text" else self.view)

    def start_filter(self) -> None:
        """Show the filter and give it the focus."""
        self._inbox.answering = None
        self._list.filter.display = True
        self.redraw()
        self.screen.set_focus(self._list.filter)

    async def toggle_recent(self) -> None:
        """List the user's recent answers, or the open questions again."""
        self.session.seek(None)
        self._inbox.answering = None
        self.screen.set_focus(self.view)
        recent = None if self.recent else Recent(self._inbox)
        if recent:
            await recent.read(self._operations.client)
        self._switch_to(recent)

    def before_input(self, event: input_events.Key | input_events.Paste) -> None:
        """Note when a key was pressed. At a text question, send typing to its box, so that it runs no shortcuts."""
        self._sightings.key_pressed_at = event.time
        is_waiting_for_text = self._is_open and self.box.question and self.screen.focused in (self.view, None)
        if is_waiting_for_text and (isinstance(event, input_events.Paste) or self._begins_text(event)):
            self.start_answer()
        self._last_key = event.key if isinstance(event, input_events.Key) else ""

    def click_option(self, number: int | None) -> None:
        """Choose the option that was clicked, or with None send those that are ticked."""
        if not self._sightings.allows_click(is_taken_up=self.is_answering):
            self.notify("That question has only just come up. Read it, then click again.", timeout=3)
        elif number is None:
            self._send_ticked()
        else:
            self._choose(number)
        self.session.on_change()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Let digits and the space bar work only while the user is answering."""
        return self.is_answering

    async def action_choose(self, number: int) -> None:
        """Choose the option whose digit was pressed."""
        if self._is_seen() and (opening := self._choose(number)):
            await opening

    def action_tick(self) -> None:
        """Tick or untick the option under the cursor."""
        if self._question and self._question.cardinality == "multiple":
            self._choose(self._option or 0)

    def move(self, by: int) -> None:
        """Go through the questions, or in the text box through its lines."""
        if self.screen.focused is self.box:
            self.box.move_by_lines(by)
        else:
            self._list.move(by)

    def move_across(self, by: int) -> None:
        """Move the cursor among the options."""
        if self.is_answering and self._question and self._question.options:
            last = len(self._question.options) - 1
            if self._option is None:
                self._option = 0 if by > 0 else last
            else:
                self._option = (self._option + by) % (last + 1)

    def turn_page(self, by: int) -> None:
        """Scroll the question by pages."""
        self._card.turn_page(by)

    def open(self) -> str | None:
        """Leave the filter, begin to answer, or send the answer. At a recent answer, go to its step."""
        if self.screen.focused is self._list.filter:
            self.screen.set_focus(self.view)
            self._list.filter.display = bool(self._list.filter.value)
            self.redraw()
        elif self.recent:
            return "steps"
        elif not self.is_answering or self._question is None:
            return "answer"
        elif self._is_seen():
            self._send_prepared(self._question)
        return None

    def back(self) -> bool:
        """Step out of the answer, the marks, the filter or the recent answers. Returns False if in none of them."""
        self._has_left_box = self.screen.focused is self.box
        self.screen.set_focus(self.view)
        if self.is_answering:
            self._inbox.answering = None
        elif self._inbox.marked and self.is_live:
            self._inbox.marked = frozenset()
        elif self._list.filter.display:
            self._list.filter.display = False
            self._set_filter("")
            self.redraw()
        elif self.recent:
            self._switch_to(None)
        else:
            return False
        return True

    def copied(self) -> tuple[str, Json] | None:
        """Return what was typed and not sent, or else all that the question shows."""
        question = self._question
        if question is None:
            return None
        if question in self._inbox.unsent:
            return "what you typed", "\n\n".join(map(as_text, self._inbox.typed(question).written().values()))
        second = question.about.get("diff") if question.about else question.draft
        return "the question", "\n\n".join(
            as_text(each) for each in (question.context or question.question, second) if each
        )

    def on_input_changed(self, event: Input.Changed) -> None:
        """List the questions that match the filter's new text."""
        if event.value == self._list.filter.value:
            self._set_filter(event.value)

    def on_descendant_focus(self) -> None:
        """Begin to answer when the text box is clicked."""
        if self.screen.focused is self.box and not self.is_answering:
            self.start_answer()

    async def on_click(self) -> None:
        """Open the inbox when the glance is clicked."""
        if not self._is_open:
            self.screen.set_focus(self.view)

    # What is shown

    def _glance_at(self, question: Question | None) -> list[Block]:
        if question is None:
            return [why_empty(self.session, self.recent)._replace(most_lines=1)]
        about = [Part(question.question, "bold"), Part(self.subject_of(question).text)]
        blocks = [line(*joined(part._replace(text=" ".join(part.text.split())) for part in about), most_lines=1)]
        if self.is_live and not self.is_solo:
            options = Part(" · ".join(question.options), DIM)
            opening = [Part(self.session.keys["answer"], KEY), Part(" to read and answer   ", DIM)]
            blocks.append(line(*opening, options, most_lines=1))
        return blocks

    def _show_mailbox(self, entries: list[Entry], question: Question | None) -> None:
        query = (self.recent or self._inbox).filter
        if self.screen.focused is not self._list.filter:
            self._list.filter.value = query
            self._list.filter.display = self._list.filter.display or bool(query)
        self._list.show(entries, question)
        self.view.set_notice([] if entries else [why_empty(self.session, self.recent)])
        self._read_subjects([entry.question for entry in entries])
        width = self.app.size.width - _FRAME
        if self.is_solo:  # The list is above the card, and has a fifth of the lines.
            rows = clamp(self.view.length, 1, self.app.size.height // 5)
            self._list.styles.height = rows + self._list.filter.display
        else:
            self._list.styles.height = "1fr"
            width -= clamp(width * 24 // 100, 32, 56)  # the list's width, as app.tcss sets it
        page = self._page(question) if question else Page([], [], [])
        # An edit or feedback brings the page back to its top, where it is announced.
        needed = self._card.show(page, question and (question, self._inbox.typed(question)), width)
        needed += _BUTTON_LINES + (_BOX_LINES if self.box.question else 0)
        self._height = max(self._height, _LEAST_OPEN, needed + _FRAME, self.view.length + _FRAME + 1)
        self._offer(question)

    def _page(self, question: Question) -> Page:
        if self.session.cursor is not None and (past := self.session.state):
            return question_page(question, past, past.updated_at, Typed(), with_draft=True)
        typed = self._inbox.typed(question)
        asker = self.asker_of(question)
        if self.recent is None:
            return question_page(question, asker, events.now(), typed, with_draft=self.box.question is None)
        outcome = reply_sections(question, self.recent.replies.get(question.token))
        if question in self._inbox.unsent:
            outcome = section("Not sent", value_blocks(typed.written()), Part("it had closed", "red")) + outcome
        return answered_page(question, asker, outcome)

    def _offer(self, question: Question | None) -> None:
        """Show the means to answer the question."""
        choices = self._card.choices
        choices.display = question is not None and self.is_live and self.box.question is None
        if question is None or not choices.display:
            return
        several = question.cardinality == "multiple"
        cursor = None
        if self.is_answering:
            hints = [[Part("Numbers tick, enter sends" if several else "Press a number", "yellow")]]
            cursor = -1 if self._option is None else self._option  # -1 is on no option
        else:
            hints = [[Part(self.session.keys["answer"], KEY), Part(", then a number", DIM)]]
        hints += self._ways_to_add(question)
        choices.show(question.options, self._ticked if several else None, cursor, hints)

    def _ways_to_add(self, question: Question) -> list[list[Part]]:
        typed = self._inbox.typed(question)
        names = {}
        if question.takes_value:
            names["edit_draft"] = "finish your edit" if typed.unfinished_value else "edit"
        if not node_of_breakpoint(question.path):
            names["feedback"] = "reason" if question.about else "feedback"
            if typed.unfinished_feedback:
                names["feedback"] = f"finish your {names['feedback']}"
        keys = self.session.keys
        return [
            [Part(keys[id], KEY, click_action(id)), Part(f" {name}", DIM, click_action(id))]
            for id, name in names.items()
        ]

    def _painted(self, *, with_buttons: bool) -> None:
        if self._question and self.is_live:
            self._sightings.painted(self._question, with_buttons=with_buttons)

    def subject_of(self, question: Question) -> Subject:
        """Return what a question's row says."""
        return self._subjects.get(question.token) or subject_of(question)

    def _read_subjects(self, questions: list[Question]) -> None:
        """Give each question its subject. One without a context needs its run's input, which must be read."""
        new = [question for question in questions if question.token not in self._subjects]
        self._subjects |= {question.token: subject_of(question) for question in new}

        async def read(bare: list[Question]) -> None:
            for question in bare:
                summary = await self._operations.client.summary(question.run_id)
                self._subjects[question.token] = subject_of(question, summary.preview)
            self.view.refresh()

        if bare := [question for question in new if not question.context]:
            self._operations.spawn(read(bare))

    def asker_of(self, question: Question) -> RunState | None:
        """Return the question's run, if it has been read."""
        return self._asker if self._asker and self._asker.run_id == question.run_id else None

    async def _read_asker(self, run_id: str) -> None:
        try:
            self._asker = await self._operations.client.state(run_id)
        except WorkbenchError:  # the question can still be shown, and an answer will be refused with the reason
            self._asker = None
        self.session.on_change()

    # Moving between questions

    def _pick(self, question: Question) -> None:
        if self.recent:
            self.recent.pick(question)
            self.session.select_run(RunSelection(question.run_id, question.path, follows=False))
        elif self.is_live:
            self.session.select_question(question)

    def _switch_to(self, recent: Recent | None) -> None:
        self.recent = recent
        self._list.filter.display = False
        self._select_current()

    def _set_filter(self, query: str) -> None:
        if query == (self.recent or self._inbox).filter:
            return
        if self.recent:
            self.recent.filter = query
        else:
            self._inbox.set_filter(query)
        self._select_current()

    def _select_current(self) -> None:
        if question := (self.recent or self._inbox).current:
            self._pick(question)
        self.session.on_change()

    def _turn_to(self, question: Question | None) -> None:
        self._question = question
        self._ticked = frozenset()
        self._option = None
        self._has_left_box = False
        self._sightings.buttons_changed()
        if question and self.session.cursor is None:
            asker = self.asker_of(question)
            if asker is None or question.path not in asker.steps:
                self.load(partial(self._read_asker, question.run_id))

    # The box for a text answer

    def _begins_text(self, key: input_events.Key) -> bool:
        """Tell whether a key at a text question is the first of its answer, and not one of the inbox's own."""
        if not key.is_printable or self._has_left_box or (self._question and node_of_breakpoint(self._question.path)):
            return False
        keys = self.session.keys
        own = [keys["answer"], keys["filter"], keys["help"], keys["mark_all"], " "]
        if self._inbox.held:
            own.append(keys["undo"])
        if self._last_key in (*_MOVING_KEYS, "space"):
            own += _MOVING_KEYS
        return key.character not in own

    def _fill_box(self, question: Question | None) -> None:
        """Give the box to another question, or to none. What was typed in it is kept."""
        left = self.box.question
        if question == left:
            return
        if self.screen.focused is self.box:
            self.screen.set_focus(self.view)
            if left and self._inbox.has_closed(left):
                # The rest of what is being typed would otherwise act as commands, and could answer the next one.
                told = "That question has just been closed elsewhere, so this answer was not sent."
                self.app.push_screen(ConfirmDialog(told, "Go on", "Close", " ".join(self.box.text.split("\n"))))
        self.box.give_to(question)

    def _tell_of_unsent(self) -> None:
        if len(self._inbox.unsent) > self._unsent_told:
            self._unsent_told = len(self._inbox.unsent)
            key = self.session.keys["recent"]
            self.notify(f"A question closed before what you wrote was sent. {key} shows your text.", severity="warning")

    # Answering

    def _is_seen(self) -> bool:
        """Tell whether the key that is being handled may answer the question, and if not, say why."""
        if self._question and self._sightings.allows_key(self._question):
            return True
        self.app.clear_notifications()
        self.notify("Not answered: it was not on the screen yet.", timeout=3)
        return False

    def _choose(self, number: int) -> Awaitable[None] | None:
        """Send an option, or tick it if several are allowed. If that opens a dialog, returns the wait for it."""
        question = self._question
        if question is None or number >= len(question.options):
            return None
        self._option = number
        if question.cardinality != "multiple":
            return self.answerer.choose(question, question.options[number])
        self._ticked ^= {number}
        self.sync()
        return None

    def _send_prepared(self, question: Question) -> None:
        """Send the text in the box, the options that are ticked, or the option under the cursor."""
        if question.cardinality == "text":
            self.box.keep()
            if self.box.text.strip():
                self.answerer.send(question, self.box.answer)
        elif question.cardinality == "multiple":
            self._send_ticked()
        elif self._option is not None:
            self._choose(self._option)

    def _send_ticked(self) -> None:
        if question := self._question:
            self.answerer.send(question, [question.options[number] for number in sorted(self._ticked)])
