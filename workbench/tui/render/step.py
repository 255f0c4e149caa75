"""One step in full."""

from collections.abc import Mapping

from workbench.definitions.models import Agent
from workbench.display.formatting import SHORT, count, fork_point
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.tui.render.batch import batch_blocks
from workbench.tui.render.blocks import BLANK, Block, line, note, plain, section, value_blocks
from workbench.tui.render.question import context_blocks
from workbench.tui.render.trail import glimpse, latest_words, reply_blocks, trail_blocks
from workbench.tui.state.breakpoints import awaited_path
from workbench.tui.state.levels import progress, spend
from workbench.tui.state.timeline import Streams
from workbench.tui.state.tree import cause_of, is_one_call, label_of, origin_of, remote_wait
from workbench.tui.text import DIM, FORKED, Part, elapsed, glyph, joined, status_part
from workbench.values import JsonObject

_MOST_BRANCHES = 16
_ORIGINS = {"copied": "copied from the original", "given": "given by hand", "forked": "the fork begins here"}


def step_page(state: RunState, step: Step, streams: Streams, agents: Mapping[str, Agent], clock: int) -> list[Block]:
    """What came of it stands first once it has ended; until then the newest stands last."""
    head = [line(*_facts(state, step, clock)), *_tokens(state, step)]
    if step.path == ROOT and (fork := state.header.get("forked_from")):
        head.append(note(f"A fork of {fork['run_id'][:SHORT]} {fork_point(fork)}", FORKED))
    if step.path == ROOT and step.kind == "fanout":
        return head + batch_blocks(state) + (_outcome(step, agents) if step.finished else _work(state, step, streams))
    if step.status == "skipped":
        return head + section("Why", _ways_in(state, step) or [note("Every node before it was skipped.")])
    for attempt in step.earlier:
        head.append(note(f"Try {attempt.number} failed: {attempt.error.message}", "yellow"))
    given = section("Input", value_blocks(step.input)) if step.input not in (None, "", {}) else []
    if asked := step.detail.get("asked"):
        given = _question(step, Question.asked(state.run_id, step.path, step.started_at, asked))
        if cause := cause_of(state, step.path):
            given += _edges(cause, f"Edges of {label_of(cause)}")
    if not step.finished:
        return head + given + _work(state, step, streams)
    return head + _outcome(step, agents) + _edges(step) + given + _work(state, step, streams)


def _facts(state: RunState, step: Step, clock: int) -> list[Part]:
    facts = [status_part(state.status_of(step)), Part(step.kind if step.kind == "model" else step.name)]
    if step.status == "skipped":
        return joined(facts)
    origin = Part(_ORIGINS.get(origin_of(state, step), ""), FORKED)
    more = [
        elapsed((step.ended_at or clock) - step.started_at, state.status_of(step)),
        spend(step) if step.usage.total or step.budget_micros is not None else "",
        "from the cache" if step.detail.get("cached") else "",
    ]
    return joined([*facts, *(Part(fact, DIM) for fact in more), origin])


def _tokens(state: RunState, step: Step) -> list[Block]:
    usage = step.usage
    read = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    cached = f" ({usage.cache_read_tokens:,} cached)" if usage.cache_read_tokens else ""
    counted = f"{count(read, 'token')} in{cached}, {usage.output_tokens:,} out" if usage.total else ""
    call = state.below(step.path)[0] if is_one_call(state, step) else step
    facts = joined([Part(call.detail.get("model", ""), DIM), Part(counted, DIM)])
    return [line(*facts)] if facts else []


def _outcome(step: Step, agents: Mapping[str, Agent]) -> list[Block]:
    if step.error:
        remark = Part(step.error.kind + " · handled" * step.handled, DIM)
        return section("Error", plain(step.error.message, "red"), remark)
    if step.kind == "model" or step.detail.get("asked"):
        return []
    agent = agents.get(step.name) if step.kind in ("agent", "graph") else None
    remarks = [Part("✓ fits its schema", "green")] if agent and agent.output_schema is not None else []
    return section("Output", value_blocks(step.output, markdown=step.kind != "tool"), *remarks)


def _edges(step: Step, title: str = "Edges") -> list[Block]:
    decisions = step.detail.get("edges", [])
    blocks = section(title, [_decision(edge["to"], edge, decisions) for edge in decisions])
    first = step.detail.get("start_edges", [])
    return blocks + section("Edges from START", [_decision(edge["to"], edge, first) for edge in first])


def _decision(name: str, edge: JsonObject, among: list[JsonObject]) -> Block:
    width = min(16, max(len(each["to"]) for each in among))
    style = "" if edge["fired"] else DIM
    lead = (glyph("done" if edge["fired"] else "skipped"), Part(f"{name:<{width}}  ", f"bold {style}"))
    return line(Part(edge.get("why", "always"), style), lead=lead)


def _ways_in(state: RunState, step: Step) -> list[Block]:
    """The decisions that ruled a node out."""
    return [
        _decision(f"from {label_of(source)}", edge, [edge])
        for source in state.below(step.parent or "")
        for edge in source.detail.get("edges", ())
        if edge["to"] == step.node
    ]


def _question(step: Step, asked: Question) -> list[Block]:
    blocks = plain(asked.question, "bold") + context_blocks(asked)
    if asked.options:
        blocks.append(note("Options: " + ", ".join(asked.options)))
    reply = step.detail.get("reply") or {}
    if reply.get("outcome") == "answered":
        answer = section("Answer", value_blocks(reply["answer"]), Part(f"by {reply['by']}", DIM))
    else:
        answer = section("Answer", [note(f"None: the question {_CLOSED[reply['outcome']]}.")] if reply else [])
    if visit := awaited_path(step.path):
        return answer + section("Breakpoint", blocks, Part(f"before {visit}", DIM))
    return answer + section("Question", blocks, Part(f"to {asked.to}", DIM))


_CLOSED = {"expired": "timed out", "withdrawn": "was withdrawn"}


def _work(state: RunState, step: Step, streams: Streams) -> list[Block]:
    if step.kind == "model":
        content = step.output.get("content", ()) if isinstance(step.output, dict) else ()
        calls = [{block["name"]: block["input"]} for block in content if block.get("type") == "tool_use"]
        asked = [block for call in calls for block in value_blocks(call)]
        return section("Reply", reply_blocks(step, streams)) + section("Calls", asked)
    if notice := remote_wait(state, step):
        return section("Asks elsewhere", plain(notice, "yellow"))
    if step.kind not in ("graph", "fanout"):
        return section("Trail", trail_blocks(state, step, streams, with_answer=step.status != "done"))
    working = [child for child in state.below(step.path) if not child.finished]
    blocks: list[Block] = []
    for child in working[:_MOST_BRANCHES]:
        about = Part(f" {glimpse(child.input)}" if step.kind == "fanout" else "", DIM)
        blocks += [line(Part(label_of(child), "bold"), about, lead=(glyph(state.status_of(child)),), most_lines=1)]
        blocks += latest_words(state, child, streams, 3 if len(working) <= 3 else 2 if len(working) <= 5 else 1)
    if len(working) > _MOST_BRANCHES:
        blocks += [BLANK, note(f"and {count(len(working) - _MOST_BRANCHES, 'other')}")]
    return section("In hand", blocks, Part(f"{progress(state, step)} done" if step.kind == "fanout" else "", DIM))


def prompt_page(prompt: JsonObject) -> list[Block]:
    """Exactly what a model call was sent."""
    blocks = [note(prompt["model"]), *section("System", plain(prompt["system"]) if prompt["system"] else [])]
    for message in prompt["messages"]:
        body: list[Block] = []
        for block in message["content"]:
            if block["type"] == "text":
                body += plain(block["text"])
            else:
                shown = {key: value for key, value in block.items() if key not in ("type", "signature")}
                body += [note(block["type"]), *value_blocks(shown)]
        blocks += section(message["role"].capitalize(), body)
    blocks += section("Tools", value_blocks(prompt["tools"]) if prompt["tools"] else [])
    return blocks + section("Output schema", value_blocks(prompt["output_schema"]) if prompt["output_schema"] else [])
