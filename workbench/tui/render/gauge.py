"""How full a model's context is."""

from workbench.display.formatting import count
from workbench.records.state import RunState

_CELLS = 8


def context_gauge(state: RunState, path: str) -> str:
    """Draw how much of its window an agent's latest model call used, or nothing if the agent has made none."""
    call = next((step for step in reversed(state.below(path)) if "context" in step.detail), None)
    if call is None:
        return ""
    context = call.detail["context"]
    tokens = call.usage.total or context["tokens"]  # Until the reply has come, there is only an estimate.
    window = context["window"]
    if not window:
        return f"context {count(tokens, 'token')}"
    share = min(1, tokens / window)
    filled = round(share * _CELLS)
    return f"context {'█' * filled}{'░' * (_CELLS - filled)} {share:.0%} of {_rounded(window)}"


def _rounded(tokens: int) -> str:
    return f"{tokens / 1e6:.2g}M" if tokens >= 10**6 else f"{tokens / 1000:.0f}k"
