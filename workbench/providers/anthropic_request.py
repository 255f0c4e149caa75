"""Translates a request into what the Messages API wants for each model."""

from workbench.providers.base import ModelRequest
from workbench.providers.file_data import as_base64, as_prompt_text
from workbench.providers.prices import family
from workbench.providers.strict_schema import strict_schema
from workbench.providers.tool_calls import sendable_arguments
from workbench.records.attachments import FileBlock
from workbench.records.file_blocks import as_file
from workbench.records.messages import Block, Message
from workbench.records.model_config import ModelConfig
from workbench.values import JsonObject

_THINKS_TO_A_BUDGET = {"haiku-4-5", "sonnet-4-5", "opus-4-5"}
_THINKS_UNLESS_DISABLED = {"haiku-5-5", "opus-5", "sonnet-5"}
_THINKS_ONLY_IF_ASKED = _THINKS_TO_A_BUDGET | {"opus-4-6", "opus-4-7", "opus-4-8", "sonnet-4-6"}
_NO_EFFORT = {"haiku-4-5", "sonnet-4-5"}
_MIN_THINKING_BUDGET = 1024


def parameters(request: ModelRequest) -> JsonObject:
    """Return what a call and a token count have in common. The API refuses nulls, so empty parts are left out."""
    config = request.config
    body: JsonObject = {"model": config.model, "messages": [_message(message, request) for message in request.messages]}
    if config.system.strip():
        # A cache mark of its own lets every run of the agent share the tools and the system prompt.
        body["system"] = [{"type": "text", "text": config.system, **cache_mark(config)}]
    if config.tools:
        body["tools"] = config.tools
    if thinking := _thinking(config, request.max_tokens):
        body["thinking"] = thinking
    if output_config := _output_config(config):
        body["output_config"] = output_config
    return body


def cache_mark(config: ModelConfig) -> JsonObject:
    """Return the field that asks for all up to this point to be cached, unless the tier has turned that off."""
    return {"cache_control": {"type": "ephemeral"}} if config.prompt_cache else {}


def _message(message: Message, request: ModelRequest) -> JsonObject:
    blocks = [_block(block, request) for block in message["content"] if not block.get("tagged")]
    return {"role": message["role"], "content": blocks}


def _block(block: Block, request: ModelRequest) -> JsonObject:
    """Translate one block. The API wants its own blocks back with every key that it gave them."""
    own = {key: value for key, value in block.items() if key != "opaque"}  # That is from another provider.
    if file := as_file(block):
        return _file(file, request)
    if block["type"] == "tool_result" and "files" in block:
        del own["files"]
        parts = [_block(part, request) for part in block["files"]]
        return own | {"content": [{"type": "text", "text": block["content"]}, *parts]}
    if block["type"] == "tool_use":
        return own | {"input": sendable_arguments(block["input"])}
    # Text, reasoning and tool results have the same shape in this API as in our records.
    return own


def _file(file: FileBlock, request: ModelRequest) -> JsonObject:
    if file["type"] == "text_file":
        return {"type": "text", "text": as_prompt_text(file, request)}
    source = {"type": "base64", "media_type": file["mime_type"], "data": as_base64(file, request)}
    return {"type": file["type"], "source": source}


def _thinking(config: ModelConfig, max_tokens: int) -> JsonObject | None:
    """Return the `thinking` parameter, or None to leave it out."""
    model = family(config.model)
    if model is None:
        return None
    if not config.thinking:
        return {"type": "disabled"} if _can_disable_thinking(config) else None
    if model not in _THINKS_TO_A_BUDGET:
        return {"type": "adaptive", "display": "summarized"}
    budget = max(_MIN_THINKING_BUDGET, max_tokens // 2)
    if budget >= max_tokens:
        return None
    return {"type": "enabled", "budget_tokens": budget}


def _can_disable_thinking(config: ModelConfig) -> bool:
    return family(config.model) in _THINKS_UNLESS_DISABLED and config.effort not in ("xhigh", "max")


def _effort(config: ModelConfig) -> str | None:
    model = family(config.model)
    if model in _NO_EFFORT:
        return None
    if model is None or config.thinking or model in _THINKS_ONLY_IF_ASKED or _can_disable_thinking(config):
        return config.effort
    # This model cannot stop thinking, so it is asked for as little as it will do.
    return config.effort or "low"


def _output_config(config: ModelConfig) -> JsonObject:
    output_config: JsonObject = {}
    if effort := _effort(config):
        output_config["effort"] = effort
    if config.output_schema and (schema := strict_schema(config.output_schema)):
        output_config["format"] = {"type": "json_schema", "schema": schema}
    return output_config
