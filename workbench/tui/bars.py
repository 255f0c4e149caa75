"""The lines above and below the panes: the header, the tabs and the footer. Each is drawn to a given width."""

from workbench.display.formatting import GLYPHS, SHORT, count, exact_time
from workbench.display.text import one_line
from workbench.records import events
from workbench.records.enums import Status, StepKind
from workbench.records.failures import failed_items
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.tui.actions import retrying, searching
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.actions.table import ACTIONS
from workbench.tui.render.caption import caption
from workbench.tui.render.question import receipt_text
from workbench.tui.state.levels import progress, spend
from workbench.tui.state.replay import Player
from workbench.tui.state.session import Session
from workbench.tui.state.timeline import Timeline
from workbench.tui.text import (
    DIM,
    FORKED,
    KEY,
    SCRIPTED,
    Part,
    click_action,
    elapsed,
    joined,
    spread,
    status_part,
    width_of,
)
from workbench.tui.widgets.area import MessageBox
from workbench.tui.widgets.field import Field

_WIDE = 100
"""From this width on, the bars use their longer wording."""
_FEWEST_TRACK_CELLS = 8


def header(main: ActionScreen, workspace: str, width: int) -> list[Part]:
    """Draw the top line: the selected run or agent, an answer's receipt, troubled triggers and waiting questions."""
    session = main.session
    right = _receipt(session, width // 2, is_typing=main.is_typing)
    if session.is_offline:
        unsent = len(session.inbox.on_the_way)
        kept = f", {count(unsent, 'answer')} to send" if unsent else ""
        right.append(Part(f" reconnecting{kept} ", "bold reverse red"))
    if troubled := sum(bool(trigger["error"] or trigger["failed"]) for trigger in session.triggers):
        text = f" {GLYPHS[Status.FAILED]} {count(troubled, 'trigger')}: {session.keys['triggers']} "
        right.append(Part(text, "bold reverse red", click_action("triggers")))
    if waiting := len(session.inbox.questions):
        text = f" {GLYPHS[Status.PAUSED]} {waiting} waiting "
        right.append(Part(text, "bold reverse yellow", click_action("answer")))
    if session.state and session.timeline:
        facts = joined(_run_facts(session, session.state, session.timeline, width))
    else:
        facts = joined(_agent_facts(session))
    folder = f" {workspace}/  " if width >= _WIDE else " "
    title = [Part(" workbench ", "bold reverse blue"), Part(folder, DIM)]
    if width_of([*title, *facts, *right]) >= width:
        title = [Part(" ")]
    return spread([*title, *facts], right, width)


def _receipt(session: Session, width: int, *, is_typing: bool) -> list[Part]:
    """Write what was last answered, and for how long it can be taken back."""
    inbox = session.inbox
    if inbox.held:
        receipt = inbox.held[-1]
        key = "ctrl+z" if is_typing else session.keys["undo"]
        ending = _key_hint(key, f"undo {receipt.seconds_left}s", click_action("undo"))
    elif inbox.sent:
        receipt = inbox.sent
        ending = [Part("recorded  ", DIM)]
    else:
        return []
    return [Part(f"✓ {one_line(receipt_text(receipt), width - width_of(ending))}  ", "green"), *ending]


def _agent_facts(session: Session) -> list[Part]:
    facts = [Part(session.agent or "", "bold")]
    if not session.selection and session.agent in session.snapshot.agents:
        facts.append(Part(f"press {session.keys['new_run']} to run it", KEY, click_action("new_run")))
    return facts


def _run_facts(session: Session, state: RunState, timeline: Timeline, width: int) -> list[Part]:
    root = state.steps.get(ROOT)
    facts = [Part(state.header["agent"], "bold")]
    if width >= _WIDE:
        facts.append(Part(state.run_id[:SHORT], DIM))
    if session.cursor is not None:
        facts.append(Part("replay", "bold magenta"))
    facts.append(status_part(state.status))
    if root and root.kind == StepKind.FANOUT:
        facts.append(Part(f"batch {progress(state, root)}"))
    if failed := failed_items(state):
        text = f"{GLYPHS[Status.FAILED]} {count(len(failed), 'item')} failed"
        facts.append(Part(text, "bold red", click_action("replay_failure")))
    if original := timeline.original:
        facts.append(Part(f"fork of {original[:SHORT]}", FORKED, click_action("original")))
    if timeline.forks:
        facts.append(Part(count(len(timeline.forks), "fork"), FORKED, click_action("original")))
    if timeline.finished_by:
        facts.append(Part(f"finished by {timeline.finished_by[:SHORT]}", "green"))
    if state.header.get("stub"):
        facts.append(Part("stubbed", SCRIPTED))
    elif state.header["scripted"]:
        facts.append(Part("scripted", SCRIPTED))
    facts.append(Part(elapsed(session.clock - state.started_at, state.status)))
    if root:
        facts.append(Part(spend(root)))
    if verdict := timeline.verification:
        if verdict["problem"]:
            facts.append(Part("✗ does not verify", "bold red"))
        else:
            facts.append(Part("✓ verified", DIM))
    return facts


def replay_caption(main: ActionScreen, width: int) -> list[Part]:
    """Draw the band that marks a replay as the past, and tells what happened at its stop."""
    session = main.session
    if session.cursor is None or session.timeline is None or session.state is None:
        return []
    event = session.timeline.stops[session.cursor]
    when = exact_time(event.at, events.now())
    if width < _WIDE:
        when = when.rpartition(" ")[2]
    place = Part(f" ◀ PAST {session.cursor + 1}/{main.player.length} · {when} · ", "reverse magenta")
    parts = spread([place, Part(caption(session.state, event))], [], width)
    return [place, *(part._replace(style="bold reverse magenta") for part in parts[1:])]


def demo_notice(width: int) -> list[Part]:
    """Draw the line that says how to go from the demo to a real model."""
    is_wide = width >= _WIDE
    return [
        Part(" Demo: replies are scripted. ", f"bold {SCRIPTED}"),
        Part("For a real model, run " if is_wide else "Real model: ", SCRIPTED),
        Part("workbench init", "bold"),
        Part(" and set " if is_wide else " and ", SCRIPTED),
        Part("ANTHROPIC_API_KEY", "bold"),
    ]


def tabs(main: ActionScreen, _width: int) -> list[Part]:
    """Draw a tab for each numbered pane, with the current one highlighted."""
    parts = []
    for pane in main.numbered:
        style = "bold blue on black" if pane.NUMBER == main.pane.NUMBER else DIM
        parts += [Part(" "), Part(f" {pane.NUMBER} {pane.NAME} ", style, f"screen.show_number({pane.NUMBER})")]
    return parts


def footer(main: ActionScreen, width: int) -> list[Part]:
    """Draw the bottom line: as many key hints as fit, and the replay's position."""
    right = _scrubber(main.session, main.player, max(_FEWEST_TRACK_CELLS, width // 8))
    help_hint = [] if main.is_typing else _hint(main, "help")
    parts = [Part(" ")]
    for hint in _hints(main):
        if width_of([*parts, *hint, *help_hint, *right]) < width:
            parts += hint
    return spread([*parts, *help_hint], right, width)


def _hints(main: ActionScreen) -> list[list[Part]]:
    """Return the key hints with the most useful first, as the last ones may not fit."""
    if main.is_typing and main.pane is main.chat and main.chat.is_replying:
        return [_key_hint("enter", "queue"), _key_hint(main.session.keys["back"], "stop", click_action("back"))]
    if main.is_typing:
        first = _key_hint("enter", "done" if isinstance(main.app.focused, Field) else "send")
    elif main.questions.is_answering:
        first = _key_hint("1-9", "choose")
    else:
        return [_hint(main, action_id) for action_id in _suggested_actions(main)]
    hints = [first, _hint(main, "back")]
    if main.pane is main.chat:
        hints += [_hint(main, "approve"), _hint(main, "deny"), _hint(main, "new_chat")]
    if isinstance(main.app.focused, MessageBox):
        hints += [_key_hint("ctrl+o", "new line"), _hint(main, "answer_in_editor")]
    return hints


def _suggested_actions(main: ActionScreen) -> list[str]:
    session = main.session
    if main.pane is main.questions and session.cursor is None:
        return [*main.questions.hints, "back"]
    if searching.has_search(main):
        return ["next_match", "previous_match", "prompt", "open", "search", "back", "edit_and_retry", "copy"]
    if session.cursor is None:
        stop_or_go = "cancel" if session.status == Status.RUNNING else "resume"
        ids = ["new_run", "answer", stop_or_go, "step_back"]
    elif main.player.is_playing:
        ids = ["play", "faster", "live"]
    else:
        ids = ["step_back", "node_back", "play", "live"]
    if session.step and session.step.error:
        ids = ["edit_and_retry", "open_error", *ids]
    if session.status in (Status.FAILED, Status.STOPPED) or (session.timeline and failed_items(session.timeline.head)):
        ids.insert(2, "replay_failure")
    if session.timeline and session.timeline.files and session.cursor is None:
        ids.append("files")
    if session.timeline and session.timeline.related_runs:
        ids += ["original", "diff"]
    ids += ["open", *main.pane.HINTS, "compose", "new", "filter", "rerun", "zoom", "quit"]
    return list(dict.fromkeys(ids))


def _hint(main: ActionScreen, action_id: str) -> list[Part]:
    """Write an action's key and name, or nothing if the action cannot be used now."""
    action = ACTIONS[action_id]
    session = main.session
    key = session.keys[action_id]
    name = action.hint
    if action_id == "step_back":  # One hint stands for stepping both ways.
        key = f"{key} {session.keys['step_forward']}"
        name = "replay" if session.cursor is None else "step"
    elif action_id == "files" and session.timeline:
        name = count(session.timeline.files, "file")
    elif action_id == "node_back":
        key = f"{key} {session.keys['node_forward']}"
    elif action_id == "edit_and_retry" and retrying.step_to_retry(session) is None:
        name = ""
    elif action_id == "prompt" and session.step and session.step.kind == StepKind.TOOL:
        name = "next prompt"
    elif action_id == "filter" and searching.can_search(main):  # The search has its key.
        name = ""
    elif action_id == "open":
        name = main.pane.OPENS
    elif action_id == "play" and main.player.is_playing:
        name = "pause"
    elif action_id == "original" and session.timeline and session.timeline.forks:
        name = "forks"
    if not name or not action.when(main):
        return []
    return _key_hint(key, name, click_action(action_id))


def _key_hint(key: str, name: str, click: str = "") -> list[Part]:
    return [Part(key, KEY, click), Part(f" {name}", DIM, click), Part("  ")]


def _scrubber(session: Session, player: Player, cells: int) -> list[Part]:
    """Draw the replay's position on a track. A click on a cell of the track goes to that point of the run."""
    if not player.length:
        return []
    mode, colour = _replay_mode(session, player)
    parts = [Part(f"{mode} ", f"bold {colour}", click_action("live"))]
    knob = player.place * (cells - 1) // max(1, player.length - 1)
    for cell in range(cells):
        seek = f"screen.seek({cell / (cells - 1):.3f})"
        if cell < knob:
            parts.append(Part("━", colour, seek))
        elif cell == knob:
            parts.append(Part("●", colour, seek))
        else:
            parts.append(Part("─", DIM, seek))
    digits = len(str(player.length))
    parts.append(Part(f" {player.place + 1:>{digits}}/{player.length} ", DIM))
    return parts


def _replay_mode(session: Session, player: Player) -> tuple[str, str]:
    """Return the label that stands before the track, and the track's colour."""
    if session.cursor is None:
        if session.status == Status.RUNNING:
            return "LIVE", "cyan"
        return "NOW", DIM
    if player.is_playing:
        return f"▶ {player.speed}×", "magenta"
    if player.speed > 1:
        return f"REPLAY {player.speed}×", "magenta"
    return "REPLAY", "magenta"
