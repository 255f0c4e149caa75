"""Traces, as a local receiver decodes them with the official protobuf types."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from tests.support.workspace import call, probe, rule, until
from workbench import Workbench, WorkbenchError
from workbench.api import tracing


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.spans, self.statuses = [], [], []
        self.reply = ExportTraceServiceResponse()
        self.is_awake = threading.Event()
        self.is_awake.set()

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(self)
        if not self.server.is_awake.is_set():
            self.server.is_awake.wait()
            return
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status == 200:
            self.server.spans += ExportTraceServiceRequest.FromString(self.body).resource_spans[0].scope_spans[0].spans
        self.send_response(status)
        self.send_header("Content-Type", "application/x-protobuf")
        self.end_headers()
        self.wfile.write(self.server.reply.SerializeToString())

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.is_awake.set()
        server.shutdown()


def settings(receiver, more=""):
    return f'[telemetry]\notlp_url = "{receiver.url}"\n{more}\n'


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def desk(ws, settings):
    ws.agent("writer", tools=["fail"])
    ws.graph("desk", None, {"id": "writer"})
    asks = {"tools": [call("fail", name="private argument")]}
    ws.serve(rule("writer", asks, turn=0), rule("writer", "private reply"), settings=settings)


async def test_a_finished_run_goes_by_itself_as_a_tree_without_its_text(ws, receiver, monkeypatch):
    monkeypatch.setenv("TRACE_KEY", "open-sesame")
    desk(ws, settings(receiver, 'headers = { Authorization = "Bearer $TRACE_KEY" }'))
    async with ws.open() as bench:
        result = await bench.run("desk", "private message")

    [request] = receiver.requests
    assert (request.path, request.headers["Authorization"]) == ("/v1/traces", "Bearer open-sesame")
    assert b"private" not in request.body and b"WRITER" not in request.body
    names = {span.span_id: span.name for span in receiver.spans}
    chat = f"chat {ws.calls()[0]['model']}"
    assert [(span.name, names.get(span.parent_span_id)) for span in receiver.spans] == [
        ("invoke_agent desk", None),
        ("invoke_agent writer", "invoke_agent desk"),
        (chat, "invoke_agent writer"),
        ("execute_tool fail", "invoke_agent writer"),
        (chat, "invoke_agent writer"),
    ]
    root, _, _, tool, _ = receiver.spans
    for span in receiver.spans:
        assert (span.trace_id, len(span.trace_id), len(span.span_id)) == (root.trace_id, 16, 8)
        assert root.start_time_unix_nano <= span.start_time_unix_nano <= span.end_time_unix_nano
    assert (tool.status.code, attributes(tool)["error.type"], root.status.code) == (2, "tool", 0)
    found = [attributes(span) for span in receiver.spans]
    kinds = ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens")
    assert sum(each.get(kind, 0) for each in found for kind in kinds) == result.usage.total
    assert (found[0]["workbench.cost_micros"], found[2]["gen_ai.provider.name"]) == (result.cost_micros, "anthropic")


async def test_content_adds_prompts_and_results(ws, receiver):
    desk(ws, settings(receiver, "content = true"))
    async with ws.open() as bench:
        await bench.run("desk", "private message " + "long " * 10_000)
    last = attributes(receiver.named("chat")[-1])
    asked, called, told = json.loads(last["gen_ai.input.messages"])
    assert asked["parts"][0]["content"].endswith("more characters)")
    assert (called["parts"][-1]["arguments"], told["role"]) == ({"name": "private argument"}, "tool")
    assert json.loads(last["gen_ai.output.messages"])[0]["parts"][-1] == {"type": "text", "content": "private reply"}
    assert "WRITER" in last["gen_ai.system_instructions"]
    assert "private argument broke" in receiver.named("execute_tool")[0].status.message


async def test_a_paused_run_goes_once_it_ends_and_export_sends_the_same_spans(ws, receiver):
    ws.write("workbench.toml", settings(receiver))
    ws.question("ok", "yes", "no")
    ws.graph("go", "START -> ok\nok ?yes-> a -> END\nok ?no-> b -> END", probe("a"), probe("b"))
    async with ws.open() as bench:
        paused = await bench.run("go")
    assert receiver.requests == []
    async with ws.open() as bench:
        await bench.answer(paused.pending[0].token, "yes")
    assert [span.name for span in receiver.spans] == ["invoke_agent go", "question ok", "execute_tool mark"]
    sent = {"run_id": paused.run_id, "trace_id": receiver.spans[0].trace_id.hex(), "spans": 3}
    assert ws.json("export", paused.run_id[:6]) == [sent]
    assert receiver.spans[:3] == receiver.spans[3:]


async def test_a_large_run_is_sent_in_parts(ws, receiver, monkeypatch):
    monkeypatch.setattr(tracing, "REQUEST_BYTES", 2000)
    ws.write("workbench.toml", settings(receiver))
    async with ws.open() as bench:
        await bench.batch("echo", [{"value": n} for n in range(30)])
    assert len({span.span_id for span in receiver.named("execute_tool")}) == 30
    assert len(receiver.requests) > 1 and all(len(request.body) < 2200 for request in receiver.requests)


async def test_a_collector_that_never_answers_holds_up_no_run(ws, receiver, monkeypatch, caplog):
    monkeypatch.setattr(tracing, "CLOSING_SECONDS", 0.01)
    receiver.is_awake.clear()
    ws.write("workbench.toml", settings(receiver))
    async with ws.open() as bench:
        first = await bench.run("echo", {"value": 1})
        await until(lambda: receiver.requests)
        second = await bench.run("echo", {"value": 2})
    assert (first.status, second.status, len(receiver.requests)) == ("done", "done", 1)
    assert f"workbench export {first.run_id} {second.run_id}" in caplog.text


async def test_a_short_outage_is_waited_out(ws, receiver, monkeypatch, caplog):
    monkeypatch.setattr(tracing, "RETRY_SECONDS", (0, 0))
    receiver.statuses = [503, 429]
    ws.write("workbench.toml", settings(receiver))
    async with ws.open() as bench:
        await bench.run("echo", {"value": 1})
        await until(lambda: receiver.spans)
    assert "not sent" not in caplog.text


async def test_a_rehearsal_is_not_sent(ws, receiver):
    ws.write("workbench.toml", settings(receiver))
    async with Workbench.open(ws.dir, notify=False) as bench:
        await bench.run("echo", {"value": 1})
    assert receiver.requests == []


async def test_export_says_what_to_mend(ws, bench, receiver):
    run_id = (await bench.run("echo", {"value": 1})).run_id
    receiver.statuses = [401]
    receiver.reply.partial_success.rejected_spans = 1
    receiver.reply.partial_success.error_message = "too old"
    for written, words in [
        ("", "otlp_url"),
        (settings(receiver, 'headers = { key = "$UNSET_TRACE_KEY" }'), "UNSET_TRACE_KEY is not set"),
        (settings(receiver), "HTTP 401.*headers"),
        (settings(receiver), "refused 1 of the spans: too old"),
    ]:
        ws.write("workbench.toml", written)
        with pytest.raises(WorkbenchError, match=words):
            await bench.export(run_id)


async def test_check_finds_a_bad_address_which_stops_no_run(ws, bench):
    ws.write("workbench.toml", '[telemetry]\notlp_url = "localhost:4318"\nheaders = { "a b" = "5$" }')
    assert [problem.line for problem in await bench.check()] == [2, 3, 3]
    assert (await bench.run("echo", {"value": 1})).status == "done"
