"""The part of a step's page that says what a compaction did."""

from workbench.display.compaction import compaction_reason, compaction_summary
from workbench.records.steps import Step
from workbench.tui.render.blocks import Block, note, plain, prose, section
from workbench.tui.state.timeline import Streams


def compaction_blocks(step: Step, streams: Streams) -> list[Block]:
    """Write why the prompt was shortened and how, with the summary as far as it has been written."""
    account = [
        *plain(f"The prompt had {compaction_reason(step.input)}."),
        *plain(f"{compaction_summary(step.input).capitalize()}."),
        note("Only later prompts are shorter. The record keeps every turn."),
    ]
    summary = step.output["summary"] if step.output else streams.get((step.path, "text"))
    written = prose(summary) if summary else []
    if step.detail.get("excerpted"):
        written = [note("The model wrote none, so these excerpts stand in for it.", "yellow"), *plain(summary or "")]
    return section("Compaction", account) + section("Summary", written)
