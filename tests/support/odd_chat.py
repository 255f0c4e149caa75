"""A Chat Completions server whose every reply is written by the test, for what only one vendor sends or demands."""

import json
from typing import NamedTuple

from tests.support import fake_openai


class Stream(NamedTuple):
    deltas: list
    finish: str | None = "stop"
    usage: tuple[int, int] | None = (20, 5)
    done: bool = True


class Refusal(NamedTuple):
    message: str
    more: dict = {}  # noqa: RUF012


class Whole(NamedTuple):
    """A body that is sent with status 200, in place of a stream."""

    body: dict


def says(text, **options):
    return Stream([{"content": text}], **options)


def calls(name="mark", id="c1", arguments='{"name": "a"}', **more):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function, **more}]}


def replies_in(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


class Handler(fake_openai.Handler):
    def respond(self):
        self.record.body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(self.record)
        reply = self.server.reply(self.record.body)
        if isinstance(reply, Refusal):
            return self.send(400, {"error": {"message": reply.message} | reply.more})
        if isinstance(reply, Whole):
            return self.send(200, reply.body)
        self.begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for delta in reply.deltas:
            self.choose(delta)
        if reply.finish:
            self.choose({}, reply.finish)
        if reply.usage:
            self.chunk(choices=[], usage={"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]})
        if reply.done:
            return self.data("[DONE]", last=True)
        return self.wfile.write(b"0\r\n\r\n")


def serve(ws, reply):
    """Point every tier at a server that answers each body with `reply(body)`, a Stream, a Whole or a Refusal."""
    ws.provider = "openai"
    ws.serve()
    ws.api.RequestHandlerClass, ws.api.reply = Handler, reply


def statuses(ws):
    return [request.status for request in ws.api.requests]
