"""A request as Chat Completions wants it. The engine keeps messages as blocks, and they are converted only here."""

from collections.abc import Iterator

from workbench.providers.base import ModelRequest
from workbench.providers.streaming import sendable_arguments
from workbench.providers.strict_schema import strict_schema
from workbench.values import JsonObject, compact

REASONING_FIELDS = ("reasoning_content", "reasoning")


def parameters(request: ModelRequest, *, official: bool) -> JsonObject:
    """`official` is OpenAI's own service, as against the many servers that imitate it."""
    speaker = request.speaker
    system = [{"role": "system", "content": speaker.system}] if speaker.system.strip() else []
    body: JsonObject = {
        "model": speaker.model,
        "messages": [*system, *(converted for message in request.messages for converted in _convert(message))],
        "stream_options": {"include_usage": True},
        # OpenAI's reasoning models refuse the old name, and Ollama silently ignores the new one.
        "max_completion_tokens" if official else "max_tokens": request.max_tokens,
    }
    if speaker.tools:
        body["tools"] = [_function(tool) for tool in speaker.tools]
    if speaker.effort or not speaker.thinking:
        body["reasoning_effort"] = speaker.effort or "none"
    # Other servers enforce a schema on the whole reply, which leaves the model no way to call a tool.
    if speaker.output_schema and (official or not speaker.tools):
        schema = strict_schema(speaker.output_schema)
        if schema and schema.get("type") == "object":
            described = {"name": "answer", "schema": schema, "strict": _can_be_strict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
    return body


def _function(tool: JsonObject) -> JsonObject:
    described = {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
    return {"type": "function", "function": described}


def _convert(message: JsonObject) -> Iterator[JsonObject]:
    blocks = message["content"]
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    if message["role"] == "user":
        for block in blocks:
            if block["type"] == "tool_result":
                content = f"Error: {block['content']}" if block.get("is_error") else block["content"]
                yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": content}
        if texts:
            yield {"role": "user", "content": "\n\n".join(texts)}
        return
    reply: JsonObject = {"role": "assistant", "content": "".join(texts)}
    if calls := [_call(block) for block in blocks if block["type"] == "tool_use"]:
        reply["tool_calls"] = calls
        # Some servers need the reasoning behind a call, in the field that they sent it in.
        reply |= {block["signature"]: block["thinking"] for block in blocks if _is_own_reasoning(block)}
    yield reply


def _is_own_reasoning(block: JsonObject) -> bool:
    return block["type"] == "thinking" and block.get("signature") in REASONING_FIELDS


def _call(block: JsonObject) -> JsonObject:
    function = {"name": block["name"], "arguments": compact(sendable_arguments(block["input"]))}
    return {"id": block["id"], "type": "function", "function": function}


def _can_be_strict(schema: JsonObject) -> bool:
    """Strict mode wants every property required and every value typed, and knows no `uri`."""
    properties = schema.get("properties", {})
    inner = [*properties.values(), *schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())]
    return (
        bool(schema.keys() & {"type", "anyOf"})
        and schema.get("format") != "uri"
        and properties.keys() == set(schema.get("required", ()))
        and all(map(_can_be_strict, inner))
    )
