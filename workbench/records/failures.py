"""The items of fan-outs and batches that failed. A run can be done although it has some."""

from workbench.records.enums import ErrorKind, StepKind
from workbench.records.state import RunState
from workbench.records.steps import Step


def failed_items(state: RunState, fanout: str | None = None) -> list[Step]:
    """Return the failed items of the fan-out at that path, or of all. One that was only cut short has not failed."""
    steps = state.steps.values() if fanout is None else state.below(fanout)
    return [
        step
        for step in steps
        if step.error
        and step.error.kind not in (ErrorKind.HALTED, ErrorKind.CANCELLED)
        and step.parent is not None
        and state.steps[step.parent].kind == StepKind.FANOUT
    ]
