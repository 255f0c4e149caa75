"""The pages that show one step in full, and the prompt of a model call."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from workbench.definitions.graph.decisions import EdgeDecision
from workbench.definitions.models import Agent
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, count, exact_time, file_size, fork_point
from workbench.display.text import one_line
from workbench.records import events
from workbench.records.enums import FINISHED, Status, StepKind
from workbench.records.failures import failed_items
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step, node_of_breakpoint
from workbench.records.views import latest_warning
from workbench.tui.render.blocks import BLANK, WHOLE, Block, line, note, plain, section, value_blocks, value_section
from workbench.tui.render.compaction import compaction_blocks
from workbench.tui.render.question import context_blocks, reply_sections
from workbench.tui.render.trail import latest_words, preview, reply_blocks, trail_blocks
from workbench.tui.state.levels import progress, spend
from workbench.tui.state.timeline import Streams
from workbench.tui.state.tree import Origin, cause_of, is_one_call, label_of, origin_of, provider_wait, remote_wait
from workbench.tui.text import DIM, FORKED, PENDING, Part, elapsed, glyph, joined, status_part

if TYPE_CHECKING:
    from workbench.records.messages import Message, Prompt

_MOST_BRANCHES = 16
_MOST_FAILURES = 10
_WIDEST_EDGE_NAME = 16
_BAR_CELLS = 32
_NOTABLE_SHARE_OF_WINDOW = 0.1
_ORIGINS = {
    Origin.COPIED: "copied from the original",
    Origin.GIVEN: "given by hand",
    Origin.FORKED: "the fork begins here",
}


def step_page(state: RunState, step: Step, streams: Streams, agents: Mapping[str, Agent], clock: int) -> list[Block]:
    """Describe a step as it stands at the time `clock`.

    A finished step has its outcome near the top. An unfinished one has its newest work at the bottom, where the page
    grows.
    """
    page = [line(*_facts(state, step, clock)), *_model_and_tokens(state, step)]
    if step.kind != StepKind.AGENT and (reason := provider_wait(state, step)):  # An agent's is in its trail.
        page.append(note(f"Waiting: {reason}", "yellow"))
    if step.path == ROOT:
        page.append(note(f"Started {exact_time(state.started_at, events.now())}"))
    if step.path == ROOT and (fork := state.header.get("forked_from")):
        page.append(note(f"A fork of {fork['run_id'][:SHORT]} {fork_point(fork)}", FORKED))
    # An agent's trail has its own warnings. Those further down are easily missed, so the run's page repeats one.
    if step.path == ROOT and step.kind != StepKind.AGENT and (warning := latest_warning(state.steps.values())):
        page.append(note(f"! {warning}", "yellow"))
    if step.path == ROOT and step.kind == StepKind.FANOUT:
        page += _batch_items(state) + _failures(state, step)
        if step.finished:
            return page + _outcome(step, agents)
        return page + _work(state, step, streams)
    if step.status == Status.SKIPPED:
        return page + section("Why", _incoming_edges(state, step) or [note("Every node before it was skipped.")])
    for attempt in step.earlier:
        page.append(note(f"Try {attempt.number} failed: {attempt.error.message}", "yellow"))
    if step.path == ROOT or step.kind == StepKind.FANOUT:
        page += _failures(state, step)
    if step.finished:
        page += _outcome(step, agents) + _edges(step)
    return page + _input(state, step) + _files(step) + _work(state, step, streams)


def _facts(state: RunState, step: Step, clock: int) -> list[Part]:
    status = state.status_of(step)
    name = step.kind.value if step.kind == StepKind.MODEL else step.name
    facts = [status_part(status), Part(name)]
    if status == Status.SKIPPED:
        return joined(facts)
    facts.append(Part(elapsed((step.ended_at or clock) - step.started_at, status), DIM))
    if step.usage.total or step.budget_micros is not None:
        facts.append(Part(spend(step), DIM))
    if step.detail.get("cached"):
        facts.append(Part("from the cache", DIM))
    if origin := origin_of(state, step):
        facts.append(Part(_ORIGINS[origin], FORKED))
    return joined(facts)


def _model_and_tokens(state: RunState, step: Step) -> list[Block]:
    facts = []
    call = state.below(step.path)[0] if is_one_call(state, step) else step
    if model := call.detail.get("model"):
        facts.append(Part(model, DIM))
    usage = step.usage
    if usage.total:
        read = f"{count(usage.total - usage.output_tokens, 'token')} in"
        if usage.cache_read_tokens:
            read += f" ({usage.cache_read_tokens:,} cached)"
        facts.append(Part(f"{read}, {usage.output_tokens:,} out", DIM))
    context = call.detail.get("context")
    if context and context["window"] and (share := context["tokens"] / context["window"]) >= _NOTABLE_SHARE_OF_WINDOW:
        facts.append(Part(f"{share:.0%} of the window", DIM))
    if not facts:
        return []
    return [line(*joined(facts))]


def _batch_items(state: RunState) -> list[Block]:
    """Draw a bar in which each status has its share of a batch's items, with a legend."""
    started = state.below(ROOT)
    total = len(state.header["input"])
    tally: Counter[str] = Counter(map(state.status_of, started))
    tally[PENDING] = max(0, total - len(started))
    bar = []
    legend = []
    counted = 0
    for status, sign in GLYPHS.items():
        if not tally[status]:
            continue
        start = counted * _BAR_CELLS // total
        counted += tally[status]
        end = counted * _BAR_CELLS // total
        cell = "━" if status in FINISHED else "─"
        bar.append(Part(cell * (end - start), COLOURS[status]))
        legend.append(Part(f"{sign} {tally[status]:,} {status}", COLOURS[status]))
    ended = sum(tally[status] for status in FINISHED)
    return section("Items", [line(*bar), line(*joined(legend))], Part(f"{ended:,} of {total:,} ended", DIM))


def _failures(state: RunState, step: Step) -> list[Block]:
    """List the failed items of a fan-out, or on the run's own page those of all its fan-outs."""
    items = failed_items(state, None if step.path == ROOT else step.path)
    failures = [(item, item.error) for item in items if item.error]
    blocks = [
        line(Part(f"{item.path} ", "bold"), Part(preview(error.message)), lead=(glyph(item.status),), most_lines=2)
        for item, error in failures[:_MOST_FAILURES]
    ]
    if len(failures) > _MOST_FAILURES:
        blocks.append(note(f"and {count(len(failures) - _MOST_FAILURES, 'other')}"))
    return section("Failures", blocks)


def _outcome(step: Step, agents: Mapping[str, Agent]) -> list[Block]:
    if step.error:
        remark = str(step.error.kind)
        if step.handled:
            remark += " · handled"
        return section("Error", plain(step.error.message, "red"), Part(remark, DIM))
    if step.kind in (StepKind.MODEL, StepKind.COMPACTION) or step.detail.get("asked"):
        return []  # A reply, a summary and an answer have sections of their own.
    output = value_blocks(step.output, markdown=step.kind != StepKind.TOOL, most=WHOLE)
    agent = agents.get(step.name)
    if step.kind in (StepKind.AGENT, StepKind.GRAPH) and agent and agent.output_schema is not None:
        return section("Output", output, Part("✓ fits its schema", "green"))
    return section("Output", output)


def _files(step: Step) -> list[Block]:
    """Name the files that the step was handed or gave, with the reason if a model does not get all of one."""
    blocks = []
    for file in (*step.detail.get("attached", ()), *step.detail.get("produced", ())):
        caveat = Part(f"  {file['caveat']}" if "caveat" in file else "", "yellow")
        blocks.append(line(Part(one_line(file["name"], 200)), Part(f"  {file_size(file['bytes'])}", DIM), caveat))
    return section("Files", blocks) if blocks else []


def _input(state: RunState, step: Step) -> list[Block]:
    """Write what the step was given. For a step that asked, write its question and the edges that led to it."""
    if asked := step.detail.get("asked"):
        question = Question.asked(state.run_id, step.path, step.started_at, asked)
        blocks = reply_sections(question, step.detail.get("reply")) + _question(question)
        if cause := cause_of(state, step.path):
            blocks += _edges(cause, f"Edges of {label_of(cause)}")
        return blocks
    if step.input in (None, "", {}) or step.kind == StepKind.COMPACTION:
        return []
    return section("Input", value_blocks(step.input, most=WHOLE))


def _question(question: Question) -> list[Block]:
    blocks = plain(question.question, "bold")
    if question.options:
        blocks.append(note("Options: " + ", ".join(question.options)))
    if visit := node_of_breakpoint(question.path):
        return section("Breakpoint", blocks, Part(f"before {visit}", DIM)) + context_blocks(question)
    return section("Question", blocks, Part(f"to {question.to}", DIM)) + context_blocks(question)


def _edges(step: Step, title: str = "Edges") -> list[Block]:
    outgoing = _edge_table(step.detail.get("edges", []))
    from_start = _edge_table(step.detail.get("start_edges", []))
    return section(title, outgoing) + section("Edges from START", from_start)


def _edge_table(edges: list[EdgeDecision]) -> list[Block]:
    width = min(_WIDEST_EDGE_NAME, max((len(edge["to"]) for edge in edges), default=0))
    return [_edge_line(edge["to"].ljust(width), edge) for edge in edges]


def _edge_line(name: str, edge: EdgeDecision) -> Block:
    why = edge.get("why", "always")
    if edge["fired"]:
        return line(Part(why), lead=(glyph(Status.DONE), Part(f"{name}  ", "bold")))
    return line(Part(why, DIM), lead=(glyph(Status.SKIPPED), Part(f"{name}  ", f"bold {DIM}")))


def _incoming_edges(state: RunState, step: Step) -> list[Block]:
    """Write the decision on each edge that leads to a node."""
    return [
        _edge_line(f"from {label_of(source)}".ljust(min(_WIDEST_EDGE_NAME, len(edge["to"]))), edge)
        for source in state.below(step.parent or ROOT)
        for edge in source.detail.get("edges", ())
        if edge["to"] == step.node
    ]


def _work(state: RunState, step: Step, streams: Streams) -> list[Block]:
    """Write what has happened inside the step."""
    if step.kind == StepKind.MODEL:
        return section("Reply", reply_blocks(step, streams)) + section("Calls", _tool_calls(step))
    if step.kind == StepKind.COMPACTION:
        return compaction_blocks(step, streams)
    if notice := remote_wait(state, step):
        return section("Asks elsewhere", plain(notice, "yellow"))
    if step.kind == StepKind.GRAPH:
        return section("In hand", _unfinished_branches(state, step, streams))
    if step.kind == StepKind.FANOUT:
        done = Part(f"{progress(state, step)} done", DIM)
        return section("In hand", _unfinished_branches(state, step, streams), done)
    return section("Trail", trail_blocks(state, step, streams, with_answer=step.status != Status.DONE))


def _tool_calls(model_call: Step) -> list[Block]:
    from workbench.records.messages import model_output, tool_calls_of  # The first frame does not need it.

    if not isinstance(model_call.output, dict):
        return []
    blocks = []
    for call in tool_calls_of(model_output(model_call)["content"]):
        blocks += value_blocks({call["name"]: call["input"]})
    return blocks


def _unfinished_branches(state: RunState, step: Step, streams: Streams) -> list[Block]:
    """List the nodes or items that are still at work, each with the last that it has streamed."""
    branches = [child for child in state.below(step.path) if not child.finished]
    blocks: list[Block] = []
    for branch in branches[:_MOST_BRANCHES]:
        title = [Part(label_of(branch), "bold")]
        if step.kind == StepKind.FANOUT:
            title.append(Part(f" {preview(branch.input)}", DIM))
        blocks.append(line(*title, lead=(glyph(state.status_of(branch)),), most_lines=1))
        blocks += latest_words(state, branch, streams, _lines_per_branch(len(branches)))
    if len(branches) > _MOST_BRANCHES:
        blocks += [BLANK, note(f"and {count(len(branches) - _MOST_BRANCHES, 'other')}")]
    return blocks


def _lines_per_branch(branches: int) -> int:
    if branches <= 3:
        return 3
    if branches <= 5:
        return 2
    return 1


class PromptPage(NamedTuple):
    """A prompt as blocks, and the number of the block at which its newest message begins."""

    blocks: list[Block]
    latest: int


def prompt_page(prompt: "Prompt") -> PromptPage:
    """Write exactly what a model call was sent."""
    blocks = [note(prompt["model"])]
    if prompt["system"]:
        blocks += section("System", plain(prompt["system"], most=WHOLE))
    latest = 0
    for number, message in enumerate(prompt["messages"], 1):
        latest = len(blocks) + 1  # A section begins with a blank line.
        blocks += _message_section(message, f"message {number:,} of {len(prompt['messages']):,}")
    blocks += value_section("Tools", prompt["tools"]) + value_section("Output schema", prompt["output_schema"])
    is_first_call = len(prompt["messages"]) == 1  # All of that is new.
    return PromptPage(blocks, 0 if is_first_call else latest)


def _message_section(message: "Message", place: str) -> list[Block]:
    body: list[Block] = []
    for block in message["content"]:
        if block["type"] == "text":
            body += plain(block["text"], most=WHOLE)
        else:
            shown = {key: value for key, value in block.items() if key not in ("type", "signature")}
            body += [note(block["type"]), *value_blocks(shown, most=WHOLE)]
    return section(message["role"].capitalize(), body, Part(place, DIM))
