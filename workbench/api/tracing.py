"""Sends runs to an OpenTelemetry collector. Importing this module needs the extra `otel`."""

import asyncio
from collections.abc import AsyncIterator, Iterable

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from workbench.api.resources import Resources
from workbench.definitions.settings import Telemetry
from workbench.engine.agent.inspection import prompt_of
from workbench.records.enums import Status
from workbench.records.state import RunState
from workbench.records.traces import SentTrace
from workbench.telemetry.collector import Collector, CollectorDown
from workbench.telemetry.spans import span_of, trace_id
from workbench.threads import in_thread

REQUEST_BYTES = 1 << 20
RETRY_SECONDS = (1, 4, 15)
CLOSING_SECONDS = 2
"""How long a process that is ending waits for a collector's answer."""


async def export(resources: Resources, settings: Telemetry, state: RunState) -> SentTrace:
    """Send one run now. Raises WorkbenchError unless the collector takes all of it."""
    sent = 0
    async with await in_thread(Collector, settings) as collector:
        async for spans in _requests(resources, [state], content=settings.content):
            await collector.send(spans)
            sent += len(spans)
    return {"run_id": state.run_id, "trace_id": trace_id(state.run_id).hex(), "spans": sent}


async def export_patiently(resources: Resources, settings: Telemetry, states: list[RunState]) -> None:
    """Send runs together, and wait out a short outage unless the workbench is closing. Raises WorkbenchError."""
    async with await in_thread(Collector, settings) as collector:
        async for spans in _requests(resources, states, content=settings.content):
            sending = asyncio.create_task(_send_with_retries(collector, spans, resources.closing))
            closing = asyncio.create_task(resources.closing.wait())
            try:
                await asyncio.wait([sending, closing], return_when=asyncio.FIRST_COMPLETED)
                await asyncio.wait_for(sending, CLOSING_SECONDS)
            except TimeoutError:
                raise CollectorDown("The collector had not answered when this process ended.") from None
            finally:
                sending.cancel()
                closing.cancel()


async def _send_with_retries(collector: Collector, spans: list[Span], closing: asyncio.Event) -> None:
    for seconds in RETRY_SECONDS:
        try:
            return await collector.send(spans)
        except CollectorDown:
            if await _is_set_within(closing, seconds):
                raise
    return await collector.send(spans)


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    try:
        return await asyncio.wait_for(event.wait(), seconds)
    except TimeoutError:
        return False


async def _requests(resources: Resources, states: Iterable[RunState], *, content: bool) -> AsyncIterator[list[Span]]:
    """Yield the runs' spans, as many at a time as one request should hold."""
    store = await resources.store()
    spans: list[Span] = []
    size = 0
    for state in states:
        plan = await resources.stored_plan(state.header["plan"])
        for step in state.steps.values():
            if step.status == Status.SKIPPED:
                continue
            prompt = await prompt_of(store, plan, state, step.path) if content and step.has_prompt else None
            span = span_of(state, plan, step, content=content, prompt=prompt)
            if spans and size + span.ByteSize() > REQUEST_BYTES:
                yield spans
                spans, size = [], 0
            spans.append(span)
            size += span.ByteSize()
            await asyncio.sleep(0)  # Other runs are going on this loop.
    if spans:
        yield spans
