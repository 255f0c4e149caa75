"""A conversation with a plain agent. It takes the place of the graph."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from textual.app import ComposeResult
from textual.widget import Widget

from workbench.display.formatting import count
from workbench.display.text import safe
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import BLANK, Block, note, plain
from workbench.tui.render.trail import trail_blocks
from workbench.tui.state.operations import Operations, Request
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.state.timeline import Streams
from workbench.tui.text import Part
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.field import Field
from workbench.values import as_text

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench

_UNFINISHED = ("running", "paused", "interrupted")


class _Turn(NamedTuple):
    state: RunState
    path: str


class ChatPane(Pane):
    NAME, NUMBER, HINTS = "Chat", 3, ("new_chat",)
    view: Document

    def __init__(self, session: Session, operations: Operations) -> None:
        super().__init__(session)
        self._operations = operations
        self.view, self._text = Document(), Field()
        self.agent: str | None = None
        """None while the graph is shown."""
        self._conversation: str | None = None
        self._turns: list[_Turn] = []
        self._rows: object = None
        """The list of runs when the last turn was read again."""
        self._sample = -1
        self._is_sending = False

    def compose(self) -> ComposeResult:
        yield self.view
        yield self._text

    @property
    def entry(self) -> Widget:
        return self._text

    @property
    def is_current(self) -> bool:
        """False once the user has selected something else."""
        session = self.session
        if session.agent != self.agent:
            return False
        own = session.state and session.state.header["conversation_id"] == self._conversation
        return not self._turns or not session.state or bool(own) or session.state.run_id != session.run_id

    def begin(self, *, fresh: bool) -> None:
        """Open the selected run's conversation, or else the agent's latest."""
        session = self.session
        self.agent, self._turns, self._sample = session.agent, [], -1
        self._conversation = session.state.header["conversation_id"] if session.state and not fresh else None
        if fresh:
            session.select_agent(self.agent)
        else:
            self._operations.spawn(self._restore())

    def sources(self) -> tuple[object, ...]:
        return self.session.moment, self.session.streams, self.session.runs.rows, self.agent, list(self._turns)

    def redraw(self) -> None:
        session, turns = self.session, self._turns
        if self._status in _UNFINISHED and turns[-1].state.run_id != session.run_id and self._rows != session.runs.rows:
            self._rows = session.runs.rows  # the feed follows only the selected run
            self._operations.spawn(self._read_last_turn())
        blocks: list[Block] = []
        for number, turn in enumerate(turns):
            is_shown = session.timeline is not None and session.timeline.run_id == turn.state.run_id
            if is_shown and session.timeline:
                turns[number] = turn._replace(state=session.timeline.head)
            state = session.state if is_shown and session.state else turn.state
            blocks += [BLANK] * bool(blocks) + _turn_blocks(state, turn.path, session.streams if is_shown else {})
            if is_shown and session.cursor is not None:
                break
        self.set_titles(
            f"{self.agent}{' · scripted' * self._is_scripted}", count(len(turns), "message") if turns else ""
        )
        self.view.show(blocks or [note(f"Say something to {self.agent}.")], self._conversation, grows=True)
        self._text.placeholder = self._placeholder()

    def move(self, by: int) -> None:
        """In the message box, up and down go through the sample inputs."""
        if self.screen.focused is self._text and (samples := self._samples):
            if not self._text.value or self._text.value in samples:
                self._sample = (self._sample + by) % len(samples)
                self._text.value = samples[self._sample]
                self._text.cursor_position = len(self._text.value)
        else:
            self.view.move(by)

    def turn_page(self, by: int) -> None:
        self.view.move(by * self.view.page)

    def open(self) -> str | None:
        session, message = self.session, self._text.value
        if self.screen.focused is not self._text:
            self.screen.set_focus(self._text)
        elif own := [question for question in session.inbox.questions if question.run_id == session.run_id]:
            session.inbox.pick(own[0])
            return "answer"
        elif message.strip() and not self._is_sending:
            self._is_sending = True
            self._operations.spawn(self._send(message))
        return None

    def back(self) -> bool:
        self.agent = None
        return True

    @property
    def _status(self) -> str | None:
        return self._turns[-1].state.status if self._turns else None

    @property
    def _is_scripted(self) -> bool:
        """A conversation goes on as it began."""
        return self.session.demo or bool(self._turns and self._turns[-1].state.header["scripted"])

    @property
    def _samples(self) -> list[str]:
        listed = self.session.listed
        example = listed.example if listed else None
        return [safe(as_text(each)) for each in example.inputs] if example and example.agent == self.agent else []

    def _placeholder(self) -> str:
        if self._status == "paused":
            return "Press enter to answer its question"
        if self._status == "interrupted":
            return f"Interrupted: esc, then {self.session.keys['resume']} resumes"
        return "Write a message" + (", or ↓ for a sample" if self._samples else "")

    async def _send(self, message: str) -> None:
        assert self.agent
        try:
            if self._status in _UNFINISHED:
                await self._read_last_turn()
            if self._status in _UNFINISHED:
                self.notify(f"Not sent yet, as the last message's run is {self._status}.")
                return
            is_stubbed = bool(self._turns) and "stub" in self._turns[-1].state.header
            request = Request(self.agent, message, self._is_scripted, self._conversation, is_stubbed)
            result = await self._operations.start(request)
            state = await self._operations.backend.call(lambda bench: bench.inspector.state(result.run_id))
        finally:
            self._is_sending = False
        self._text.value = self._text.value.removeprefix(message)
        self._conversation = result.conversation_id
        self._turns.append(_Turn(state, ROOT))
        self.session.on_change()

    async def _read_last_turn(self) -> None:
        if not self._turns:
            return
        run_id = self._turns[-1].state.run_id
        state = await self._operations.backend.call(lambda bench: bench.inspector.state(run_id))
        self._turns = [turn._replace(state=state) if turn.state.run_id == run_id else turn for turn in self._turns]
        self.session.on_change()

    async def _restore(self) -> None:
        agent = self.agent
        found = await self._operations.backend.call(partial(_read_turns, agent, self._conversation))
        if self.agent == agent and found:
            self._conversation, self._turns = found
            if self._turns[-1].path == ROOT:  # or else the run is a graph's, of which this agent was a node
                self.session.select_run(RunSelection(self._turns[-1].state.run_id))
            self.session.on_change()


async def _read_turns(agent: str | None, id: str | None, bench: "Workbench") -> tuple[str, list[_Turn]] | None:
    id = id or next((each["id"] for each in await bench.conversations(agent, limit=1)), None)
    if id is None:
        return None
    turns = (await bench.conversation(id))["turns"]
    found = [_Turn(await bench.inspector.state(turn["run_id"]), turn["path"]) for turn in turns]
    return (id, found) if found else None


def _turn_blocks(state: RunState, path: str, streams: Streams) -> list[Block]:
    step = state.steps.get(path)
    blocks = plain(as_text(step.input if step else state.header["input"]), "bold", (Part("❯ ", "bold blue"),))
    if step:
        blocks += [BLANK, *(trail_blocks(state, step, streams) or plain(as_text(step.output or "")))]
        blocks += plain(step.error.message, "red") if step.error else []
    return blocks
