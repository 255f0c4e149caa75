"""Translates a request, and our message blocks, into what Chat Completions wants."""

from workbench.providers.base import ModelRequest
from workbench.providers.streaming import sendable_arguments
from workbench.providers.strict_schema import strict_schema
from workbench.records.messages import Block, ToolCallBlock, ToolSpec, text_of, tool_calls_of
from workbench.values import JsonObject, compact

REASONING_FIELDS = ("reasoning_content", "reasoning")


def parameters(request: ModelRequest, *, official: bool) -> JsonObject:
    """Return the body of a call. `official` is OpenAI's own service, as against the many servers that imitate it."""
    config = request.config
    messages: list[JsonObject] = []
    if config.system.strip():
        messages.append({"role": "system", "content": config.system})
    for message in request.messages:
        if message["role"] == "user":
            messages += _user_messages(message["content"])
        else:
            messages.append(_assistant_message(message["content"]))
    # OpenAI's reasoning models refuse the old name, and Ollama silently ignores the new one.
    limit_name = "max_completion_tokens" if official else "max_tokens"
    body: JsonObject = {
        "model": config.model,
        "messages": messages,
        "stream_options": {"include_usage": True},
        limit_name: request.max_tokens,
    }
    if config.tools:
        body["tools"] = [_function(tool) for tool in config.tools]
    if config.effort or not config.thinking:
        body["reasoning_effort"] = config.effort or "none"
    # Other servers enforce a schema on the whole reply, which leaves the model no way to call a tool.
    if config.output_schema and (official or not config.tools):
        schema = strict_schema(config.output_schema)
        if schema and schema.get("type") == "object":
            described = {"name": "answer", "schema": schema, "strict": _can_be_strict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
    return body


def _function(tool: ToolSpec) -> JsonObject:
    described = {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
    return {"type": "function", "function": described}


def _user_messages(blocks: list[Block]) -> list[JsonObject]:
    """Give each tool result a message of its own, and put all the text in one after them."""
    messages: list[JsonObject] = []
    texts = []
    for block in blocks:
        if block["type"] == "text":
            texts.append(block["text"])
        elif block["type"] == "tool_result":
            content = f"Error: {block['content']}" if block.get("is_error") else block["content"]
            messages.append({"role": "tool", "tool_call_id": block["tool_use_id"], "content": content})
    if texts:
        messages.append({"role": "user", "content": "\n\n".join(texts)})
    return messages


def _assistant_message(blocks: list[Block]) -> JsonObject:
    message: JsonObject = {"role": "assistant", "content": text_of(blocks)}
    if calls := tool_calls_of(blocks):
        message["tool_calls"] = [_call(call) for call in calls]
        # Some servers need the reasoning behind a call, in the field that they sent it in.
        for block in blocks:
            if block["type"] == "thinking" and block.get("signature") in REASONING_FIELDS:
                message[block["signature"]] = block["thinking"]
    return message


def _call(block: ToolCallBlock) -> JsonObject:
    function = {"name": block["name"], "arguments": compact(sendable_arguments(block["input"]))}
    return {"id": block["id"], "type": "function", "function": function}


def _can_be_strict(schema: JsonObject) -> bool:
    """Tell whether strict mode takes the schema. It wants all properties required, all values typed, and no `uri`."""
    properties = schema.get("properties", {})
    inner = [*properties.values(), *schema.get("anyOf", ())]
    if "items" in schema:
        inner.append(schema["items"])
    return (
        bool(schema.keys() & {"type", "anyOf"})
        and schema.get("format") != "uri"
        and properties.keys() == set(schema.get("required", ()))
        and all(map(_can_be_strict, inner))
    )
