"""A run as a trace: one span for each step that ran, named and described by the GenAI conventions.

Ids are made from the run's id and the steps' paths, so a run gives the same trace whenever it is sent.
"""

import hashlib
from collections.abc import Mapping
from typing import TypeAlias

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from opentelemetry.proto.trace.v1.trace_pb2 import Status as SpanStatus

from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.messages import Prompt
from workbench.records.model_config import ModelConfig
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.telemetry.content import clipped, content_of, finish_reason

Attributes: TypeAlias = Mapping[str, str | int | bool | list[str] | None]

_NANOSECONDS_PER_MS = 1_000_000
_SAMPLED = 1


def trace_id(run_id: str) -> bytes:
    """Return the id of a run's trace."""
    return hashlib.sha256(run_id.encode()).digest()[:16]


def span_of(state: RunState, plan: Plan, step: Step, *, content: bool, prompt: Prompt | None = None) -> Span:
    """Describe a step. Without `content` the span holds no text that a user, a model or a tool wrote."""
    name, attributes = _operation(state, plan, step)
    span = Span(
        trace_id=trace_id(state.run_id),
        span_id=_span_id(state.run_id, step.path),
        parent_span_id=b"" if step.parent is None else _span_id(state.run_id, step.parent),
        flags=_SAMPLED,
        name=name,
        kind=Span.SPAN_KIND_CLIENT if step.has_prompt else Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=step.started_at * _NANOSECONDS_PER_MS,
        end_time_unix_nano=max(step.started_at, step.ended_at or state.updated_at) * _NANOSECONDS_PER_MS,
        attributes=key_values({**attributes, **_own_attributes(state, step)}),
    )
    if content:
        span.attributes.extend(key_values(content_of(step, prompt)))
    # A step that was cancelled, or ended because another failed, did nothing wrong.
    if step.error and step.status != Status.CANCELLED and step.error.kind != ErrorKind.HALTED:
        span.status.code = SpanStatus.STATUS_CODE_ERROR
        span.status.message = clipped(step.error.message) if content else step.error.kind.value  # It may quote them.
        span.attributes.extend(key_values({"error.type": step.error.kind.value}))
    for attempt in step.earlier:
        failure = key_values({"error.type": attempt.error.kind.value})
        span.events.add(name="retry", time_unix_nano=attempt.ended_at * _NANOSECONDS_PER_MS, attributes=failure)
    if step.path == ROOT and (fork := state.header.get("forked_from")):
        span.links.add(trace_id=trace_id(fork["run_id"]), span_id=_span_id(fork["run_id"], ROOT))
    return span


def key_values(attributes: Attributes) -> list[KeyValue]:
    """Encode attributes, without those that are None."""
    return [KeyValue(key=key, value=_any_value(value)) for key, value in attributes.items() if value is not None]


def _any_value(value: str | int | bool | list[str]) -> AnyValue:
    if isinstance(value, bool):
        return AnyValue(bool_value=value)
    if isinstance(value, int):
        return AnyValue(int_value=value)
    if isinstance(value, str):
        return AnyValue(string_value=value)
    return AnyValue(array_value=ArrayValue(values=map(_any_value, value)))


def _span_id(run_id: str, path: str) -> bytes:
    return hashlib.sha256(f"{run_id}/{path}".encode()).digest()[:8]


def _operation(state: RunState, plan: Plan, step: Step) -> tuple[str, Attributes]:
    """Return a span's name, and its attributes of the conventions."""
    if step.has_prompt and step.parent is not None:
        caller = state.steps[step.parent]
        return _chat(step, caller, plan.models.get(caller.detail.get("speaker", caller.name)))
    if step.kind in (StepKind.AGENT, StepKind.GRAPH):
        config = plan.models.get(step.name)
        return f"invoke_agent {step.name}", {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": step.name,
            "gen_ai.provider.name": config.provider if config else None,
            "gen_ai.conversation.id": step.detail.get("conversation"),
        }
    if step.kind == StepKind.TOOL:
        return f"execute_tool {step.name}", {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": step.name,
            "gen_ai.tool.type": "function",
        }
    return f"{step.kind} {step.node or step.name}", {}


def _chat(step: Step, caller: Step, config: ModelConfig | None) -> tuple[str, Attributes]:
    """Only these spans have tokens, so that a sum over a trace counts each once."""
    model = step.detail.get("model", config.model if config else step.name)
    usage, reason = step.usage, finish_reason(step)
    return f"chat {model}", {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": config.provider if config else None,
        "gen_ai.request.model": model,
        "gen_ai.conversation.id": caller.detail.get("conversation"),
        "gen_ai.response.finish_reasons": [reason] if reason else None,
        # The conventions count cached tokens as input too.
        "gen_ai.usage.input_tokens": usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
    }


def _own_attributes(state: RunState, step: Step) -> Attributes:
    return {
        "workbench.run_id": state.run_id,
        "workbench.path": step.path,
        "workbench.node": step.node,
        "workbench.status": state.status_of(step).value,
        "workbench.cost_micros": step.cost_micros,
        "workbench.cached": step.detail.get("cached"),
        "workbench.copied": step.detail.get("copied"),
        "workbench.scripted": state.header["scripted"] or None,
        "user.id": state.header["person"] if step.path == ROOT else None,
    }
