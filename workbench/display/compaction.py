"""Says in words what a compaction did, and how full a model's context is."""

from workbench.display.formatting import count
from workbench.records.compaction import CompactionPlan


def compaction_summary(plan: CompactionPlan) -> str:
    """Say what a compaction does to the prompt, as in `12 messages summarised`."""
    parts = []
    if plan["summarise"]:
        parts.append(f"{count(len(plan['summarise']), 'message')} summarised")
    if plan["drop_results"]:
        parts.append(f"results of {count(len(plan['drop_results']), 'turn')} dropped")
    if plan["cut_results_to"] is not None:
        parts.append(f"latest results cut to {count(plan['cut_results_to'], 'character')}")
    return ", ".join(parts)


def compaction_reason(plan: CompactionPlan) -> str:
    """Say how long the prompt had grown."""
    return f"about {count(plan['tokens'], 'token')} in a window of {plan['window']:,}"
