"""Python as people write it: without `await`, with types of their own, and with functions for tools."""

import array
import asyncio
import datetime
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Literal
from unittest.mock import AsyncMock, Mock

import pytest
from pydantic import BaseModel

from tests.support.workspace import call, probe, rule
from workbench import NotFound, ToolContext, Workbench, WorkbenchError, tool


class Verdict(BaseModel, strict=True):
    kind: Literal["bug", "question"]
    due: datetime.date


VERDICT = {"kind": "bug", "due": "2030-01-02"}
TYPED = Verdict(kind="bug", due=datetime.date(2030, 1, 2))


@pytest.fixture
def asking(ws):
    ws.question("ok", "yes", "no")
    ws.graph("go", None, {"id": "ok"}, {"id": "end", "value": VERDICT})
    return ws


async def test_open_sync_works_where_a_loop_is_running(asking):
    stdout = sys.stdout
    with Workbench.open_sync(asking.dir) as bench:
        paused = bench.run("go", output_type=Verdict)
        assert (paused.status, paused.output) == ("paused", None)
        assert bench.answer(bench.pending()[0].token, "yes", output_type=Verdict).output == TYPED
        with pytest.raises(NotFound):
            bench.run("nothing")
    assert sys.stdout is stdout and "workbench-engine" not in [each.name for each in threading.enumerate()]
    with pytest.raises(WorkbenchError, match="closed"):
        bench.runs()


def test_many_threads_share_one_sync_workbench(ws):
    with Workbench.open_sync(ws.dir) as bench, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: bench.run("echo", {"value": n}).output, range(8))) == list(range(8))


def test_a_workspace_that_cannot_be_opened_raises_in_the_caller(tmp_path):
    with pytest.raises(WorkbenchError, match="nowhere"), Workbench.open_sync(tmp_path / "nowhere"):
        pass


def test_a_plain_with_is_told_of_open_sync(ws):
    with pytest.raises(TypeError, match="open_sync"), Workbench.open(ws.dir):
        pass


def test_ctrl_c_interrupts_the_run_that_is_waited_for(ws):
    async def stuck():
        os.kill(os.getpid(), signal.SIGINT)
        await asyncio.Event().wait()

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with Workbench.open_sync(ws.dir, tools=[stuck]) as bench:
            with pytest.raises(KeyboardInterrupt):
                bench.run("stuck", {})
            assert bench.wait(bench.runs()[0].run_id).status == "interrupted"
    finally:
        signal.signal(signal.SIGINT, usual)


def test_a_sync_listener_may_use_the_workbench(asking):
    def answer(event):
        if event["type"] == "question_asked":
            bench.answer(bench.pending()[0].token, "yes")

    with Workbench.open_sync(asking.dir) as bench:
        assert bench.result(bench.run("go", on_event=answer).run_id).status == "done"


async def test_an_async_listener_has_every_event_in_order_and_does_not_hold_up_the_run(ws, bench):
    ws.graph("go", None, probe("a"), probe("b"))
    heard = []

    async def listen(event):
        await bench.wait(event["run_id"])
        heard.append(event)

    result = await bench.run("go", on_event=listen)
    assert heard == await bench.events(result.run_id)


async def test_closing_waits_for_a_listener_that_is_behind(ws):
    heard = []

    async def listen(event):
        await asyncio.sleep(0.01)
        heard.append(event["type"])

    async with ws.open() as bench:
        await bench.wait((await bench.run("echo", {"value": 1}, on_event=listen, wait=False)).run_id)
    assert heard[-1] == "run_finished"


async def test_an_async_listener_that_raises_hears_no_more(bench, caplog):
    listen = AsyncMock(side_effect=ValueError("oops"))
    assert (await bench.run("echo", {"value": 1}, on_event=listen)).status == "done"
    assert listen.await_count == 1 and "oops" in caplog.text


async def test_output_type_is_asked_of_an_agent_without_a_schema(ws, bench):
    ws.agent("sorter")
    ws.serve(
        rule("sorter", '{"kind": "praise", "due": "2030-01-02"}', times=1),
        rule("sorter", '{"kind": "bug", "due": "2030-01-02"}'),
    )
    result = await bench.run("sorter", "It crashes", output_type=Verdict)
    assert (result.output, result.to_dict()["output"], len(ws.calls())) == (TYPED, VERDICT, 2)
    assert isinstance((await bench.run("sorter", "It crashes")).output, str)


async def test_an_output_that_does_not_fit_names_the_field_and_the_run(bench):
    with pytest.raises(WorkbenchError, match=r"output\.0\.kind.*'praise'") as raised:
        await bench.run("echo", {"value": [VERDICT | {"kind": "praise"}]}, output_type=list[Verdict])
    assert (await bench.runs())[0].run_id in str(raised.value)


@pytest.mark.parametrize("wanted", [threading.Thread, {"type": "object"}])
async def test_an_output_type_that_cannot_be_used_starts_nothing(bench, wanted):
    with pytest.raises(WorkbenchError, match="output_type"):
        await bench.run("echo", {"value": 1}, output_type=wanted)
    assert await bench.runs() == []


def test_a_stand_in_keeps_the_real_tools_description_checks_and_approval(ws):
    ws.agent("desk", tools=["send"], approval="acts")
    ws.serve(rule("desk", {"tools": [call("send", name="ana")]}, turn=0), rule("desk", "Sent."))
    send = Mock(return_value="queued")
    with Workbench.open_sync(ws.dir, tools={"send": send}) as bench:
        assert "'name' is missing" in bench.run("send", {"seconds": 1}).error.message
        paused = bench.run("desk", "Write to Ana")
        send.assert_not_called()
        assert bench.answer(paused.pending[0].token, "approve").output == "Sent."
    send.assert_called_once_with(name="ana")
    assert ws.marks() == [] and "changes the world" in ws.calls()[0]["tools"][0]["description"]


def test_a_stand_in_needs_neither_the_real_tools_key_nor_its_imports(ws):
    config = {"method": "GET", "url": "http://127.0.0.1/{email}", "headers": {"Authorization": "$UNSET_KEY"}}
    ws.define("lookup", implementation="http", config=config)
    ws.write("tools/crm.py", "import no_such_library\nfrom workbench import tool\n@tool\ndef rate(plan: str): ...")
    ws.graph("go", None, {"id": "lookup", "input": {"email": "a"}}, {"id": "rate", "input": {"plan": "{{input.body}}"}})
    tools = {"lookup": lambda email: {"body": email * 2}, "rate": lambda plan: plan.upper()}
    with Workbench.open_sync(ws.dir, tools=tools) as bench:
        assert bench.run("go").output == "AA"


async def test_a_program_adds_tools_of_its_own(ws):
    @tool(acts=True)
    async def book(day: datetime.date, context: ToolContext, calendar: list) -> str:
        """Book a day."""
        calendar.append((day, context.person))
        return "booked"

    ws.agent("desk", tools=["book"])
    ws.serve(rule("desk", {"tools": [call("book", day="2030-01-02")]}, turn=0), rule("desk", "Done."))
    calendar = []
    async with Workbench.open(ws.dir, person="ana", tools={"book": partial(book, calendar=calendar)}) as bench:
        assert await bench.check() == []
        assert (await bench.plan((await bench.run("desk", "Book it")).run_id)).tools["book"].acts
    [offered] = ws.calls()[0]["tools"]
    assert (offered["description"], list(offered["input_schema"]["properties"])) == ("Book a day.", ["day"])
    assert calendar == [(datetime.date(2030, 1, 2), "ana")]


def test_a_stand_ins_result_is_never_cached_for_the_real_tool(ws):
    ws.graph("go", None, probe("a", cache=True))
    with Workbench.open_sync(ws.dir, tools={"mark": Mock(return_value="fake")}) as bench:
        assert bench.run("go").output == "fake"
    with Workbench.open_sync(ws.dir) as bench:
        assert bench.run("go").output == "a"


@pytest.mark.parametrize(
    ("tools", "words"),
    [({"send": 3}, "not a function"), ([lambda: 1], "no name"), (print, "list of functions"), ({"go": len}, "'go'")],
)
def test_tools_that_cannot_be_used_are_refused(asking, tools, words):
    with pytest.raises(WorkbenchError, match=words), Workbench.open_sync(asking.dir, tools=tools):
        pass


def test_a_mistyped_stand_in_is_warned_of(ws):
    with pytest.warns(UserWarning, match="Did you mean 'send'"), Workbench.open_sync(ws.dir, tools={"sendd": Mock()}):
        pass


def test_a_tool_may_return_tables_of_pandas_with_their_labels_and_gaps(ws):
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame(
        {
            "shop": ["a", "b", "a"],
            "sold": pandas.array([2, None, 3]),
            "on": pandas.to_datetime(["2026-03-31", None, None]),
        }
    )

    @dataclass
    class Box:
        held: object

    def measure():
        return {
            "rows": table[:2],
            "counts": table.shop.value_counts(),
            "sums": table.groupby("shop")[["sold"]].sum(),
            "column": table.sold,
            "by number": pandas.Series([7, 7, 5]).value_counts(),
            "repeated": table.set_index("shop").sold[::2],
            "days": table.on.to_numpy().astype("datetime64[D]"),
            "nested": Box(table.shop.value_counts()),
        }

    with Workbench.open_sync(ws.dir, tools=[measure]) as bench:
        assert bench.run("measure", {}).output == {
            "rows": [{"shop": "a", "sold": 2, "on": "2026-03-31T00:00:00"}, {"shop": "b", "sold": None, "on": None}],
            "counts": {"a": 2, "b": 1},
            "sums": [{"shop": "a", "sold": 5}, {"shop": "b", "sold": 0}],
            "column": [2, None, 3],
            "by number": {"7": 2, "5": 1},
            "repeated": [{"shop": "a", "sold": 2}, {"shop": "a", "sold": 3}],
            "days": ["2026-03-31", None, None],
            "nested": {"held": {"a": 2, "b": 1}},
        }


def test_a_tool_may_return_numbers_and_arrays_like_numpys(ws):
    class Scalar:
        def tolist(self):
            return 7

    @dataclass
    class Fit:
        best: object

    def measure():
        return {Scalar(): Fit(Scalar()), "all": array.array("d", [0.5, float("nan")])}

    with Workbench.open_sync(ws.dir, tools=[measure]) as bench:
        assert bench.run("measure", {}).output == {"7": {"best": 7}, "all": [0.5, None]}
