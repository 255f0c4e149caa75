"""A request as the Messages API wants it for each model."""

from workbench.providers.base import ModelRequest
from workbench.providers.prices import family
from workbench.providers.streaming import sendable_arguments
from workbench.providers.strict_schema import strict_schema
from workbench.values import JsonObject

CACHE = {"type": "ephemeral"}

_THINKS_TO_A_BUDGET = {"haiku-4-5", "sonnet-4-5", "opus-4-5"}
_THINKS_UNLESS_DISABLED = {"haiku-5-5", "opus-5", "sonnet-5"}
_THINKS_ONLY_IF_ASKED = _THINKS_TO_A_BUDGET | {"opus-4-6", "opus-4-7", "opus-4-8", "sonnet-4-6"}
_NO_EFFORT = {"haiku-4-5", "sonnet-4-5"}
_MIN_THINKING_BUDGET = 1024


def parameters(request: ModelRequest) -> JsonObject:
    """What a call and a token count have in common. The API refuses nulls, so empty parts are left out."""
    speaker = request.speaker
    model = family(speaker.model)
    thinking, effort = _reasoning(model, request)
    config: JsonObject = {"effort": effort} if effort and model not in _NO_EFFORT else {}
    if speaker.output_schema and (schema := strict_schema(speaker.output_schema)):
        config["format"] = {"type": "json_schema", "schema": schema}
    # A cache mark of its own lets every run of the agent share the tools and the system prompt.
    system = [{"type": "text", "text": speaker.system, "cache_control": CACHE}] if speaker.system.strip() else []
    optional = {"system": system, "tools": speaker.tools, "thinking": thinking, "output_config": config}
    messages = [message | {"content": list(map(_sendable, message["content"]))} for message in request.messages]
    return {"model": speaker.model, "messages": messages} | {k: v for k, v in optional.items() if v}


def _sendable(block: JsonObject) -> JsonObject:
    return block | {"input": sendable_arguments(block["input"])} if block["type"] == "tool_use" else block


def _reasoning(model: str | None, request: ModelRequest) -> tuple[JsonObject | None, str | None]:
    effort = request.speaker.effort
    if model is None:
        return None, effort
    if request.speaker.thinking:
        if model not in _THINKS_TO_A_BUDGET:
            return {"type": "adaptive", "display": "summarized"}, effort
        budget = max(_MIN_THINKING_BUDGET, request.max_tokens // 2)
        return {"type": "enabled", "budget_tokens": budget} if budget < request.max_tokens else None, effort
    if model in _THINKS_ONLY_IF_ASKED:
        return None, effort
    if model in _THINKS_UNLESS_DISABLED and effort not in ("xhigh", "max"):
        return {"type": "disabled"}, effort
    # This model cannot stop thinking, so it is asked for as little as it will do.
    return None, effort or "low"
