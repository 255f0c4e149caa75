"""Runs as OpenTelemetry traces. The modules `spans` and `collector` need the extra `otel`."""

from importlib.util import find_spec

from workbench.errors import WorkbenchError, needs_extra


def require_extra() -> None:
    """Raise WorkbenchError unless the extra is installed."""
    if not (find_spec("opentelemetry") and find_spec("opentelemetry.proto")):
        raise WorkbenchError(needs_extra("Sending traces", "otel"))
