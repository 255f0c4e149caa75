"""A strict, scripted stand-in for Chat Completions, on 127.0.0.1. It follows the rules of `fake_anthropic`.

A rule's usage and stop reason are written as for the Messages API, and so is the usage in `requests`. A call's `input`
that is text is sent as written. `quirks` makes it behave like one of the servers that imitate OpenAI:

no_usage, zero_usage   the usage chunk is missing, or holds zeros
text_only              images and files are refused
no_ids, one_index      tool calls have no id; all come whole, with index 0
reasoning              reasoning comes in the field of that name, not in `reasoning_content`
new_limit_name         `max_tokens` is refused (otherwise `max_completion_tokens` is ignored)
plain                  `stream_options`, `reasoning_effort` and `response_format` are refused
"""

import json
import re

from tests.support import fake_anthropic, file_rules
from tests.support.fake_anthropic import ApiError, compose, dumps, file_tokens, refuse, subschemas, words

EXTRAS = words("stream_options reasoning_effort response_format")
FIELDS = words("model messages tools stream max_tokens max_completion_tokens prompt_cache_options") | EXTRAS
MESSAGE_FIELDS = {"system": set(), "user": set(), "tool": {"tool_call_id"}}
MESSAGE_FIELDS["assistant"] = words("tool_calls reasoning reasoning_content")
FINISH = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}
FINISH |= {"model_context_window_exceeded": "length", "schema_enforcement_failed": "error"}


def check(body, quirks):
    allowed = FIELDS - (EXTRAS if "plain" in quirks else set())
    refuse(unknown := sorted(body.keys() - allowed), f"Unrecognized request argument supplied: {unknown[:1]}")
    old_name = "new_limit_name" in quirks and "max_tokens" in body
    refuse(old_name, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
    refuse(not body["model"] or not body["messages"] or not body["stream"], "model, messages and stream are required")
    refuse(body.get("tools") == [] or None in body.values(), "A parameter is empty")
    refuse(body.get("reasoning_effort", "none") not in words("none low medium high xhigh max"), "Unknown effort")
    for tool in body.get("tools", []):
        refuse(tool["type"] != "function" or not re.fullmatch(r"[\w-]{1,64}", tool["function"]["name"]), "Bad tool")
        refuse(tool["function"]["parameters"].get("type") != "object", "parameters must be an object")
    if "response_format" in body:
        check_schema(**body["response_format"]["json_schema"])
    check_messages(body["messages"])
    check_parts(body["messages"], quirks)


def check_schema(name, schema, strict):
    """Its messages avoid the parameter's name, so that a client cannot hide a fault by trying again without."""
    refuse(not name or schema.get("type") != "object", "The schema must be a named object")
    for node in subschemas(schema, schema) if strict else ():
        refuse(not node.keys() & {"type", "anyOf", "$ref"}, "A schema must have a 'type' key")
        refuse(node.keys() & {"oneOf", "allOf", "not", "if"} or node.get("format") == "uri", "Not permitted")
        if node.get("type") == "object":
            refuse(node.get("additionalProperties") is not False, "'additionalProperties' must be false")
            refuse(set(node["required"]) != node["properties"].keys(), "'required' must list every property")


def check_messages(messages):
    pending, seen = [], set()
    for place, message in enumerate(messages):
        role = message["role"]
        refuse(message.keys() - {"role", "content"} - MESSAGE_FIELDS[role], f"messages[{place}]: unknown field")
        is_text = isinstance(message["content"], str)
        refuse(not is_text and role != "user", f"messages[{place}]: only a user's content may be other than text")
        refuse(role == "system" and place, "The system message must come first")
        if role == "tool":
            refuse(message["tool_call_id"] not in pending, f"messages[{place}]: answers no tool call")
            pending.remove(message["tool_call_id"])
            continue
        refuse(pending, f"These tool calls have no response: {pending}")
        refuse(not message["content"] and not message.get("tool_calls"), f"messages[{place}] is empty")
        for call in message.get("tool_calls", []):
            refuse(not call["id"] or call["id"] in seen, f"messages[{place}]: a tool call needs an id of its own")
            refuse(not isinstance(json.loads(call["function"]["arguments"]), dict), "arguments must be an object")
            pending.append(call["id"])
            seen.add(call["id"])
    refuse(pending or messages[-1]["role"] == "assistant", "The last message must be the user's or a tool's")


def as_blocks(body):
    """The request in the form of the Messages API, so that one rule or one assertion serves both."""
    converted = {"model": body["model"], "messages": []}
    messages = converted["messages"]
    for message in body["messages"]:
        role, text = message["role"], message["content"]
        content = [part_block(part) for part in fake_anthropic.blocks(text)]
        if role == "system":
            converted["system"] = content
        elif role == "tool":
            if messages[-1]["role"] == "assistant":
                messages.append({"role": "user", "content": []})
            messages[-1]["content"].append(result_block(message["tool_call_id"], text))
        else:
            fields = message.keys() & {"reasoning", "reasoning_content"}
            thoughts = [{"type": "thinking", "thinking": message[field], "signature": field} for field in fields]
            calls = [(call["id"], call["function"]) for call in message.get("tool_calls", [])]
            uses = [
                {"type": "tool_use", "id": id, "name": f["name"], "input": json.loads(f["arguments"])}
                for id, f in calls
            ]
            messages.append({"role": role, "content": [*thoughts, *content, *uses]})
    if functions := [tool["function"] for tool in body.get("tools", [])]:
        converted["tools"] = [
            {"name": f["name"], "description": f["description"], "input_schema": f["parameters"]} for f in functions
        ]
    return converted


def part_block(part):
    if part["type"] == "image_url":
        return file_rules.from_data_url("image", part["image_url"]["url"])
    if part["type"] == "file":
        return file_rules.from_file_part(part["file"])
    refuse(part.keys() != {"type", "text"} or part["type"] != "text", "Invalid content part")
    return part


def check_parts(messages, quirks):
    kinds = {part["type"] for message in messages for part in fake_anthropic.blocks(message["content"])}
    refuse("text_only" in quirks and "image_url" in kinds, "This model is not a multimodal model")
    refuse("text_only" in quirks and "file" in kinds, "Unknown part type: file")


def result_block(id, text):
    failed = {"content": text.removeprefix("Error: "), "is_error": True} if text.startswith("Error: ") else {}
    return {"type": "tool_result", "tool_use_id": id, "content": text} | failed


def deltas(message, wire, size, quirks):
    index = 0
    for block, chars in zip(message["content"], wire, strict=True):
        if block["type"] != "tool_use":
            reasoning = "reasoning" if "reasoning" in quirks else "reasoning_content"
            field = "content" if block["type"] == "text" else reasoning
            yield from ({field: chars[at : at + size]} for at in range(0, len(chars), size))
            continue
        chars = block["input"] if isinstance(block["input"], str) else chars
        head = {"index": index, "type": "function"} | ({} if "no_ids" in quirks else {"id": block["id"]})
        if "one_index" in quirks:
            yield {"tool_calls": [head | {"function": {"name": block["name"], "arguments": chars}}]}
            continue
        yield {"tool_calls": [head | {"function": {"name": block["name"], "arguments": ""}}]}
        for at in range(0, len(chars), size):
            yield {"tool_calls": [{"index": index, "function": {"arguments": chars[at : at + size]}}]}
        index += 1


def reported(usage):
    read, written = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    prompt, output = usage["input_tokens"] + read + written, usage["output_tokens"]
    counts = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    return counts | {"prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}}


class Handler(fake_anthropic.Handler):
    def respond(self):
        record, raw = self.record, self.rfile.read(int(self.headers.get("content-length", 0)))
        quirks = self.server.quirks
        self.server.requests.append(record)
        body = record.body = json.loads(raw)
        refuse(record.path != "/v1/chat/completions", "Not found", 404)
        refuse(not self.headers.get("authorization", "").startswith("Bearer "), "No API key was given", 401)
        check(body, quirks)
        request = as_blocks(body)
        record.rule, reply = self.server.match(request)
        self.pause(reply.get("delay", 0))
        if reply.get("status", 200) != 200:
            raise ApiError("Scripted error", reply["status"], reply.get("retry_after"))
        limit = body.get("max_completion_tokens" if "new_limit_name" in quirks else "max_tokens", 10**9)
        thinking = {"type": "disabled" if body.get("reasoning_effort") == "none" else "adaptive"}
        message, wire = compose(
            request | {"max_tokens": limit, "thinking": thinking},
            reply,
            len(dumps(request)) // 4 + file_tokens(request),
        )
        self.stream_chunks(message, list(deltas(message, wire, reply.get("chunk_size", 16), quirks)), reply)

    def stream_chunks(self, message, parts, reply):
        quirks, usage, fault = self.server.quirks, message["usage"], reply.get("stream_error")
        cut = reply.get("drop_after") if fault is None else fault if isinstance(fault, int) else fault.get("after", 0)
        self.begin(200, {"content-type": "text/event-stream; charset=utf-8", "transfer-encoding": "chunked"})
        self.record.usage = usage | {"output_tokens": 0}
        self.choose({"role": "assistant", "content": None, "refusal": None})
        for sent, delta in enumerate(parts[:cut], 1):
            self.pause(reply.get("chunk_delay", 0))
            self.record.usage["output_tokens"] = -(-usage["output_tokens"] * sent // len(parts))
            self.choose(delta)
        if fault is not None:
            return self.data(dumps({"error": {"message": "Scripted stream error", "type": "server_error"}}), last=True)
        if cut is not None:
            raise ConnectionAbortedError("drop_after")
        self.record.usage = usage
        self.choose({}, FINISH.get(message["stop_reason"], message["stop_reason"]))
        if self.record.body.get("stream_options", {}).get("include_usage") and "no_usage" not in quirks:
            self.chunk(choices=[], usage=reported(dict.fromkeys(usage, 0) if "zero_usage" in quirks else usage))
        return self.data("[DONE]", last=True)

    def choose(self, delta, finish=None):
        self.chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish}], usage=None)

    def chunk(self, **fields):
        head = {"id": self.request_id, "object": "chat.completion.chunk", "created": 0}
        self.data(json.dumps(head | {"model": self.record.body["model"]} | fields))

    def data(self, text, last=False):
        data = f"data: {text}\n\n".encode()
        if last:  # complete the record before the client can act on the response
            self.server.finish(self.record)
        self.wfile.write(b"%x\r\n%b\r\n%b" % (len(data), data, b"0\r\n\r\n" if last else b""))


class FakeOpenAI(fake_anthropic.FakeAnthropic):
    def __init__(self, rules):
        super().__init__(rules)
        self.RequestHandlerClass, self.url, self.quirks = Handler, f"{self.url}/v1", set()
