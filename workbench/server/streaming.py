"""A run's stream as an NDJSON response, for a reader who may be slow or gone. The run never waits for the reader."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from workbench.api.client import Client
from workbench.errors import WorkbenchError
from workbench.records.news import Lagged, News, StreamedText
from workbench.records.state import RunState
from workbench.records.views import event_view
from workbench.server.wire import NDJSON, line

KEEPALIVE_SECONDS = 10.0


async def stream_run(client: Client, run_id: str, shows_text: Callable[[], bool]) -> Response:
    """Make the response that streams a run from its first event to its result, with live text if `shows_text()`.

    Await nothing between starting the run and this. It begins to watch at once, so that no text is missed.
    """
    lines = _lines(client, run_id, shows_text)
    return StartedStream(await anext(lines), lines)


class StartedStream(StreamingResponse):
    """Sends the lines of a generator whose first line was taken already, and closes it however the response ends."""

    def __init__(self, first: bytes, rest: AsyncGenerator[bytes, None]) -> None:
        async def whole() -> AsyncIterator[bytes]:
            yield first
            async for each in rest:
                yield each

        super().__init__(whole(), media_type=NDJSON, headers={"x-accel-buffering": "no"})
        self._rest = rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Send the response."""
        async with aclosing(self._rest):
            await super().__call__(scope, receive, send)


async def or_silence(watch: AsyncGenerator[list[News], None]) -> AsyncGenerator[list[News], None]:
    """Yield what a watch does, and an empty list whenever it has been silent for long."""
    reading: asyncio.Future[list[News] | None] | None = None
    try:
        while True:
            # The next batch is awaited in a task, because a time-out on the generator itself would end it.
            reading = asyncio.ensure_future(anext(watch, None))
            await asyncio.wait([reading], timeout=KEEPALIVE_SECONDS)
            while not reading.done():
                yield []
                await asyncio.wait([reading], timeout=KEEPALIVE_SECONDS)
            if (batch := reading.result()) is None:
                return
            yield batch
    finally:
        if reading and not reading.done():
            reading.cancel()  # This ends the watch too.
        else:
            await watch.aclose()


async def _lines(client: Client, run_id: str, shows_text: Callable[[], bool]) -> AsyncGenerator[bytes, None]:
    state = RunState(run_id)
    try:
        async with aclosing(or_silence(client.watch(run_id))) as heard:
            async for batch in heard:
                if not batch:
                    yield line(_notice("keepalive", run_id))
                for news in batch:
                    if not isinstance(news, StreamedText) or shows_text():
                        yield line(_view(state, news))
        result = await client.result(run_id)
        yield line(_notice("result", run_id) | result.to_dict())
    except WorkbenchError as error:
        yield line(_notice("error", run_id) | {"error": str(error)})


def _view(state: RunState, news: News) -> Mapping[str, object]:
    """Describe one piece of news. An event is applied to the state first."""
    if isinstance(news, StreamedText):
        return news.view(state.run_id)
    if isinstance(news, Lagged):
        return _notice("lagged", state.run_id)
    state.apply(news)
    return event_view(state, news)


def _notice(type: str, run_id: str) -> dict[str, str]:
    """Begin an object that the stream adds to the run's own."""
    return {"type": type, "run_id": run_id, "path": ""}
