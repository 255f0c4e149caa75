"""Translates a request, and our message blocks, into what the Responses API wants."""

from workbench.providers.base import ModelRequest
from workbench.providers.file_data import as_data_url, as_prompt_text, pdf_name
from workbench.providers.openai_request import answer_format, cache_options, function_call, function_of, result_text
from workbench.records.attachments import FileBlock
from workbench.records.file_blocks import as_file
from workbench.records.messages import Block, TextBlock, opaque_data
from workbench.values import JsonObject

_MIN_OUTPUT_TOKENS = 16


def prompt(request: ModelRequest, *, official: bool) -> JsonObject:
    """Return what a call and a token count have in common."""
    config = request.config
    items: list[JsonObject] = []
    for message in request.messages:
        if message["role"] == "user":
            items += _user_items(message["content"], request)
        else:
            items += _assistant_items(message["content"], request.origin)
    body: JsonObject = {"model": config.model, "input": items}
    if config.system.strip():
        body["instructions"] = config.system
    if config.tools:
        # Strict mode, which is the default here, would make every optional argument required.
        body["tools"] = [{"type": "function", **function_of(tool), "strict": False} for tool in config.tools]
    if described := answer_format(config, official=official):
        body["text"] = {"format": {"type": "json_schema", **described}}
    return body


def parameters(request: ModelRequest, *, official: bool) -> JsonObject:
    """Return the body of a call. The server is asked to keep nothing, so each call carries the whole conversation."""
    config = request.config
    reasoning: JsonObject = {"summary": "auto"} if config.thinking else {"effort": "none"}
    if config.effort:
        reasoning["effort"] = config.effort
    return prompt(request, official=official) | {
        "max_output_tokens": max(_MIN_OUTPUT_TOKENS, request.max_tokens),
        "reasoning": reasoning,
        "include": ["reasoning.encrypted_content"],
        "store": False,
        **cache_options(config),
    }


def _user_items(blocks: list[Block], request: ModelRequest) -> list[JsonObject]:
    """Give each tool result an item of its own, and put the rest in one message after them."""
    items: list[JsonObject] = []
    parts: list[JsonObject] = []
    for block in blocks:
        if block["type"] == "text":
            parts.append(_part(block, request))
        elif file := as_file(block):
            parts.append(_part(file, request))
        elif block["type"] == "tool_result":
            output: str | list[JsonObject] = result_text(block)
            if "files" in block:
                output = [{"type": "input_text", "text": output}, *(_part(part, request) for part in block["files"])]
            items.append({"type": "function_call_output", "call_id": block["tool_use_id"], "output": output})
    if parts:
        items.append({"type": "message", "role": "user", "content": parts})
    return items


def _part(block: TextBlock | FileBlock, request: ModelRequest) -> JsonObject:
    if block["type"] == "text":
        return {"type": "input_text", "text": block["text"]}
    if block["type"] == "text_file":
        return {"type": "input_text", "text": as_prompt_text(block, request)}
    if block["type"] == "image":
        return {"type": "input_image", "image_url": as_data_url(block, request), "detail": "auto"}
    return {"type": "input_file", "filename": pdf_name(block), "file_data": as_data_url(block, request)}


def _assistant_items(blocks: list[Block], origin: str) -> list[JsonObject]:
    """Rebuild a reply's items.

    The API refuses reasoning without the item that followed it, and that item's id without the reasoning. So reasoning
    at the end is left out, and ids go back only beside reasoning.
    """
    items: list[JsonObject] = []
    for block in blocks:
        if block["type"] == "text":
            items.append(_message(block["text"]) | opaque_data(block, origin))
        elif block["type"] == "tool_use":
            call = {"type": "function_call", "call_id": block["id"], **function_call(block)}
            items.append(call | opaque_data(block, origin))
        elif block["type"] == "thinking" and (own := opaque_data(block, origin)):
            # Commentary is kept as reasoning, but was a message.
            items.append(_message(block["thinking"]) | own if "phase" in own else own)
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    if not any(item["type"] == "reasoning" for item in items):
        for item in items:
            item.pop("id", None)
    return items


def _message(text: str) -> JsonObject:
    part = {"type": "output_text", "text": text, "annotations": []}
    return {"type": "message", "role": "assistant", "status": "completed", "content": [part]}
