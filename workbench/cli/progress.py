"""Live progress on a terminal: finished steps scroll up, and those at work are redrawn below them."""

import asyncio
import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from workbench.cli.summaries import outcome, time_and_cost
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, duration
from workbench.display.text import one_line, safe
from workbench.records.enums import Status, StepKind, TextKind
from workbench.records.steps import is_within
from workbench.records.views import StepEventView, StreamEvent, TextDelta

_REDRAW_SECONDS = 0.08
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_STEPS_SHOWN = 6
_TEXT_LINES = 8
_TAIL_CHARACTERS = 2_000
_QUIET_ITEMS = 20
"""A fan-out with more items than this shows a bar and its failures, not every step."""
_ITEM = re.compile(r"\[\d+\]")
_KINDS_WITH_A_SPINNER = (StepKind.MODEL, StepKind.TOOL, StepKind.EVALUATOR, StepKind.COMPACTION)


class _Tail(NamedTuple):
    """The end of what a model call is writing."""

    kind: TextKind
    text: str


@dataclass
class _Fanout:
    items: int
    ended: int


class Progress:
    """Draws a run's events on stderr for as long as its `with` block lasts."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._console = Console(stderr=True, highlight=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._working: dict[str, str] = {}
        """The title of each step that is at work, by its path."""
        self._tails: dict[str, _Tail] = {}
        self._waits: dict[str, str] = {}
        """Why each model call that is held back has to wait."""
        self._fanouts: dict[str, _Fanout] = {}
        self._for_audit: set[str] = set()
        """The classifiers at work whose guess is kept from the person, who is about to be asked for their own."""
        self._lines: list[Text] = []
        """Lines to print for good at the next redraw."""
        self._last_retry = ""
        self._frame = 0

    def __enter__(self) -> Self:
        self._live.start()
        self._redraw()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._working.clear()
        self._fanouts.clear()
        self._flush()
        self._live.stop()

    def on_event(self, event: StreamEvent) -> None:
        """Take in the next object of the run's stream. It is drawn at the next redraw."""
        path = event["path"]
        if event["type"] == "step_started" and event.get("for_audit"):
            self._for_audit.add(path)
        if event["type"] == "text" or event["type"] == "reasoning":
            self._extend_tail(event)
        elif event["type"] == "run_started":
            scripted = " · scripted replies" if event["scripted"] else ""
            self._add((event["agent"], "bold"), (f" · {event['run_id'][:SHORT]}{scripted}", "dim"))
        elif event["type"] == "step_noted" and "items" in event:
            self._fanouts[path] = _Fanout(items=event["items"], ended=event["items_ended"])
        elif event["type"] == "step_noted" and "waiting" in event:
            self._working.setdefault(path, path)
            self._waits[path] = event["waiting"] or ""
        elif event["type"] == "step_started" and event["kind"] in _KINDS_WITH_A_SPINNER:
            shows_input = StepKind(event["kind"]) == StepKind.TOOL and not self._hides(path)
            arguments = f"  {one_line(event['input'], 80)}" if shows_input else ""
            self._working[path] = (path or event["name"]) + arguments
        elif event["type"] == "retry":
            self._tails.pop(path, None)
            # In a large batch, the same refusal of one item after another would bury everything else.
            if not (self._is_quiet(path) and event["message"] == self._last_retry):
                self._add((f"↻ {path}  {event['message']}; again in {duration(event['delay_ms'])}", "yellow"))
            self._last_retry = event["message"]
        elif event["type"] == "question_asked":
            parent, _, _ = path.rpartition("/")
            self._working.pop(parent, None)
            if not self._is_quiet(path):
                title = f"{GLYPHS[Status.PAUSED]} {path}"
                self._add((title, COLOURS[Status.PAUSED]), (f"  {event['question']}", "dim"))
        elif event["type"] == "step_finished":
            self._finish(event)

    def _extend_tail(self, piece: TextDelta) -> None:
        path = piece["path"]
        self._working.setdefault(path, path)
        if self._hides(path):
            return
        text = piece["delta"]
        tail = self._tails.get(path)
        if tail and tail.kind == piece["type"]:
            text = tail.text + text
        self._tails[path] = _Tail(piece["type"], text[-_TAIL_CHARACTERS:])

    def _finish(self, step: StepEventView) -> None:
        path = step["path"]
        status = Status(step["status"])
        kind = StepKind(step["kind"])
        self._working.pop(path, None)
        self._tails.pop(path, None)
        self._waits.pop(path, None)
        self._fanouts.pop(path, None)
        is_hidden = self._hides(path) and step["error"] is None
        self._for_audit.discard(path)
        fanout = None if step["parent"] is None else self._fanouts.get(step["parent"])
        if fanout and not step.get("will_retry"):
            fanout.ended += 1

        # The steps within a hidden one would show which way it went.
        if not path or kind == StepKind.MODEL or (is_hidden and not step.get("for_audit")):
            return
        is_failed_item = fanout is not None and step["error"] is not None
        if self._is_quiet(path) and not is_failed_item:
            return
        # Of a tool that a model called, the arguments tell more than the result.
        shows_input = kind == StepKind.TOOL and step["node"] is None and status == Status.DONE
        what = one_line(step["input"], 200) if shows_input else outcome(step, 200)
        if is_hidden:
            what = "hidden for an audit"
        indent = "  " * path.count("/")
        self._add(
            (f"{indent}{GLYPHS[status]} ", COLOURS[status]),
            (path, "dim" if status == Status.SKIPPED else ""),
            ("".join(f"  {part}" for part in (time_and_cost(step), what) if part), "dim"),
        )

    def _hides(self, path: str) -> bool:
        return any(is_within(path, classifier) for classifier in self._for_audit)

    def _is_quiet(self, path: str) -> bool:
        """Tell whether the step is within a fan-out that is too large to show every step of."""
        for item in _ITEM.finditer(path):
            fanout = self._fanouts.get(path[: item.start()])
            if fanout and fanout.items > _QUIET_ITEMS:
                return True
        return False

    def _add(self, *parts: tuple[str, str]) -> None:
        self._lines.append(Text.assemble(*((safe(words).replace("\n", " "), style) for words, style in parts)))

    def _flush(self) -> None:
        self._live.update(self._picture())
        if self._lines:
            lines = Text("\n").join(self._lines)
            self._lines.clear()
            self._console.print(lines, no_wrap=True, overflow="ellipsis")
        self._live.refresh()

    def _redraw(self) -> None:
        self._frame += 1
        self._flush()
        self._timer = self._loop.call_later(_REDRAW_SECONDS, self._redraw)

    def _picture(self) -> RenderableType:
        parts: list[RenderableType] = [self._bar(path) for path in list(self._fanouts)[:_STEPS_SHOWN]]
        shown = list(self._working.items())[:_STEPS_SHOWN]
        spinner = (f"{_SPINNER[self._frame % len(_SPINNER)]} ", COLOURS[Status.RUNNING])
        for path, title in shown:
            row = Text.assemble(spinner, safe(title), no_wrap=True, overflow="ellipsis")
            parts.append(row)
            if tail := self._tails.get(path):
                parts += self._last_lines(tail, _TEXT_LINES // len(shown))
            elif reason := self._waits.get(path):
                row.append(f"  waiting: {safe(reason)}", "yellow")
        if (more := len(self._working) - len(shown)) > 0:
            parts.append(Text(f"  and {more} more", "dim"))
        return Group(*parts)

    def _last_lines(self, tail: _Tail, most: int) -> list[Text]:
        if not tail.text:
            return []
        lines = list(Text(safe(tail.text).strip()).wrap(self._console, max(10, self._console.width - 4)))
        style = "dim italic" if tail.kind == "reasoning" else ""
        return [Text.assemble(("  │ ", "dim"), (line.plain, style)) for line in lines[-most:]]

    def _bar(self, path: str) -> RenderableType:
        fanout = self._fanouts[path]
        bar = ProgressBar(fanout.items, fanout.ended, width=30)
        row = Table.grid(padding=(0, 1))
        row.add_row(Text(safe(path) or "items"), bar, f"{fanout.ended:,}/{fanout.items:,}")
        return row
