"""A conversation with a plain agent. It takes the place of the graph."""

from pathlib import Path
from typing import NamedTuple

from textual.app import ComposeResult
from textual.widget import Widget

from workbench.api.client import Client
from workbench.display.formatting import count
from workbench.display.text import one_line, safe
from workbench.errors import WorkbenchError
from workbench.records.enums import Status
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import BLANK, Block, line, note, plain
from workbench.tui.render.gauge import context_gauge
from workbench.tui.render.question import draft_section
from workbench.tui.render.trail import trail_blocks
from workbench.tui.state.operations import Operations, Request
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.state.sightings import Sightings
from workbench.tui.state.timeline import Streams
from workbench.tui.text import DIM, KEY, Part, content
from workbench.tui.widgets.area import MessageBox
from workbench.tui.widgets.document import Document
from workbench.values import as_text

_UNFINISHED = (Status.RUNNING, Status.PAUSED, Status.INTERRUPTED)


class _Turn(NamedTuple):
    state: RunState
    path: str


class _Message(NamedTuple):
    text: str
    attached: tuple[Path, ...]


class ChatPane(Pane):
    """The messages of one conversation, above a box for the next."""

    NAME = "Chat"
    NUMBER = 3
    HINTS = ("new_chat", "attach")
    view: Document

    def __init__(self, session: Session, operations: Operations) -> None:
        super().__init__(session)
        self._operations = operations
        self.view = Document()
        self._text = MessageBox()
        self.agent: str | None = None
        """None while the graph is shown."""
        self._conversation: str | None = None
        self._turns: list[_Turn] = []
        self._rows: object = None
        """The list of runs when the last turn was read again."""
        self._sample = -1
        self._is_sending = False
        self.attached: tuple[Path, ...] = ()
        """The files that go with the next message."""
        self.queued: list[_Message] = []
        """The messages that wait for the last one's run to end."""
        self.sightings = Sightings()

    def compose(self) -> ComposeResult:
        """Lay out the conversation and the message box."""
        yield self.view
        yield self._text

    @property
    def entry(self) -> Widget:
        """The message box, which takes the focus."""
        return self._text

    @property
    def is_current(self) -> bool:
        """Whether the selection still belongs to this chat."""
        session = self.session
        if session.agent != self.agent:
            return False
        if not self._turns or session.state is None or session.state.run_id != session.run_id:
            return True  # there is nothing to compare yet
        return session.state.header["conversation_id"] == self._conversation

    @property
    def is_replying(self) -> bool:
        """Whether the last message's own run is going on, and is shown as it is now."""
        return self._status == Status.RUNNING and self._turns[-1].path == ROOT and self.session.cursor is None

    @property
    def approval(self) -> Question | None:
        """The call of the last message that waits for approval, if there is one."""
        if self.session.cursor is not None:
            return None
        return next((each for each in self._questions if each.about and each.about["purpose"] == "approval"), None)

    def close(self) -> None:
        """Give the graph its place back."""
        self._unqueue()
        self.agent = None

    def begin(self, *, fresh: bool) -> None:
        """Start a `fresh` conversation, or open the selected run's, or else the agent's latest."""
        session = self.session
        self.agent = session.agent
        self._unqueue()
        self._turns = []
        self._sample = -1
        self.attached = ()
        self._conversation = session.state.header["conversation_id"] if session.state and not fresh else None
        if fresh:
            session.select_agent(self.agent)
        else:
            self._operations.spawn(self._restore())

    def attach(self, paths: list[Path]) -> None:
        """Choose the files that go with the next message."""
        self.attached = tuple(paths)
        self.session.on_change()

    def sources(self) -> tuple[object, ...]:
        """Return all that the conversation is drawn from."""
        return (
            self.session.moment,
            self.session.streams,
            self.session.runs.rows,
            self.agent,
            [*self._turns, *self.attached, *self.queued, *self._questions],
            self._is_sending,
            self.display,
        )

    def redraw(self) -> None:
        """Draw the conversation."""
        session = self.session
        turns = self._turns
        if self._status in _UNFINISHED and turns[-1].state.run_id != session.run_id and self._rows != session.runs.rows:
            self._rows = session.runs.rows  # the feed follows only the selected run
            self._operations.spawn(self._read_last_turn())
        blocks = self._conversation_blocks()
        self._send_next()
        if approval := self.approval:
            blocks += self._approval_blocks(approval)
            if self.display:
                self.call_after_refresh(self.sightings.painted, approval, with_buttons=False)
        for message in self.queued:
            blocks += [BLANK, *plain(message.text, DIM, (Part("queued ❯ ", "cyan"),))]
        if self.attached:
            names = one_line(", ".join(path.name for path in self.attached), 400)
            blocks += [BLANK, note(f"With the next message: {names}", "cyan")]
        title = f"{self.agent} · scripted" if self._is_scripted else str(self.agent)
        self.set_titles(title, self._figures())
        self.view.show(blocks or [note(f"Say something to {self.agent}.")], self._conversation, grows=True)
        self._text.placeholder = content(self._placeholder())

    def move(self, by: int) -> None:
        """Scroll. In the message box, go through the sample inputs, or through the lines of the message."""
        is_typing = self.screen.focused is self._text
        samples = self._samples
        if is_typing and samples and self._text.text in ("", *samples):
            self._sample = (self._sample + by) % len(samples)
            self._text.put(samples[self._sample])
        elif is_typing and self._text.wrapped_document.height > 1:
            self._text.move_by_lines(by)
        else:
            self.view.move(by)

    def turn_page(self, by: int) -> None:
        """Scroll the conversation by pages."""
        self.view.move(by * self.view.page)

    def open(self) -> str | None:
        """Send or queue the message, or go to the question that the run waits for."""
        session = self.session
        message = self._text.text
        is_written = bool(message.strip() or self.attached)
        if self.screen.focused is not self._text:
            self.screen.set_focus(self._text)
        elif self._questions and not (self.approval and is_written):
            session.inbox.pick(self._questions[0])
            return "answer"
        elif is_written:
            self.queued.append(_Message(message, self.attached))
            self._text.put("")
            self.attached = ()
            self._send_next()
        return None

    def back(self) -> bool:
        """Stop the reply that is being written, or else close the chat."""
        if self.is_replying:
            self._unqueue()
            self._operations.spawn(self._operations.cancel(self._turns[-1].state.run_id))
        else:
            self.close()
        return True

    @property
    def _questions(self) -> list[Question]:
        """The open questions of the last message's run."""
        run_id = self._turns[-1].state.run_id if self._turns else None
        return [question for question in self.session.inbox.questions if question.run_id == run_id]

    @property
    def _status(self) -> Status | None:
        return self._turns[-1].state.status if self._turns else None

    @property
    def _is_scripted(self) -> bool:
        """A conversation goes on as it began."""
        return self.session.demo or bool(self._turns and self._turns[-1].state.header["scripted"])

    @property
    def _samples(self) -> list[str]:
        listed = self.session.listed
        example = listed.example if listed else None
        if example is None or example.agent != self.agent:
            return []
        return [safe(as_text(each)) for each in example.inputs]

    def _conversation_blocks(self) -> list[Block]:
        """Draw every turn. The open run's turn is drawn at the moment shown, and a replay leaves out later ones."""
        session = self.session
        blocks: list[Block] = []
        for number, turn in enumerate(self._turns):
            if blocks:
                blocks.append(BLANK)
            if session.timeline is None or session.timeline.run_id != turn.state.run_id:
                blocks += _turn_blocks(turn.state, turn.path, {})
                continue
            self._turns[number] = turn._replace(state=session.timeline.head)
            blocks += _turn_blocks(session.state or turn.state, turn.path, session.streams)
            if session.cursor is not None:
                break
        return blocks

    def _approval_blocks(self, question: Question) -> list[Block]:
        """Write the call that waits, with the keys that answer it."""
        keys = self.session.keys
        choices = [Part(keys["approve"], KEY), Part(" approve   "), Part(keys["deny"], KEY), Part(" deny")]
        call = draft_section(question, self.session.inbox.typed(question).value)
        return [*call, BLANK, note("Allow this call?", "bold yellow"), line(*choices)]

    def _figures(self) -> str:
        """Count the messages, and say how full the context is."""
        if not self._turns:
            return ""
        gauges = (context_gauge(turn.state, turn.path) for turn in reversed(self._turns))
        return " · ".join(filter(None, [count(len(self._turns), "message"), next(filter(None, gauges), "")]))

    def _placeholder(self) -> str:
        if self.approval:
            return "Press enter to edit it, or say why"
        if self._questions:
            return "Press enter to answer its question"
        if self._status in (Status.RUNNING, Status.PAUSED):
            return "Write a message to send next"
        if self._status == Status.INTERRUPTED:
            return f"Interrupted: esc, then {self.session.keys['resume']} resumes"
        return "Write a message, or ↓ for a sample" if self._samples else "Write a message"

    def _send_next(self) -> None:
        """Send the first message of the queue, unless an earlier one is still being answered."""
        if self.queued and not self._is_sending and self._status not in _UNFINISHED:
            self._is_sending = True
            self._operations.spawn(self._send(self.queued.pop(0)))

    def _unqueue(self) -> None:
        """Put the queued messages back in the box, so that none is lost or sent by surprise."""
        if self.queued:
            texts = [*(message.text for message in self.queued), self._text.text]
            self._text.put("\n".join(filter(None, texts)))
            self.attached += tuple(path for message in self.queued for path in message.attached)
            self.queued = []
            self.notify("What was not sent is back in the chat's box.", timeout=3)

    async def _send(self, message: _Message) -> None:
        assert self.agent
        turns = self._turns
        is_stubbed = bool(turns) and "stub" in turns[-1].state.header
        follows = turns[-1].state.run_id if turns else None
        request = Request(
            self.agent, message.text, self._is_scripted, self._conversation, is_stubbed, message.attached, follows
        )
        try:
            result = await self._operations.start(request)
            state = await self._operations.client.state(result.run_id)
        except WorkbenchError:
            self.queued.insert(0, message)
            self._unqueue()
            raise
        finally:
            self._is_sending = False
        self._conversation = result.conversation_id
        self._turns.append(_Turn(state, ROOT))
        self.session.on_change()

    async def _read_last_turn(self) -> None:
        if not self._turns:
            return
        run_id = self._turns[-1].state.run_id
        state = await self._operations.client.state(run_id)
        self._turns = [turn._replace(state=state) if turn.state.run_id == run_id else turn for turn in self._turns]
        self.session.on_change()

    async def _restore(self) -> None:
        agent = self.agent
        found = await _read_turns(self._operations.client, agent, self._conversation)
        if self.agent == agent and found:
            self._conversation, self._turns = found
            if self._turns[-1].path == ROOT:  # or else the run is a graph's, of which this agent was a node
                self.session.select_run(RunSelection(self._turns[-1].state.run_id))
            self.session.on_change()


async def _read_turns(client: Client, agent: str | None, id: str | None) -> tuple[str, list[_Turn]] | None:
    """Return the id and the turns of a conversation, by default the agent's latest."""
    if not id:
        latest = await client.conversations(agent, limit=1)
        if not latest:
            return None
        id = latest[0]["id"]
    conversation = await client.conversation(id)
    found = [_Turn(await client.state(turn["run_id"]), turn["path"]) for turn in conversation["turns"]]
    return (id, found) if found else None


def _turn_blocks(state: RunState, path: str, streams: Streams) -> list[Block]:
    step = state.steps.get(path)
    blocks = plain(as_text(step.input if step else state.header["input"]), "bold", (Part("❯ ", "bold blue"),))
    if step:
        blocks += [note(f"  [{one_line(file['name'], 200)}]", "cyan") for file in step.detail.get("attached", ())]
        blocks += [BLANK, *(trail_blocks(state, step, streams) or plain(as_text(step.output or "")))]
        if step.status == Status.CANCELLED:
            blocks.append(note("Stopped.", "yellow"))
        elif step.error:
            blocks += plain(step.error.message, "red")
    return blocks
