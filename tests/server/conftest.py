import asyncio
import contextlib
import re

import httpx2
import pytest
from jsonschema import Draft202012Validator

from tests.support.workspace import until
from workbench import Workbench
from workbench.server import serve
from workbench.server.routes import description

PEOPLE = """
[people.root]
roles = ["admin"]
[people.boss]
roles = ["manager"]
[people.one]
[people.two]
"""


async def fits_the_description(response):
    """Hold a reply to what the OpenAPI description says of its route. Every reply to these tests' clients is."""
    request, document = response.request, description()
    for path, methods in document["paths"].items():
        operation = methods.get(request.method.lower())
        if operation and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), request.url.path):
            break
    else:
        return
    assert str(response.status_code) in operation["responses"], (request, response)
    promised = operation["responses"][str(response.status_code)]
    assert all(name in response.headers for name in promised.get("headers", ()))
    if schema := promised["content"][response.headers["content-type"]].get("schema"):
        await response.aread()
        Draft202012Validator(schema | {"components": document["components"]}).validate(response.json())


class Line:
    """Passes connections on to a port, until it is cut."""

    def __init__(self, port):
        self.port, self.is_cut, self.writers = port, False, []

    async def start(self, stack):
        listener = await asyncio.start_server(self.connect, "127.0.0.1", 0)
        stack.callback(listener.close)
        stack.callback(self.cut)
        self.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"

    async def connect(self, reader, writer):
        if not self.is_cut:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
            self.writers += [writer, far_writer]
            await asyncio.gather(self.copy(reader, far_writer), self.copy(far_reader, writer))
        writer.close()

    async def copy(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    def cut(self):
        self.is_cut = True
        for writer in self.writers:
            writer.transport.abort()


class Server:
    """A real server on loopback, in the test's own event loop."""

    def __init__(self, bench, stack):
        self.bench, self.stack, self.said, self.stopping = bench, stack, [], False
        self.logged = []

    async def start(self, **limits):
        task = asyncio.create_task(
            serve(self.bench, "127.0.0.1", 0, lambda: self.stopping, self.said.append, log=self.logged.append, **limits)
        )
        await until(lambda: self.said or task.done())
        self.url = self.said[0].split()[-1]
        self.port = int(self.url.rpartition(":")[2])

        async def stop():
            self.stopping = True
            self.bench.interrupt()
            await task

        self.stack.push_async_callback(stop)

    async def client(self, person):
        secret, _ = await self.bench.acting_as(person).issue_token()
        headers = {"authorization": f"Bearer {secret}"}
        client = httpx2.AsyncClient(
            base_url=f"{self.url}/api/", headers=headers, trust_env=False, verify=False, timeout=60
        )
        client.event_hooks["response"].append(fits_the_description)
        return await self.stack.enter_async_context(client)

    async def connect(self, person):
        secret, _ = await self.bench.acting_as(person).issue_token()
        client = await self.stack.enter_async_context(Workbench.connect(self.url, secret))
        client._connection._http.event_hooks["response"].append(fits_the_description)
        return client

    async def line(self):
        line = Line(self.port)
        await line.start(self.stack)
        return line

    async def reaches(self, run_id, status):
        async def there():
            return (await self.bench.result(run_id)).status == status

        await until(there)


@pytest.fixture
def people(ws):
    ws.write("workbench.toml", PEOPLE)
    return PEOPLE


@pytest.fixture
async def server(bench, people):
    async with contextlib.AsyncExitStack() as stack:
        started = Server(bench, stack)
        await started.start()
        yield started


@pytest.fixture
async def one(server):
    return await server.client("one")


@pytest.fixture
async def two(server):
    return await server.client("two")


@pytest.fixture
async def root(server):
    return await server.client("root")
