"""What an agent did, in order: its reasoning, its words, and each call with its result."""

from workbench.display.formatting import count, duration
from workbench.display.text import one_line
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.tui.render.blocks import BLANK, Block, line, note, plain, prose
from workbench.tui.state.timeline import Streams
from workbench.tui.state.tree import remote_wait
from workbench.tui.text import DIM, Part, glyph
from workbench.values import Json

_MOST_STEPS = 200
_GLIMPSE_CELLS = 400
_RESULT = (Part("  ⤷ ", DIM),)


def said(step: Step, streams: Streams) -> tuple[str, str]:
    """The reasoning and the text of a model call, so far."""
    if isinstance(step.output, dict):
        content = step.output.get("content", ())
        thoughts = "\n\n".join(block["thinking"] for block in content if block.get("thinking"))
        return thoughts, "".join(block["text"] for block in content if block.get("type") == "text")
    partial = (step.status != "running" and step.detail.get("partial")) or {}
    reasoning, text = (streams.get((step.path, kind), partial.get(kind, "")) for kind in ("reasoning", "text"))
    return reasoning, text


def reply_blocks(step: Step, streams: Streams, *, with_text: bool = True) -> list[Block]:
    reasoning, text = said(step, streams)
    blocks = [
        note(f"↻ {retry['message']}; again after {duration(retry['delay_ms'])}", "yellow")
        for retry in step.detail.get("retries", ())
    ]
    blocks += plain(reasoning.strip(), f"italic {DIM}", (Part("∴ ", DIM),)) if reasoning.strip() else []
    if with_text and text.strip():
        blocks += [BLANK] * bool(blocks) + (plain(text) if text.lstrip()[0] == "{" else prose(text))
    if step.detail.get("incomplete") and step.status != "running":
        blocks.append(note("(cut short)", "yellow"))
    return blocks


def trail_blocks(state: RunState, agent: Step, streams: Streams, *, with_answer: bool = True) -> list[Block]:
    steps = state.below(agent.path)
    answer = next((step for step in reversed(steps) if step.kind == "model"), None)
    hidden = max(0, len(steps) - _MOST_STEPS)
    blocks = [note(f"{count(hidden, 'earlier step')} are in the tree.")] if hidden else []
    after_call = False
    for step in steps[hidden:]:
        if step.kind == "model":
            own = reply_blocks(step, streams, with_text=with_answer or step is not answer)
            if not own and state.status_of(step) == "running":
                own = [note("Waiting for the model…")]
            if step.error and step.error != agent.error:
                own.append(note(step.error.message, "red"))
        else:
            own = call_blocks(state, step, streams)
        if own:
            blocks += [BLANK] * (bool(blocks) and not (after_call and step.kind != "model")) + own
            after_call = step.kind != "model"
    return blocks


def call_blocks(state: RunState, step: Step, streams: Streams) -> list[Block]:
    status = state.status_of(step)
    if step.kind == "evaluator" and isinstance(step.output, dict):
        passed = step.output.get("passed")
        verdict = line(Part(step.name, "bold"), Part(" accepts it" if passed else " sends it back"))
        feedback = [line(Part(glimpse(why), DIM), lead=_RESULT)] if (why := step.output.get("feedback")) else []
        return [verdict._replace(lead=(glyph("done" if passed else "failed"),)), *feedback]
    head = line(Part(step.name, "bold"), Part(f" {glimpse(step.input)}", DIM), lead=(glyph(status),), most_lines=2)
    if step.error:
        return [head, line(Part(glimpse(step.error.message), "red"), lead=_RESULT, most_lines=3)]
    if step.finished:
        return [head, line(Part(glimpse(step.output)), lead=_RESULT, most_lines=3)]
    if any(_is_within(question.path, step.path) for question in state.questions.values()):
        return [head._replace(lead=(glyph("paused"),)), line(Part("waits for an answer", "yellow"), lead=_RESULT)]
    return [head, *latest_words(state, step, streams, 2)]


def latest_words(state: RunState, step: Step, streams: Streams, lines: int) -> list[Block]:
    """The last that any model call below the step has streamed, or where a remote run asks its question."""
    if notice := remote_wait(state, step):
        return plain(notice, "yellow", _RESULT)
    for (path, kind), text in reversed(streams.items()):
        if _is_within(path, step.path):
            # The start moves in leaps, so that the lines seldom wrap anew.
            start = max(0, len(text) // _GLIMPSE_CELLS - 2) * _GLIMPSE_CELLS
            words = " ".join(text[start:].split())
            return [line(Part(words, f"italic {DIM}" if kind == "reasoning" else ""), lead=_RESULT, most_lines=-lines)]
    return []


def glimpse(value: Json, cells: int = _GLIMPSE_CELLS) -> str:
    """A value on one line, with an object's fields as `name: value`."""
    if isinstance(value, dict):
        fields = (f"{key}: {one_line(item, cells)}" for key, item in list(value.items())[:12])
        return one_line(" · ".join(fields), cells)
    return one_line(value, cells)


def _is_within(path: str, above: str) -> bool:
    return path == above or not above or path.startswith((f"{above}/", f"{above}["))
