"""Translates a request, and our message blocks, into what Chat Completions wants."""

from workbench.providers.base import ModelRequest
from workbench.providers.file_data import as_data_url, as_prompt_text, pdf_name
from workbench.providers.prices import gpt_bills_cache_writes
from workbench.providers.strict_schema import strict_schema
from workbench.providers.tool_calls import sendable_arguments
from workbench.records.attachments import FileBlock
from workbench.records.file_blocks import as_file
from workbench.records.messages import (
    Block,
    TextBlock,
    ToolCallBlock,
    ToolResultBlock,
    ToolSpec,
    opaque_data,
    text_of,
    tool_calls_of,
)
from workbench.records.model_config import ModelConfig
from workbench.values import JsonObject, compact

REASONING_FIELDS = ("reasoning_content", "reasoning")
IN_CONTENT = "content"
"""The signature of reasoning that came as a part of the content, as Mistral sends it."""


def parameters(request: ModelRequest, *, official: bool) -> JsonObject:
    """Return the body of a call. `official` is OpenAI's own service, as against the many servers that imitate it."""
    config = request.config
    messages: list[JsonObject] = []
    if config.system.strip():
        messages.append({"role": "system", "content": config.system})
    for message in request.messages:
        if message["role"] == "user":
            messages += _user_messages(message["content"], request)
        else:
            messages.append(_assistant_message(message["content"], request))
    # OpenAI's reasoning models refuse the old name, and Ollama silently ignores the new one.
    limit_name = "max_completion_tokens" if official else "max_tokens"
    body: JsonObject = {
        "model": config.model,
        "messages": messages,
        "stream_options": {"include_usage": True},
        limit_name: request.max_tokens,
    }
    if config.tools:
        body["tools"] = [{"type": "function", "function": function_of(tool)} for tool in config.tools]
    if config.effort or not config.thinking:
        body["reasoning_effort"] = config.effort or "none"
    if described := answer_format(config, official=official):
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    return body | cache_options(config)


def cache_options(config: ModelConfig) -> JsonObject:
    """Return what turns prompt caching off, if the tier asks for that. Models whose cache is free have no switch."""
    if config.prompt_cache or not gpt_bills_cache_writes(config.model):
        return {}
    return {"prompt_cache_options": {"mode": "explicit"}}  # Only marked blocks are then cached, and none is marked.


def answer_format(config: ModelConfig, *, official: bool) -> JsonObject | None:
    """Describe the output schema for the server to enforce, if it can. Both of OpenAI's APIs take this form."""
    # Other servers enforce a schema on the whole reply, which leaves the model no way to call a tool.
    if not config.output_schema or (config.tools and not official):
        return None
    schema = strict_schema(config.output_schema)
    if not schema or schema.get("type") != "object":
        return None
    return {"name": "answer", "schema": schema, "strict": _can_be_strict(schema)}


def function_of(tool: ToolSpec) -> JsonObject:
    """Describe a tool as a function."""
    return {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}


def function_call(block: ToolCallBlock) -> JsonObject:
    """Return a call's name, and its arguments as JSON text."""
    return {"name": block["name"], "arguments": compact(sendable_arguments(block["input"]))}


def result_text(block: ToolResultBlock) -> str:
    """Return a tool's result. These APIs have no flag for a failure, so the text says it."""
    return f"Error: {block['content']}" if block.get("is_error") else block["content"]


def _user_messages(blocks: list[Block], request: ModelRequest) -> list[JsonObject]:
    """Give each tool result a message of its own, and put the rest in one after them.

    Only a user's message can hold a file, so the files of tool results go there too.
    """
    messages: list[JsonObject] = []
    parts: list[JsonObject] = []
    for block in blocks:
        if block["type"] == "text":
            parts.append(_part(block, request))
        elif file := as_file(block):
            parts.append(_part(file, request))
        elif block["type"] == "tool_result":
            messages.append({"role": "tool", "tool_call_id": block["tool_use_id"], "content": result_text(block)})
            if "files" in block:
                heading = f"[The result of call {block['tool_use_id']} came with these files. No user sent them.]"
                parts += [{"type": "text", "text": heading}, *(_part(part, request) for part in block["files"])]
    if any(part["type"] != "text" for part in parts):
        messages.append({"role": "user", "content": parts})
    elif parts:  # Some servers take only plain text.
        messages.append({"role": "user", "content": "\n\n".join(part["text"] for part in parts)})
    return messages


def _part(block: TextBlock | FileBlock, request: ModelRequest) -> JsonObject:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    if block["type"] == "text_file":
        return {"type": "text", "text": as_prompt_text(block, request)}
    if block["type"] == "image":
        return {"type": "image_url", "image_url": {"url": as_data_url(block, request)}}
    return {"type": "file", "file": {"filename": pdf_name(block), "file_data": as_data_url(block, request)}}


def _assistant_message(blocks: list[Block], request: ModelRequest) -> JsonObject:
    """Rebuild a reply, with all that its server attached to it."""
    text = text_of(blocks)
    message: JsonObject = {"role": "assistant", "content": text}
    if calls := tool_calls_of(blocks):
        message["tool_calls"] = [_call(call, request.origin) for call in calls]
    for block in blocks:
        if block["type"] != "thinking":
            continue
        message |= opaque_data(block, request.origin)
        field = block.get("signature")
        # Where there are tools, some servers need the reasoning of every turn, in the field that they sent it in.
        if field in REASONING_FIELDS and (calls or request.config.tools):
            message[field] = block["thinking"]
        elif field == IN_CONTENT:
            message["content"] = [{"type": "thinking", "thinking": [{"type": "text", "text": block["thinking"]}]}]
            if text:
                message["content"].append({"type": "text", "text": text})
    return message


def _call(block: ToolCallBlock, origin: str) -> JsonObject:
    return {"id": block["id"], "type": "function", "function": function_call(block), **opaque_data(block, origin)}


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
