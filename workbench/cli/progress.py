"""Live progress on a terminal: finished steps scroll up, and those at work are redrawn below them."""

import asyncio
import re
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from workbench.cli.summaries import figures, outcome
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, duration
from workbench.display.text import one_line, safe
from workbench.values import JsonObject

_REDRAW_SECONDS = 0.08
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_STEPS_SHOWN = 6
_TEXT_LINES = 8
_TAIL_CHARACTERS = 2_000
_QUIET_ITEMS = 20
"""A fan-out with more items than this shows a bar and its failures, not every step."""
_ITEM = re.compile(r"\[\d+\]")


class Progress:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._console = Console(stderr=True, highlight=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._working: dict[str, str] = {}
        self._streams: dict[str, tuple[str, str]] = {}
        self._items: dict[str, int] = {}
        self._ended: dict[str, int] = {}
        self._lines: list[Text] = []
        self._frame = 0

    def __enter__(self) -> Self:
        self._live.start()
        self._redraw()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._working, self._items = {}, {}
        self._flush()
        self._live.stop()

    def take(self, event: JsonObject) -> None:
        kind, path = event["type"], event["path"]
        if kind in ("text", "reasoning"):
            self._working.setdefault(path, path)
            before, tail = self._streams.get(path, (kind, ""))
            self._streams[path] = kind, ((tail if before == kind else "") + event["delta"])[-_TAIL_CHARACTERS:]
        elif kind == "run_started":
            scripted = " · scripted replies" if event["scripted"] else ""
            self._add((event["agent"], "bold"), (f" · {event['run_id'][:SHORT]}{scripted}", "dim"))
        elif kind == "step_noted" and "items" in event:
            self._items[path], self._ended[path] = event["items"], event["items_ended"]
        elif kind == "step_started" and event["kind"] in ("model", "tool", "evaluator"):
            arguments = f"  {one_line(event['input'], 80)}" if event["kind"] == "tool" else ""
            self._working[path] = (path or event["name"]) + arguments
        elif kind == "retry":
            self._streams.pop(path, None)
            self._add((f"↻ {path}  {event['message']}; again in {duration(event['delay_ms'])}", "yellow"))
        elif kind == "question_asked":
            self._working.pop(path.rpartition("/")[0], None)
            if not self._is_quiet(path):
                self._add((f"{GLYPHS['paused']} {path}", COLOURS["paused"]), (f"  {event['question']}", "dim"))
        elif kind == "step_finished":
            self._finish(event)

    def _finish(self, step: JsonObject) -> None:
        path, status = step["path"], step["status"]
        self._working.pop(path, None)
        self._streams.pop(path, None)
        self._items.pop(path, None)
        is_item = step["parent"] in self._items
        if is_item and not step.get("will_retry"):
            self._ended[step["parent"]] += 1
        if not path or step["kind"] == "model" or (self._is_quiet(path) and not (is_item and step["error"])):
            return
        called = step["kind"] == "tool" and step["node"] is None and status == "done"
        what = one_line(step["input"], 200) if called else outcome(step, 200)
        indent = "  " * path.count("/")
        self._add(
            (f"{indent}{GLYPHS[status]} ", COLOURS[status]),
            (path, "dim" if status == "skipped" else ""),
            ("".join(f"  {part}" for part in (figures(step), what) if part), "dim"),
        )

    def _is_quiet(self, path: str) -> bool:
        return any(self._items.get(path[: item.start()], 0) > _QUIET_ITEMS for item in _ITEM.finditer(path))

    def _add(self, *parts: tuple[str, str]) -> None:
        self._lines.append(Text.assemble(*((safe(words).replace("\n", " "), style) for words, style in parts)))

    def _flush(self) -> None:
        self._live.update(self._picture())
        lines, self._lines = self._lines, []
        if lines:
            self._console.print(Text("\n").join(lines), no_wrap=True, overflow="ellipsis")
        self._live.refresh()

    def _redraw(self) -> None:
        self._frame += 1
        self._flush()
        self._timer = self._loop.call_later(_REDRAW_SECONDS, self._redraw)

    def _picture(self) -> RenderableType:
        parts: list[RenderableType] = [self._bar(path) for path in list(self._items)[:_STEPS_SHOWN]]
        shown = list(self._working.items())[:_STEPS_SHOWN]
        spinner = (f"{_SPINNER[self._frame % len(_SPINNER)]} ", COLOURS["running"])
        for path, title in shown:
            parts.append(Text.assemble(spinner, safe(title), no_wrap=True, overflow="ellipsis"))
            kind, tail = self._streams.get(path, ("text", ""))
            lines = Text(safe(tail).strip()).wrap(self._console, max(10, self._console.width - 4))[:] if tail else []
            style = "dim italic" if kind == "reasoning" else ""
            parts += [
                Text.assemble(("  │ ", "dim"), (line.plain, style)) for line in lines[-(_TEXT_LINES // len(shown)) :]
            ]
        if (more := len(self._working) - len(shown)) > 0:
            parts.append(Text(f"  and {more} more", "dim"))
        return Group(*parts)

    def _bar(self, path: str) -> RenderableType:
        total, ended = self._items[path], self._ended[path]
        row = Table.grid(padding=(0, 1))
        row.add_row(Text(safe(path) or "items"), ProgressBar(total, ended, width=30), f"{ended:,}/{total:,}")
        return row
