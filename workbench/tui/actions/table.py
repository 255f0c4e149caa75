"""Every action, as data. The keys, the hints, the help and the command palette are all made from this table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from workbench.records.enums import Status
from workbench.tui.actions import answering, chatting, debugging, files, reports, retrying, runs, searching, triggers
from workbench.tui.actions.screen import ActionScreen

_FAR = 10**9
"""A move by this many rows reaches the end of any list."""
_KEY_NAMES = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→", "comma": ","}


class Action(NamedTuple):
    """Something that the user can do, with its keys and its names."""

    id: str
    """Users remap keys by it, so it never changes."""
    keys: str
    title: str
    run: Callable[[ActionScreen], object]
    """It may return something to await. Later keys wait for that."""
    when: Callable[[ActionScreen], object] = lambda screen: True
    """It gives something true if the action applies now."""
    hint: str = ""
    """Its name in the bottom line."""
    while_typing: bool = False
    needs_selection: bool = True
    """It waits until a run that has just been selected has been read."""


def _has_run(screen: ActionScreen) -> bool:
    return screen.session.state is not None


def _is_loaded(screen: ActionScreen) -> bool:
    return screen.session.is_loaded


def _is_replay(screen: ActionScreen) -> bool:
    return screen.session.cursor is not None


def _shows_graph(screen: ActionScreen) -> bool:
    return bool(screen.session.drawn and screen.session.drawn.graph)


def _has_related_runs(screen: ActionScreen) -> bool:
    return bool(screen.session.timeline and screen.session.timeline.related_runs)


def _status_in(*statuses: Status) -> Callable[[ActionScreen], bool]:
    return lambda screen: screen.session.status in statuses


def _go_to(number: int, name: str) -> Action:
    return Action(
        name.lower(),
        str(number),
        f"Go to {name}",
        lambda screen: screen.show_number(number),
        lambda screen: not screen.questions.is_answering,
    )


def _at_once(
    id: str,
    keys: str,
    title: str,
    run: Callable[[ActionScreen], object],
    when: Callable[[ActionScreen], object],
    hint: str = "",
) -> Action:
    """The action does not wait for the selected run to be read, as those of questions and searches need not."""
    return Action(id, keys, title, run, when, hint, needs_selection=False)


GROUPS = {
    # These come first, so that during a search they have the keys that they share with others.
    "Searching": [
        _at_once("search", "/", "Search the steps, or the detail", searching.begin, searching.can_search, "search"),
        _at_once("keep_search", "enter", "Stop typing a search", searching.keep, searching.is_typing)._replace(
            while_typing=True
        ),
        _at_once("next_match", "n", "Next match, during a search", searching.go_on, searching.has_search, "next"),
        _at_once("previous_match", "N", "Previous match", searching.go_back, searching.has_search, "previous"),
    ],
    "Runs": [
        Action("new_run", "n", "Start a new run", runs.new_run, lambda screen: screen.session.agent, "new run"),
        Action("chat", "c", "Chat with a plain agent", runs.chat, runs.can_chat, "chat"),
        Action(
            "new_chat",
            "ctrl+n",
            "Start a new conversation",
            runs.new_chat,
            runs.can_chat,
            "new chat",
            while_typing=True,
        ),
        Action(
            "resume",
            "r",
            "Resume the run",
            runs.resume,
            _status_in(Status.INTERRUPTED, Status.FAILED, Status.STOPPED),
            "resume",
        ),
        Action("rerun", "R", "Run again with the same input", runs.rerun, _has_run, "run again"),
        Action(
            "cancel",
            "x",
            "Cancel the run",
            runs.cancel,
            _status_in(Status.RUNNING, Status.PAUSED, Status.INTERRUPTED, Status.STOPPED, Status.FAILED),
            "cancel",
        ),
        Action(
            "attach",
            "ctrl+t",
            "Attach files to the next message",
            files.attach_to_message,
            lambda screen: screen.chat.agent,
            "attach",
            while_typing=True,
        ),
        Action(
            "approve",
            "ctrl+y",
            "Approve the call in the chat",
            lambda screen: chatting.decide(screen, "approve"),
            chatting.can_decide,
            "approve",
            while_typing=True,
        ),
        Action(
            "deny",
            "ctrl+x",
            "Deny the call in the chat",
            lambda screen: chatting.decide(screen, "deny"),
            chatting.can_decide,
            "deny",
            while_typing=True,
        ),
        Action("files", "F", "List the run's files and attachments", files.show_files, _has_run, "files"),
        Action(
            "open_error", "O", "Open the line that an error names", files.open_error, files.error_place, "open line"
        ),
        Action("filter", "/", "Filter the agents, runs or questions", runs.filter_runs, hint="filter"),
        Action(
            "prompt",
            "p",
            "Show or hide the exact prompt",
            runs.prompt,
            lambda screen: screen.detail.model_call,
            "prompt",
        ),
        Action("triggers", "I", "Show the triggers and their events", triggers.show, _is_loaded, "triggers"),
        Action("retry_event", "ctrl+r", "Retry an event of a trigger", triggers.retry, triggers.failures),
        Action("copy", "y", "Copy what is selected", runs.copy, hint="copy"),
    ],
    # Where two actions share a key, the first that applies has it. So these come before `play` and `edit`.
    "Questions": [
        _at_once("answer", "a", "Answer a question", answering.answer, answering.can_answer, "answer"),
        _at_once("edit_draft", "e", "Edit the draft or the arguments", answering.edit, answering.is_reading),
        _at_once("feedback", "m", "Add feedback, or a reason", answering.feedback, answering.is_reading, "feedback"),
        _at_once(
            "answer_in_editor", "ctrl+g", "Write in $EDITOR", answering.edit_outside, answering.is_reading, "$EDITOR"
        )._replace(while_typing=True),
        _at_once("mark", "space", "Mark the question", answering.mark, answering.can_mark, "mark"),
        _at_once("mark_all", "*", "Mark all of its kind", answering.mark_all, answering.can_mark, "mark all"),
        _at_once(
            "undo", "u,ctrl+z", "Take back the last answer", answering.undo, lambda screen: screen.session.inbox.held
        )._replace(while_typing=True),
        _at_once("recent", "H", "Show or hide your recent answers", answering.toggle_recent, _is_loaded, "history"),
    ],
    "Replay": [
        Action("step_back", "[", "Step back", lambda screen: screen.player.step(-1), _has_run, "back"),
        Action("step_forward", "]", "Step forward", lambda screen: screen.player.step(1), _has_run, "forward"),
        Action("node_back", "(", "Back by a node", lambda screen: screen.player.step_by_node(-1), _has_run, "by node"),
        Action("node_forward", ")", "Forward by a node", lambda screen: screen.player.step_by_node(1), _has_run),
        Action("replay_start", "{", "Go to the first step", lambda screen: screen.player.go_to(0), _has_run),
        Action(
            "live", "}", "Go to the present, and follow it", lambda screen: screen.player.go_to(None), _has_run, "live"
        ),
        Action("replay_here", "t", "Replay to the selected node or step", runs.replay_here, _has_run, "replay to here"),
        Action(
            "replay_failure", "!", "Replay to the failure, or to the next", runs.replay_failure, _has_run, "failure"
        ),
        Action(
            "play",
            "space",
            "Play or pause",
            lambda screen: screen.player.toggle(),
            lambda screen: _has_run(screen) and not screen.questions.is_answering,
            "play",
        ),
        Action("faster", ">", "Play faster", lambda screen: screen.player.change_speed(1), _is_replay, "faster"),
        Action("slower", "<", "Play slower", lambda screen: screen.player.change_speed(-1), _is_replay),
    ],
    "Debugging": [
        Action(
            "edit_and_retry",
            "P",
            "Edit the step's prompt, retry it and compare",
            retrying.edit_and_retry,
            _has_run,
            "edit & retry",
        ),
        Action("fork", "f", "Fork at the selected step or node", debugging.fork, _has_run, "fork"),
        Action(
            "original", "o", "Go to the original, or to a fork", debugging.go_to_related, _has_related_runs, "original"
        ),
        Action("breakpoint", "b", "Set or clear a breakpoint", debugging.toggle_breakpoint, _shows_graph, "break"),
        Action("diff", "D", "Diff: compare with another run", reports.diff, _has_run, "diff"),
        Action("whatif", "W", "What if: today's edges on past runs", reports.whatif, _shows_graph, "what if"),
        Action("stats", "S", "Stats of past runs", reports.stats, lambda screen: screen.session.drawn, "stats"),
        Action("costs", "$", "Costs of the last 30 days", reports.costs, _is_loaded, "costs"),
        Action("exams", "X", "Run the agent's exams", reports.exams, lambda screen: screen.session.agent, "exams"),
        Action(
            "backtest",
            "B",
            "Backtest: today's definitions on past inputs",
            reports.backtest,
            lambda screen: screen.session.agent,
            "backtest",
        ),
        Action("save_exam", "s", "Save the run as an exam", reports.save_exam, _has_run, "save as exam"),
    ],
    "Composing": [
        Action(
            "compose",
            "E",
            "Compose the selected agent, graph or tool",
            lambda screen: screen.compose_selection(),
            _is_loaded,
            "compose",
        ),
        Action("new", "N", "Make a new agent, graph or tool", lambda screen: screen.compose_new(), _is_loaded, "new"),
        Action(
            "edit", "e", "Open the selection in $EDITOR", lambda screen: screen.edit_selection(), _is_loaded, "editor"
        ),
        Action(
            "tools", "L", "List the tools, and who uses them", lambda screen: screen.list_tools(), _is_loaded, "tools"
        ),
    ],
    "Moving": [
        Action("up", "up,k", "Up", lambda screen: screen.pane.move(-1), while_typing=True, needs_selection=False),
        Action("down", "down,j", "Down", lambda screen: screen.pane.move(1), while_typing=True, needs_selection=False),
        Action("left", "left,h", "Left, or fold a step", lambda screen: screen.pane.move_across(-1)),
        Action("right", "right,l", "Right, or unfold a step", lambda screen: screen.pane.move_across(1)),
        Action("page_up", "pageup", "Page up", lambda screen: screen.pane.turn_page(-1), while_typing=True),
        Action("page_down", "pagedown", "Page down", lambda screen: screen.pane.turn_page(1), while_typing=True),
        Action("top", "home,g", "Top", lambda screen: screen.pane.move(-_FAR)),
        Action("bottom", "end,G", "Bottom", lambda screen: screen.pane.move(_FAR)),
        Action("detail_up", "K", "Scroll the detail up", lambda screen: screen.detail.move(-3)),
        Action("detail_down", "J", "Scroll the detail down", lambda screen: screen.detail.move(3)),
        Action("open", "enter", "Open, or go into a node", runs.open_selection, while_typing=True),
        Action("back", "escape", "Go back", runs.back, hint="back", while_typing=True),
    ],
    "Panes": [
        *(_go_to(number, name) for number, name in enumerate(("Agents", "Runs", "Graph", "Steps", "Questions"), 1)),
        Action("detail", "d", "Go to the detail", lambda screen: screen.show(screen.detail)),
        Action("next_pane", "tab", "Next pane", lambda screen: screen.show_next(1), while_typing=True),
        Action("previous_pane", "shift+tab", "Previous pane", lambda screen: screen.show_next(-1), while_typing=True),
        Action(
            "graph_view",
            "v",
            "Show the graph as a drawing, a list or the path taken",
            lambda screen: screen.graph.next_view(),
            _shows_graph,
            "view",
        ),
        Action("zoom", "+", "Zoom the pane in or out", lambda screen: screen.toggle_zoom(), hint="zoom"),
    ],
    "Workbench": [
        Action(
            "palette",
            ":,ctrl+p",
            "Command palette",
            lambda screen: screen.app.action_command_palette(),
            while_typing=True,
        ),
        Action("theme", "T", "Switch between dark and light", runs.switch_theme),
        Action("help", "?", "Help", lambda screen: screen.show_help(), hint="help"),
        Action("quit", "q,ctrl+c", "Quit", lambda screen: screen.app.action_quit(), hint="quit", while_typing=True),
    ],
}
ACTIONS = {action.id: action for group in GROUPS.values() for action in group}


def key_names(action: Action, remapped: Mapping[str, str]) -> list[str]:
    """Return an action's keys as hints write them, the user's own in place of the defaults."""
    return [_KEY_NAMES.get(key, key) for key in remapped.get(action.id, action.keys).split(",")]
