"""A strict, scripted stand-in for the Anthropic Messages API, on 127.0.0.1.

    python -m tests.support.fake_anthropic RULES.json [--port 0] [--log FILE]     it prints its base URL
    with FakeAnthropic(rules) as api: ...                    api.url, api.requests

A rule is {"when": {...}, "times": max uses, "reply": {...}}. The first match wins; no match is a 400.
when   system, user (the first user message), last (the last message as JSON): substrings.
       turn: how many assistant messages the request holds.
reply  thinking   sent if the request has thinking on; its text is blank when display is "omitted"
       text, json json becomes a tool_use if tool_choice forces a tool, and text otherwise
       tools      [{name, input}]; a substring of one offered name will do; an unknown name is sent as written
       stop_reason, usage   overrides; tokens default to size / 4, and output past max_tokens is cut
       delay, chunk_delay (seconds), chunk_size (characters in one chunk, that is, one content delta)
       status, retry_after  an HTTP error
       stream_error         N or {"after": N, "status": 529}: an error event after N chunks (no stream: that status)
       drop_after           N: close the socket after N chunks (no stream: before any response)
Not simulated: cache hits (script them with usage), stop sequences, server tools, async tools and most betas.
Error wording is approximate: never match on it in product code.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import re
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from tests.support import file_rules

Json = dict[str, Any]


def words(text: str) -> set[str]:
    return set(text.split())


WHEN = words("system user last turn")
REPLY = words("""thinking text json tools stop_reason usage delay chunk_delay chunk_size status retry_after
    stream_error drop_after""")
FIELDS = words("""model messages max_tokens system tools tool_choice thinking output_config cache_control stream
    stop_sequences metadata service_tier speed container diagnostics inference_geo temperature top_p top_k""")
BLOCKS = words("text image document thinking redacted_thinking tool_use tool_result")
RESULT_FIELDS = words("type tool_use_id content is_error cache_control")
REFUSED = words("""minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength maxItems
    uniqueItems contains oneOf not""")
FORMATS = words("date-time time date duration email hostname uri ipv4 ipv6 uuid")
ERRORS = {400: "invalid_request", 401: "authentication", 402: "billing", 403: "permission", 404: "not_found"}
ERRORS |= {429: "rate_limit", 504: "timeout", 529: "overloaded"}
# Model groups, without "claude-" or a date. A model that is in none of them gets no model-specific checks.
BUDGET_ONLY = words("haiku-4-5 sonnet-4-5 opus-4-5")
PREFIX_BOUND = words("opus-5-5 opus-5-6 sonnet-5-5 sonnet-5-6 haiku-5-5 fable-5-1 fable-5-2 mythos-5-2")
NO_FORCED_TOOL = PREFIX_BOUND - {"haiku-5-5"} | {"mythos-5-1"}
NO_DISABLED = NO_FORCED_TOOL | words("fable-5 mythos-5")
ADAPTIVE_ONLY = NO_DISABLED | words("haiku-5-5 sonnet-5 opus-5 opus-4-7 opus-4-8")
NO_PREFILL = ADAPTIVE_ONLY | words("opus-4-6 sonnet-4-6")
OFF_BY_DEFAULT = BUDGET_ONLY | words("opus-4-6 sonnet-4-6 opus-4-7 opus-4-8")


class ApiError(Exception):
    def __init__(self, message: str, status: int = 400, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after
        kind = "request_too_large" if status == 413 else f"{ERRORS.get(status, 'api')}_error"
        self.body: Json = {"type": "error", "error": {"type": kind, "message": message}}


@dataclass
class Request:
    path: str
    start: float
    body: Json = field(default_factory=dict)
    rule: int | None = None
    status: int | None = None  # None: no response was started
    usage: Json = field(default_factory=lambda: {"input_tokens": 0, "output_tokens": 0})
    error: str | None = None
    end: float | None = None  # None: still in flight


def refuse(condition: object, message: str, status: int = 400) -> None:
    if condition:
        raise ApiError(message, status)


def dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else list(content or [])


def text_of(content: Any) -> str:
    return "\n".join(block.get("text", "") for block in blocks(content))


def family(body: Json) -> str:
    return re.sub(r"^claude-|-\d{8}$", "", body["model"])


def prefix(body: Json, upto: int | None = None) -> str:
    """Digest of what a thinking block is bound to: system, tools and earlier messages, less cache markers."""

    def bare(content: Any) -> list[Json]:
        kept = [{k: v for k, v in b.items() if k != "cache_control" and v is not None} for b in blocks(content)]
        return [b | {"content": bare(b.get("content"))} for b in kept if b.get("type") != "thinking"]

    history = [(m["role"], bare(m["content"])) for m in body["messages"][:upto]]
    return digest([bare(body.get("system")), sorted(map(digest, bare(body.get("tools")))), history])


def sign(body: Json, text: str) -> str:
    """Signatures carry their own proof, so a saved conversation still verifies after a restart."""
    earlier = [b["signature"] for m in body["messages"] for b in blocks(m["content"]) if b["type"] == "thinking"]
    parts = [digest(text), prefix(body), digest(earlier[-1:])]
    return ".".join([*parts, digest(parts)])


def subschemas(node: Any, root: Json, refs: tuple[str, ...] = ()) -> Iterator[Json]:
    if not isinstance(node, dict):
        return
    yield node
    if ref := node.get("$ref"):
        refuse(not ref.startswith("#"), f"External $ref is not supported: {ref}")
        refuse(ref in refs, f"Recursive schemas are not supported: {ref}")
        target = root
        for part in ref.split("/")[1:]:
            target = target[part]
        yield from subschemas(target, root, (*refs, ref))
    for child in [*node.get("properties", {}).values(), *node.get("anyOf", []), *node.get("allOf", [])]:
        yield from subschemas(child, root, refs)
    yield from subschemas(node.get("items"), root, refs)


def check_schemas(schemas: dict[str, Json], model: str) -> None:
    properties: dict[int, tuple[Json, bool]] = {}  # by identity, so that a shared $ref counts once
    for at, root in schemas.items():
        for node in subschemas(root, root):
            bad = node.keys() & (REFUSED | ({"nullable"} if model in ("opus-5-6", "sonnet-5-6") else set()))
            bad |= {"minItems"} if node.get("minItems", 0) > 1 else set()
            bad |= {"format"} if node.get("format", "date") not in FORMATS else set()
            bad |= {"enum"} if any(isinstance(v, dict | list) for v in node.get("enum", [])) else set()
            bad |= {"anyOf"} if "anyOf" in node and node.keys() & {"type", "properties"} else set()
            refuse(bad, f"{at}: schema keywords not supported as used: {', '.join(sorted(bad))}")
            is_open = "object" in node.get("type", "") and node.get("additionalProperties") is not False
            refuse(is_open, f"{at}: For 'object' type, 'additionalProperties' must be explicitly set to false")
            properties |= {id(v): (v, k in node.get("required", [])) for k, v in node.get("properties", {}).items()}
    unions = sum("anyOf" in v or isinstance(v.get("type"), list) for v, _ in properties.values())
    refuse(unions > 16, f"Schemas contains too many parameters with union types ({unions}, limit: 16)")
    refuse(sum(not needed for _, needed in properties.values()) > 24, "Too many optional parameters (limit: 24)")


def file_tokens(body: Json) -> int:
    """Check a request's images and PDFs, and return what they add to a count of its tokens by size."""
    try:
        return file_rules.check_files(body["messages"])
    except ValueError as error:
        raise ApiError(str(error)) from None


def check_messages(body: Json) -> None:
    messages, model = body["messages"], family(body)
    binding = (body.get("thinking") or {}).get("block_binding") or {}
    bound = model in PREFIX_BOUND and binding.get("prefix_mismatch_behavior") != "drop_block"
    pending: list[str] = []
    earlier: list[str] = []
    unanswered = "`tool_use` ids were found without `tool_result` blocks immediately after"
    for i, message in enumerate(messages):
        role, content = message["role"], blocks(message["content"])
        refuse(role not in ("user", "assistant", "system"), f'messages: Unexpected role "{role}"')
        refuse(role == "system" and i == 0 and content, "messages.0: use the top-level 'system' parameter")
        may_be_empty = "output_config" in message or (role == "assistant" and i == len(messages) - 1)
        refuse(not content and not may_be_empty, f"messages.{i}: all messages must have non-empty content")
        for j, block in enumerate(content):
            at, kind = f"messages.{i}.content.{j}", block["type"]
            refuse(kind not in BLOCKS, f"{at}: Input tag '{kind}' does not match any of the expected tags")
            if kind == "tool_result":
                refuse(block.keys() - RESULT_FIELDS, f"{at}.tool_result: Extra inputs are not permitted")
                for part in blocks(block.get("content")):
                    refuse(part["type"] not in ("text", "image", "document"), f"{at}.content: unexpected block type")
                    refuse(part.get("text") == "", f"{at}.content: text content blocks must be non-empty")
                known = role == "user" and block["tool_use_id"] in pending
                refuse(not known, f"{at}: unexpected `tool_use_id` found in `tool_result` blocks")
                pending.remove(block["tool_use_id"])
                continue
            # Consecutive messages with one role count as one turn, so results may span several user messages.
            same_turn = role == "assistant" and (j > 0 or messages[i - 1]["role"] == role)
            refuse(pending and not same_turn, f"messages.{i - 1}: {unanswered}: {', '.join(pending)}")
            if kind == "tool_use":
                pending.append(block["id"])
            elif kind == "text":
                refuse(not block["text"].strip(), f"{at}: text content blocks must be non-empty, not only whitespace")
                refuse("parsed_output" in block, f"{at}.text.parsed_output: Extra inputs are not permitted")
            elif kind == "thinking":
                *parts, proof = block["signature"].split(".")
                invalid = f"{at}: Invalid `signature` in `thinking` block"
                refuse(len(parts) != 3 or proof != digest(parts), invalid)
                edited = parts[0] not in (digest(block["thinking"]), digest(""))  # omitted text is not compared
                refuse(edited, f"{at}: `thinking` or `redacted_thinking` blocks cannot be modified")
                moved = bound and (parts[1] != prefix(body, i) or (earlier and parts[2] != digest(earlier[-1:])))
                refuse(moved, f"{invalid}. The block is bound to a different conversation.")
                earlier.append(block["signature"])
    refuse(pending, f"messages.{len(messages) - 1}: {unanswered}: {', '.join(pending)}")
    no_prefill = model in NO_PREFILL or (body.get("output_config") or {}).get("format")
    refuse(no_prefill and messages[-1]["role"] == "assistant", "Assistant message prefill is not supported here")


def check(body: Json, *, counting: bool, version: str, beta: bool) -> None:
    for key in ("model", "messages") if counting else ("model", "messages", "max_tokens"):
        refuse(key not in body, f"{key}: Field required")
    for key in ("system", "tools", "tool_choice", "thinking", "output_config"):
        refuse(body.get(key, ...) is None, f"{key}: Input should not be null")
    for key in body.keys() - FIELDS:
        refuse(not beta, f"{key}: Extra inputs are not permitted")
    refuse(not body["messages"], "messages: at least one message is required")
    limit = body.get("max_tokens", 10**9)
    refuse(type(limit) is not int or limit < 0, "max_tokens: Input should be a valid integer, 0 or more")
    model, tools, config = family(body), body.get("tools", []), body.get("output_config", {})
    for key in body.keys() & {"temperature", "top_p", "top_k"}:
        old_api = version < "2026-10-21" and (model not in ADAPTIVE_ONLY or (key, body[key]) == ("temperature", 1))
        refuse(not old_api, f"{key}: not supported by this API version or model")

    thinking, effort = body.get("thinking", {}), config.get("effort")
    mode = thinking.get("type")
    refused = {"enabled": model in ADAPTIVE_ONLY, "adaptive": model in BUDGET_ONLY, None: False}
    refused["disabled"] = model in NO_DISABLED or (model in ("haiku-5-5", "opus-5") and effort in ("xhigh", "max"))
    refused["between_tools"] = model in (NO_PREFILL | BUDGET_ONLY) - {"sonnet-5-5"}
    refuse(refused.get(mode, True), f'"thinking.type.{mode}" is not supported for this model.')
    refuse("block_binding" in thinking and not beta, "thinking.block_binding: Extra inputs are not permitted")
    refuse(mode == "enabled" and not 1024 <= thinking["budget_tokens"] < limit, "budget_tokens: 1024 to max_tokens")
    refuse(effort not in (None, "low", "medium", "high", "xhigh", "max"), "output_config.effort: unknown level")
    refuse(effort and model in ("haiku-4-5", "sonnet-4-5"), "This model does not support the effort parameter.")

    names, choice = [tool["name"] for tool in tools if "name" in tool], body.get("tool_choice", {})
    for i, tool in enumerate(tools):
        if tool.get("type") in (None, "custom"):
            at, pattern = f"tools.{i}.custom", "^[a-zA-Z0-9_-]{1,128}$"
            refuse(not re.fullmatch(pattern, tool["name"]), f"{at}.name: String should match pattern '{pattern}'")
            refuse(tool["input_schema"].get("type") != "object", f"{at}.input_schema.type: Input should be 'object'")
    refuse(len(set(names)) < len(names), "tools: Tool names must be unique.")
    if choice.get("type") in ("any", "tool"):
        refuse(model in NO_FORCED_TOOL, 'tool_choice: type "tool" and "any" are not supported for this model.')
        refuse(mode == "enabled", "Thinking may not be enabled when tool_choice forces tool use.")
        refuse(not names or choice.get("name", names[0]) not in names, "tool_choice: not found in provided tools")
    schemas = {f"tools.{i}.custom": t["input_schema"] for i, t in enumerate(tools) if t.get("strict")}
    refuse(len(schemas) > 20, f"Too many strict tools ({len(schemas)}). The maximum is 20.")
    if config.get("format"):
        refuse(config["format"]["type"] != "json_schema", "output_config.format.type: Input should be 'json_schema'")
        schemas["output_config.format.schema"] = config["format"]["schema"]
    check_schemas(schemas, model)
    check_messages(body)

    marked = [*tools, *blocks(body.get("system")), *(b for m in body["messages"] for b in blocks(m["content"]))]
    refuse(any(b.get("text") == "" for b in marked), "system: text content blocks must be non-empty")
    last = marked[-1].get("cache_control") if marked else None  # the automatic marker lands here
    count = sum(bool(b.get("cache_control")) for b in marked) + bool(body.get("cache_control") and not last)
    refuse(count > 4, f"A maximum of 4 blocks with cache_control may be provided. Found {count}.")


def compose(body: Json, reply: Json, input_tokens: int) -> tuple[Json, list[str]]:
    """The whole response, and the characters to stream for each of its content blocks."""
    model, thinking, choice = family(body), body.get("thinking", {}), body.get("tool_choice", {})
    offered = [t["name"] for t in body.get("tools", []) if "name" in t and choice.get("type") != "none"]
    forced, calls = choice.get("type") in ("any", "tool"), list(reply.get("tools", []))
    parts: list[tuple[Json, str]] = []
    mode = thinking.get("type", "disabled" if model in OFF_BY_DEFAULT else "adaptive")
    if "thinking" in reply and mode != "disabled":
        parts.append(({"type": "thinking"}, reply["thinking"]))
    if "json" in reply and forced:
        calls.append({"name": choice.get("name", ""), "input": reply["json"]})
    if text := dumps(reply["json"]) if "json" in reply and not forced else reply.get("text"):
        parts.append(({"type": "text"}, text))
    for call in calls:
        found = [n for n in offered if n == call["name"]] or [n for n in offered if call["name"] in n]
        refuse(not offered or len(found) > 1, f"fake_anthropic: cannot pick tool {call['name']!r} from {offered}")
        head = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "name": (found or [call["name"]])[0]}
        parts.append((head, dumps(call.get("input", {}))))

    room = sum(len(chars) for _, chars in parts)
    usage: Json = {"input_tokens": input_tokens, "output_tokens": max(1, -(-room // 4)), "service_tier": "standard"}
    usage |= {"cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, **reply.get("usage", {})}
    stop, wanted = reply.get("stop_reason", "tool_use" if calls else "end_turn"), usage["output_tokens"]
    if wanted > body["max_tokens"]:
        room, stop, usage["output_tokens"] = room * body["max_tokens"] // wanted, "max_tokens", body["max_tokens"]
    content, wire = [], []
    for head, whole in parts:
        if whole and not room:
            break
        chars, room = whole[:room], max(0, room - len(whole))
        if head["type"] == "thinking":
            display = thinking.get("display") or ("omitted" if model in ADAPTIVE_ONLY else "summarized")
            chars = "" if display == "omitted" else chars
            content.append(head | {"thinking": chars, "signature": sign(body, chars)})
        elif head["type"] == "text":
            content.append(head | {"text": chars})
        else:
            content.append(head | {"input": json.loads(chars) if chars == whole else {}})
        wire.append(chars)
    details = {"type": "refusal", "category": None, "explanation": None} if stop == "refusal" else None
    message = {"id": f"msg_{uuid.uuid4().hex[:24]}", "type": "message", "role": "assistant", "model": body["model"]}
    message |= {"content": content, "stop_reason": stop, "stop_sequence": None, "stop_details": details}
    return message | {"usage": usage}, wire


def events(message: Json, wire: list[str], size: int) -> Iterator[Json]:
    usage, stop = message["usage"], {k: message[k] for k in ("stop_reason", "stop_sequence", "stop_details")}
    opening: Json = message | dict.fromkeys(stop) | {"content": [], "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    for index, (block, chars) in enumerate(zip(message["content"], wire, strict=True)):
        blank = {k: type(block[k])() for k in ("text", "thinking", "signature", "input") if k in block}
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        kind, key = ("input_json", "partial_json") if block["type"] == "tool_use" else (block["type"], block["type"])
        deltas = [{"type": f"{kind}_delta", key: chars[at : at + size]} for at in range(0, len(chars), size)]
        deltas += [{"type": "signature_delta", "signature": block["signature"]}] if "signature" in block else []
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": stop, "usage": {k: v for k, v in usage.items() if k.endswith("_tokens")}}
    yield {"type": "message_stop"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: FakeAnthropic

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: requests are recorded instead."""

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        self.record, self.request_id = Request(self.path.split("?")[0], time.time()), f"req_{uuid.uuid4().hex[:24]}"
        try:
            try:
                self.respond()
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise ApiError(f"Malformed request (or rule): {error!r}") from error
        except ApiError as error:
            self.record.error, self.record.usage = str(error), {"input_tokens": 0, "output_tokens": 0}
            self.send(error.status, error.body | {"request_id": self.request_id}, error.retry_after)
        except ConnectionError as error:
            self.record.error, self.close_connection = f"connection closed: {error}", True
        finally:
            self.server.finish(self.record)

    def respond(self) -> None:
        record, raw = self.record, self.rfile.read(int(self.headers.get("content-length", 0)))
        self.pause(0)
        self.server.requests.append(record)
        body = record.body = {**json.loads(raw)}
        counting, version = record.path == "/v1/messages/count_tokens", self.headers.get("anthropic-version", "")
        refuse(not counting and record.path != "/v1/messages", "Not found", 404)
        refuse(not (self.headers["x-api-key"] or self.headers["authorization"]), "x-api-key header is required", 401)
        refuse(not version, "anthropic-version: header is required")
        check(body, counting=counting, version=version, beta="anthropic-beta" in self.headers)
        tokens = len(dumps([body.get(key) for key in ("system", "tools", "messages")])) // 4 + file_tokens(body)
        if counting:
            return self.send(200, {"input_tokens": tokens})
        record.rule, reply = self.server.match(body)
        self.pause(reply.get("delay", 0))
        if reply.get("status", 200) != 200:
            raise ApiError("Scripted error", reply["status"], reply.get("retry_after"))
        message, wire = compose(body, reply, tokens)
        fault = reply.get("stream_error")
        fault = {"after": fault} if isinstance(fault, int) else fault
        failure = None if fault is None else ApiError("Scripted stream error", fault.get("status", 529))
        cut = reply.get("drop_after") if fault is None else fault.get("after", 0)
        if body.get("stream"):
            return self.stream(list(events(message, wire, reply.get("chunk_size", 16))), reply, cut, failure)
        if cut is not None:
            raise failure or ConnectionAbortedError("drop_after")
        record.usage = message["usage"]
        return self.send(200, message)

    def stream(self, script: list[Json], reply: Json, cut: int | None, failure: ApiError | None) -> None:
        self.begin(200, {"content-type": "text/event-stream; charset=utf-8", "transfer-encoding": "chunked"})
        usage = self.record.usage = dict(script[0]["message"]["usage"])
        sent, total = 0, sum(event["type"] == "content_block_delta" for event in script)
        for event in script:
            if cut is not None and event["type"] != "message_start" and sent >= min(cut, total):
                if failure is None:
                    raise ConnectionAbortedError("drop_after")
                self.record.error = str(failure)
                return self.emit(failure.body, last=True)
            if event["type"] == "content_block_delta":
                self.pause(reply.get("chunk_delay", 0))
                sent += 1  # a broken stream is billed for its share of the chunks
                usage["output_tokens"] = -(-script[-2]["usage"]["output_tokens"] * sent // total)
            usage.update(event.get("usage", {}))
            self.emit(event, last=event is script[-1])
        return None

    def emit(self, event: Json, *, last: bool) -> None:
        data = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
        if last:  # complete the record before the client can act on the response
            self.server.finish(self.record)
        self.wfile.write(b"%x\r\n%b\r\n%b" % (len(data), data, b"0\r\n\r\n" if last else b""))

    def send(self, status: int, body: Json, retry_after: float | None = None) -> None:
        data, extra = json.dumps(body).encode(), {} if retry_after is None else {"retry-after": str(retry_after)}
        self.begin(status, {"content-type": "application/json", "content-length": str(len(data)), **extra})
        self.server.finish(self.record)
        self.wfile.write(data)

    def begin(self, status: int, headers: dict[str, str]) -> None:
        self.record.status = status
        self.send_response(status)
        for name, value in (headers | {"request-id": self.request_id}).items():
            self.send_header(name, value)
        self.end_headers()

    def pause(self, seconds: float) -> None:
        if self.server.stopped.wait(seconds):
            raise ConnectionAbortedError("server stopped")


class FakeAnthropic(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, rules: list[Json], port: int = 0, log: str | Path | None = None) -> None:
        for i, rule in enumerate(rules):
            unknown = rule.keys() - {"when", "times", "reply"} | rule.get("when", {}).keys() - WHEN
            if unknown := unknown | rule.get("reply", {}).keys() - REPLY:
                raise ValueError(f"rule {i}: unknown keys {sorted(unknown)}")
        super().__init__(("127.0.0.1", port), Handler)
        self.rules, self.uses, self.log = rules, [0] * len(rules), log
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.lock, self.stopped = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc: object) -> None:
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def match(self, body: Json) -> tuple[int, Json]:
        messages = body["messages"]
        seen: Json = {"turn": sum(m["role"] == "assistant" for m in messages), "last": dumps(messages[-1])}
        seen["user"] = next((text_of(m["content"]) for m in messages if m["role"] == "user"), "")
        seen["system"] = text_of(body.get("system"))
        with self.lock:
            for i, rule in enumerate(self.rules):
                fits = all(v == seen[k] if k == "turn" else v in seen[k] for k, v in rule.get("when", {}).items())
                if fits and self.uses[i] != rule.get("times"):
                    self.uses[i] += 1
                    return i, rule.get("reply", {})
        raise ApiError("fake_anthropic: no rule matches " + dumps({k: str(v)[:200] for k, v in seen.items()}))

    def finish(self, record: Request) -> None:
        with self.lock:
            if record.end is None:
                record.end = time.time()
                if self.log:
                    with Path(self.log).open("a", encoding="utf-8") as file:
                        file.write(json.dumps(asdict(record)) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rules", type=Path, help="JSON file holding the list of rules")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--log", help="append one JSON line per finished request to this file")
    args = parser.parse_args()
    with FakeAnthropic(json.loads(args.rules.read_bytes()), args.port, args.log) as api:
        print(api.url, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            api.stopped.wait()


if __name__ == "__main__":
    main()
