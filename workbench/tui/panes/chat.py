"""A conversation with a plain agent. It takes the place of the graph."""

from pathlib import Path
from typing import NamedTuple

from textual.app import ComposeResult
from textual.widget import Widget

from workbench.api.client import Client
from workbench.display.formatting import count
from workbench.display.text import one_line, safe
from workbench.records.enums import Status
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import BLANK, Block, note, plain
from workbench.tui.render.trail import trail_blocks
from workbench.tui.state.operations import Operations, Request
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.state.timeline import Streams
from workbench.tui.text import Part, content
from workbench.tui.widgets.area import MessageBox
from workbench.tui.widgets.document import Document
from workbench.values import as_text

_UNFINISHED = (Status.RUNNING, Status.PAUSED, Status.INTERRUPTED)


class _Turn(NamedTuple):
    state: RunState
    path: str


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

    def begin(self, *, fresh: bool) -> None:
        """Start a `fresh` conversation, or open the selected run's, or else the agent's latest."""
        session = self.session
        self.agent = session.agent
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
            [*self._turns, *self.attached],
        )

    def redraw(self) -> None:
        """Draw the conversation."""
        session = self.session
        turns = self._turns
        if self._status in _UNFINISHED and turns[-1].state.run_id != session.run_id and self._rows != session.runs.rows:
            self._rows = session.runs.rows  # the feed follows only the selected run
            self._operations.spawn(self._read_last_turn())
        blocks = self._conversation_blocks()
        if self.attached:
            names = one_line(", ".join(path.name for path in self.attached), 400)
            blocks += [BLANK, note(f"With the next message: {names}", "cyan")]
        title = f"{self.agent} · scripted" if self._is_scripted else str(self.agent)
        self.set_titles(title, count(len(turns), "message") if turns else "")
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
        """Send the message, or go to the question that the run waits for."""
        session = self.session
        message = self._text.text
        if self.screen.focused is not self._text:
            self.screen.set_focus(self._text)
        elif own := [question for question in session.inbox.questions if question.run_id == session.run_id]:
            session.inbox.pick(own[0])
            return "answer"
        elif (message.strip() or self.attached) and not self._is_sending:
            self._is_sending = True
            self._operations.spawn(self._send(message))
        return None

    def back(self) -> bool:
        """Close the chat."""
        self.agent = None
        return True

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

    def _placeholder(self) -> str:
        if self._status == Status.PAUSED:
            return "Press enter to answer its question"
        if self._status == Status.INTERRUPTED:
            return f"Interrupted: esc, then {self.session.keys['resume']} resumes"
        return "Write a message, or ↓ for a sample" if self._samples else "Write a message"

    async def _send(self, message: str) -> None:
        assert self.agent
        try:
            if self._status in _UNFINISHED:
                await self._read_last_turn()
            if self._status in _UNFINISHED:
                self.notify(f"Not sent yet, as the last message's run is {self._status}.")
                return
            is_stubbed = bool(self._turns) and "stub" in self._turns[-1].state.header
            request = Request(self.agent, message, self._is_scripted, self._conversation, is_stubbed, self.attached)
            result = await self._operations.start(request)
            state = await self._operations.client.state(result.run_id)
        finally:
            self._is_sending = False
        self._text.put(self._text.text.removeprefix(message))
        self.attached = ()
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
        if step.error:
            blocks += plain(step.error.message, "red")
    return blocks
