"""The lines above and below the panes."""

from typing import TYPE_CHECKING

from workbench.display.formatting import GLYPHS, SHORT, count
from workbench.records.steps import ROOT
from workbench.tui.actions.table import ACTIONS
from workbench.tui.state.levels import progress, spend
from workbench.tui.state.replay import Player
from workbench.tui.state.session import Session
from workbench.tui.text import (
    DIM,
    FORKED,
    KEY,
    SCRIPTED,
    Part,
    elapsed,
    joined,
    spread,
    status_part,
    width_of,
)

if TYPE_CHECKING:
    from workbench.tui.main_screen import MainScreen

_ROOMY = 100


def _click(action: str) -> str:
    return f"screen.act({action!r})"


def header(session: Session, workspace: str, width: int) -> list[Part]:
    waiting = len(session.inbox.questions)
    right = (
        [Part(f" {GLYPHS['paused']} {waiting} waiting ", "bold reverse yellow", _click("answer"))] if waiting else []
    )
    left = [Part(" workbench ", "bold reverse blue"), Part(f" {workspace}/  " if width >= _ROOMY else " ", DIM)]
    facts = joined(_run_facts(session, width) if session.state else _agent_facts(session))
    if width_of([*left, *facts, *right]) >= width:
        left = [Part(" ")]
    return spread([*left, *facts], right, width)


def _agent_facts(session: Session) -> list[Part]:
    if session.selection or session.agent not in session.snapshot.agents:
        return [Part(session.agent or "", "bold")]
    return [Part(session.agent, "bold"), Part(f"press {session.keys['new_run']} to run it", KEY, _click("new_run"))]


def _run_facts(session: Session, width: int) -> list[Part]:
    assert session.state and session.timeline
    state, verdict = session.state, session.timeline.verdict
    root, original, forks = state.steps.get(ROOT), session.timeline.original, session.timeline.forks
    checked = Part("✗ does not verify", "bold red") if verdict and verdict.problem else Part("✓ verified", DIM)
    return [
        Part(state.header["agent"], "bold"),
        Part(state.run_id[:SHORT] if width >= _ROOMY else "", DIM),
        Part("" if session.cursor is None else "replay", "bold magenta"),
        status_part(state.status),
        Part(f"batch {progress(state, root)}" if root and root.kind == "fanout" else ""),
        Part(f"fork of {original[:SHORT]}" if original else "", FORKED, _click("original")),
        Part(count(len(forks), "fork") if forks else "", FORKED, _click("original")),
        Part("stubbed" if state.header.get("stub") else "scripted" * state.header["scripted"], SCRIPTED),
        Part(elapsed(session.clock - state.started_at, state.status)),
        Part(spend(root) if root else ""),
        checked if verdict else Part(""),
    ]


def demo_notice(width: int) -> list[Part]:
    words = ("For a real model, run ", " and set ") if width >= _ROOMY else ("Real model: ", " and ")
    notice = [Part(" Demo: replies are scripted. ", f"bold {SCRIPTED}"), Part(words[0], SCRIPTED)]
    return [*notice, Part("workbench init", "bold"), Part(words[1], SCRIPTED), Part("ANTHROPIC_API_KEY", "bold")]


def tabs(main: "MainScreen", _width: int) -> list[Part]:
    parts = []
    for pane in main.numbered:
        style = "bold blue on black" if pane.NUMBER == main.pane.NUMBER else DIM
        parts += [Part(" "), Part(f" {pane.NUMBER} {pane.NAME} ", style, f"screen.show_number({pane.NUMBER})")]
    return parts


def footer(main: "MainScreen", width: int) -> list[Part]:
    right = _scrubber(main.session, main.player, max(8, width // 8))
    last = [] if main.is_typing else _hint(main, "help")
    parts = [Part(" ")]
    for hint in _hints(main):
        if width_of([*parts, *hint, *last, *right]) < width:
            parts += hint
    return spread([*parts, *last], right, width)


def _hints(main: "MainScreen") -> list[list[Part]]:
    """The likeliest first, as the rest may not fit."""
    session, pane = main.session, main.pane
    if main.is_typing or main.questions.is_answering:
        how = _pair("enter", "done" if pane is main.runs else "send") if main.is_typing else _pair("1-9", "choose")
        return [how, _hint(main, "back"), *([_hint(main, "new_chat")] if pane is main.chat else [])]
    if session.cursor is not None:
        first = ["play", "faster", "live"] if main.player.is_playing else ["steps", "play", "live"]
    else:
        urgent = ["cancel"] if session.status == "running" else ["resume"]
        first = ["new_run", "answer", *urgent, "steps"]
    first += ["replay_failure"] if session.status in ("failed", "stopped") else []
    first += ["original", "diff"] if session.timeline and session.timeline.related_runs else []
    ids = dict.fromkeys([*first, "open", *pane.HINTS, "compose", "new", "filter", "rerun", "zoom", "quit"])
    return [_hint(main, id) for id in ids]


def _hint(main: "MainScreen", id: str) -> list[Part]:
    keys = main.session.keys
    if id == "steps":
        pair = _pair(f"{keys['step_back']} {keys['step_forward']}", "replay", _click("step_back"))
        return pair if main.session.state else []
    timeline = main.session.timeline
    names = {"open": main.pane.OPENS, "play": "pause" * main.player.is_playing}
    names["original"] = "forks" if timeline and timeline.forks else ""
    name = names.get(id) or ACTIONS[id].hint
    return _pair(keys[id], name, _click(id)) if name and ACTIONS[id].when(main) else []


def _pair(key: str, name: str, click: str = "") -> list[Part]:
    return [Part(key, KEY, click), Part(f" {name}", DIM, click), Part("  ")]


def _scrubber(session: Session, player: Player, cells: int) -> list[Part]:
    """Each cell of it can be clicked."""
    if not player.length:
        return []
    last = max(1, player.length - 1)
    if session.cursor is None:
        name, colour = ("LIVE", "cyan") if session.status == "running" else ("NOW", DIM)
    else:
        name, colour = f"▶ {player.speed}×" if player.is_playing else "REPLAY", "magenta"
        name += f" {player.speed}×" if player.speed > 1 and not player.is_playing else ""
    knob = player.place * (cells - 1) // last
    track = [
        Part(
            "━" if cell < knob else "●" if cell == knob else "─",
            colour if cell <= knob else DIM,
            f"screen.seek({cell / (cells - 1):.3f})",
        )
        for cell in range(cells)
    ]
    place = f" {player.place + 1:>{len(str(player.length))}}/{player.length} "
    return [Part(f"{name} ", f"bold {colour}", _click("live")), *track, Part(place, DIM)]
