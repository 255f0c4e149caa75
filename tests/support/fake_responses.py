"""A strict, scripted stand-in for OpenAI's Responses API, on 127.0.0.1. It follows the rules of `fake_anthropic`.

Requests are checked against the types of the installed SDK. The rules between items are those of OpenAI's
guides to reasoning and function calling. A reply's text is commentary if it comes with tool calls. `quirks` are:

unverified     the organisation may not ask for reasoning summaries
no_reasoning   the model takes no `reasoning` and has no encrypted content
always_reasons the model refuses the effort `none`
other_account  no encrypted content can be read
no_usage       the last event has no usage
"""

import base64
import json
import re
import uuid
from functools import cache

from pydantic import TypeAdapter, ValidationError

from tests.support import fake_anthropic, fake_openai, file_rules
from tests.support.fake_anthropic import ApiError, compose, digest, dumps, file_tokens, refuse

INCOMPLETE = {"max_tokens": "max_output_tokens", "model_context_window_exceeded": "max_output_tokens"}
INCOMPLETE["refusal"] = "content_filter"


@cache
def sdk_type(name):
    from openai.types import responses
    from openai.types.responses.response_input_item_param import FunctionCallOutput
    from openai.types.shared_params import Reasoning

    known = {
        "create": responses.response_create_params.ResponseCreateParamsStreaming,
        "count": responses.input_token_count_params.InputTokenCountParams,
        "user": responses.EasyInputMessageParam,
        "assistant": responses.ResponseOutputMessageParam,
        "reasoning": responses.ResponseReasoningItemParam,
        "function_call": responses.ResponseFunctionToolCallParam,
        "function_call_output": FunctionCallOutput,
        "function": responses.FunctionToolParam,
        "json_schema": responses.ResponseFormatTextJSONSchemaConfigParam,
        "settings": Reasoning,
    }
    return known[name]


@cache
def adapter(name):
    return TypeAdapter(sdk_type(name))


def check_keys(value, name):
    refuse(unknown := sorted(value.keys() - sdk_type(name).__annotations__.keys()), f"Unknown parameter: {unknown}")


def check_type(value, name):
    check_keys(value, name)
    try:
        adapter(name).validate_python(value)
    except ValidationError as error:
        raise ApiError(f"Invalid value at {error.errors()[0]['loc']}") from None


def check(body, quirks, *, counting):
    check_keys(body, "count" if counting else "create")
    refuse(not body["model"] or not body["input"] or body.get("tools") == [], "A parameter is empty")
    if not counting:
        refuse(body.get("store") is not False or not body["stream"], "This stand-in stores nothing, and only streams")
        refuse(body["max_output_tokens"] < 16, "Invalid 'max_output_tokens': integer below minimum value")
    reasoning = body.get("reasoning", {})
    check_type(reasoning, "settings")
    unverified = "unverified" in quirks and "summary" in reasoning
    refuse(unverified, "Your organization must be verified to generate reasoning summaries.")
    if "no_reasoning" in quirks:
        refuse(reasoning, "Unsupported parameter: 'reasoning.effort' is not supported with this model.")
        refuse(body.get("include"), "Encrypted content is not supported with this model.")
    cannot_stop = "always_reasons" in quirks and reasoning.get("effort") == "none"
    refuse(cannot_stop, "Unsupported value: 'none' is not supported with this model. Supported values are: 'low'.")
    for tool in body.get("tools", []):
        check_type(tool, "function")
        refuse(not re.fullmatch(r"[\w-]{1,64}", tool["name"]), "Bad tool")
        refuse(tool["parameters"].get("type") != "object", "parameters must be an object")
        refuse(tool["parameters"].keys() & {"anyOf", "oneOf", "allOf"}, "parameters must have no alternatives on top")
        if tool["strict"] is not False:
            fake_openai.check_schema(tool["name"], tool["parameters"], strict=True)
    if described := body.get("text", {}).get("format"):
        check_type(described, "json_schema")
        fake_openai.check_schema(described["name"], described["schema"], described["strict"])
    check_items(body["input"], body["model"], quirks)


def check_items(items, model, quirks):
    pending, seen, reasoned = [], set(), set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        kind = item.get("role", item["type"])
        # The SDK's type requires an id on an assistant's message, which the service does without.
        check_type({"id": ""} | item if kind == "assistant" else item, kind)
        for part in item["content"] if kind in ("user", "assistant") else ():
            refuse(part["type"].startswith("output") != (kind == "assistant"), f"Invalid value: {part['type']!r}")
        if kind == "function_call_output":
            refuse(item["call_id"] not in pending, "No tool call found for function call output")
            pending.remove(item["call_id"])
            continue
        refuse(pending and kind == "user", f"No tool output found for function call {pending}")
        turn = item.get("id", "").partition("_")[2][:8]
        if kind == "reasoning":
            refuse("encrypted_content" not in item, "Items are not persisted when `store` is set to false.", 404)
            readable = item["encrypted_content"] == seal(item["id"], model) and "other_account" not in quirks
            refuse(not readable, "The encrypted content could not be verified (invalid_encrypted_content).")
            refuse(turn not in following.get("id", ""), "An item was provided without its required following item.")
            reasoned.add(turn)
        elif turn.startswith("r"):
            refuse(turn not in reasoned, "An item was provided without its required preceding item.")
        if kind == "function_call":
            refuse(not item["call_id"] or item["call_id"] in seen, "A call needs a call_id of its own")
            pending.append(item["call_id"])
            seen.add(item["call_id"])
    refuse(pending, f"No tool output found for function call {pending}")


def seal(id, model):
    return base64.b64encode(digest([id, model]).encode()).decode()


def as_blocks(body):
    """The request in the form of the Messages API, so that one rule or one assertion serves all providers."""
    converted = {"model": body["model"], "messages": []}
    messages = converted["messages"]
    if "instructions" in body:
        converted["system"] = [{"type": "text", "text": body["instructions"]}]
    before = None
    for item in body["input"]:
        kind = item.get("role", item["type"])
        role = "user" if kind in ("user", "function_call_output") else "assistant"
        if role != before or kind == "user":
            messages.append({"role": role, "content": []})
        before = role
        messages[-1]["content"] += blocks_of(item)
    if "tools" in body:
        converted["tools"] = [
            {"name": f["name"], "description": f["description"], "input_schema": f["parameters"]} for f in body["tools"]
        ]
    return converted


def blocks_of(item):
    if item["type"] == "reasoning":
        return [{"type": "thinking", "thinking": "\n\n".join(part["text"] for part in item["summary"])}]
    if item["type"] == "function_call":
        arguments = json.loads(item["arguments"])
        return [{"type": "tool_use", "id": item["call_id"], "name": item["name"], "input": arguments}]
    if item["type"] == "function_call_output" and isinstance(item["output"], list):
        return [{"type": "tool_result", "tool_use_id": item["call_id"], "content": [*map(part_block, item["output"])]}]
    if item["type"] == "function_call_output":
        return [fake_openai.result_block(item["call_id"], item["output"])]
    return [part_block(part) for part in item["content"]]


def part_block(part):
    if part["type"] == "input_image":
        return file_rules.from_data_url("image", part["image_url"])
    if part["type"] == "input_file":
        return file_rules.from_file_part(part)
    return {"type": "text", "text": part["text"]}


def output_items(message, wire, body):
    """The reply's items, each with the characters to stream for it. The ids of one reply start alike."""
    kinds = [block["type"] for block in message["content"]]
    turn = ("r" if "thinking" in kinds else "n") + uuid.uuid4().hex[:7]
    for index, (block, chars) in enumerate(zip(message["content"], wire, strict=True)):
        if block["type"] == "thinking":
            id, shown = f"rs_{turn}{index}", chars if body.get("reasoning", {}).get("summary") else ""
            summary = [{"type": "summary_text", "text": shown}] if shown else []
            sealed = {"encrypted_content": seal(id, body["model"])}
            yield {"type": "reasoning", "id": id, "summary": summary} | sealed, shown
        elif block["type"] == "text":
            part = {"type": "output_text", "text": chars, "annotations": []}
            head = {"type": "message", "id": f"msg_{turn}{index}", "role": "assistant", "status": "completed"}
            yield head | {"phase": "commentary" if "tool_use" in kinds else "final_answer", "content": [part]}, chars
        else:
            chars = block["input"] if isinstance(block["input"], str) else chars
            head = {"type": "function_call", "id": f"fc_{turn}{index}", "status": "completed"}
            yield head | {"call_id": block["id"], "name": block["name"], "arguments": chars}, chars


def item_events(index, item, chars, size):
    place = {"output_index": index, "item_id": item["id"]}
    name, blank, more = {
        "reasoning": ("reasoning_summary_text", {"summary": [], "encrypted_content": "partial"}, {"summary_index": 0}),
        "message": ("output_text", {"content": []}, {"content_index": 0, "logprobs": []}),
        "function_call": ("function_call_arguments", {"arguments": ""}, {}),
    }[item["type"]]
    yield {"type": "response.output_item.added", "output_index": index, "item": item | blank}
    if item.get("summary"):
        part = {"type": "summary_text", "text": ""}
        yield {"type": "response.reasoning_summary_part.added", "part": part} | place | more
    for at in range(0, len(chars), size):
        yield {"type": f"response.{name}.delta", "delta": chars[at : at + size]} | place | more
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def reported(usage):
    chat = fake_openai.reported(usage)
    return {
        "input_tokens": chat["prompt_tokens"],
        "input_tokens_details": chat["prompt_tokens_details"],
        "output_tokens": chat["completion_tokens"],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": chat["total_tokens"],
    }


class Handler(fake_anthropic.Handler):
    def respond(self):
        record, raw = self.record, self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(record)
        body = record.body = json.loads(raw)
        counting = record.path == "/v1/responses/input_tokens"
        refuse(not counting and record.path != "/v1/responses", "Not found", 404)
        refuse(not self.headers.get("authorization", "").startswith("Bearer "), "No API key was given", 401)
        check(body, self.server.quirks, counting=counting)
        request = as_blocks(body)
        tokens = len(dumps(request)) // 4 + file_tokens(request)
        if counting:
            return self.send(200, {"object": "response.input_tokens", "input_tokens": tokens})
        record.rule, reply = self.server.match(request)
        self.pause(reply.get("delay", 0))
        if reply.get("status", 200) != 200:
            raise ApiError("Scripted error", reply["status"], reply.get("retry_after"))
        reasons = body.get("reasoning", {}).get("effort") != "none" and "no_reasoning" not in self.server.quirks
        settings = {
            "max_tokens": body["max_output_tokens"],
            "thinking": {"type": "adaptive" if reasons else "disabled"},
        }
        return self.stream_items(*compose(request | settings | {"messages": []}, reply, tokens), reply)

    def stream_items(self, message, wire, reply):
        usage, fault, size = message["usage"], reply.get("stream_error"), reply.get("chunk_size", 16)
        cut = reply.get("drop_after") if fault is None else fault if isinstance(fault, int) else fault.get("after", 0)
        items = list(output_items(message, wire, self.record.body))
        script = [event for index, (item, chars) in enumerate(items) for event in item_events(index, item, chars, size)]
        sent, total = 0, sum("delta" in event for event in script)
        self.sequence = 0
        self.begin(200, {"content-type": "text/event-stream; charset=utf-8", "transfer-encoding": "chunked"})
        self.record.usage = usage | {"output_tokens": 0}
        self.tell("created", status="in_progress")
        for event in script:
            if sent == cut:
                break
            if "delta" in event:
                self.pause(reply.get("chunk_delay", 0))
                sent += 1
                self.record.usage["output_tokens"] = -(-usage["output_tokens"] * sent // total)
            self.event(event)
        if fault is not None:
            return self.event({"type": "error", "code": "server_error", "message": "Scripted stream error"}, last=True)
        if cut is not None:
            raise ConnectionAbortedError("drop_after")
        self.record.usage = usage
        ending = {"output": [item for item, _ in items]}
        ending["usage"] = None if "no_usage" in self.server.quirks else reported(usage)
        if message["stop_reason"] == "schema_enforcement_failed":
            return self.tell("failed", error={"code": "server_error", "message": "The model failed"}, **ending)
        if reason := INCOMPLETE.get(message["stop_reason"]):
            return self.tell("incomplete", incomplete_details={"reason": reason}, **ending)
        return self.tell("completed", **ending)

    def tell(self, what, **fields):
        response = {"id": f"resp_{self.request_id}", "object": "response", "created_at": 0, "status": what}
        response |= {"model": self.record.body["model"], "output": [], "tools": [], "tool_choice": "auto"}
        response |= {"parallel_tool_calls": True} | fields
        self.event({"type": f"response.{what}", "response": response}, last=what != "created")

    def event(self, event, last=False):
        self.sequence += 1
        self.emit(event | {"sequence_number": self.sequence}, last=last)


class FakeResponses(fake_openai.FakeOpenAI):
    def __init__(self, rules):
        super().__init__(rules)
        self.RequestHandlerClass = Handler
