"""One measurement of one executor on one no-op workload, printed as a JSON line.

    python tests/benchmarks/peers.py PEER WORKLOAD N

`seconds` covers the run alone, without imports, building the graph or opening the database. Every run has a fresh
SQLite file, and its result is checked. The peers come with the `bench` extra, and none uses the network.

workbench        through `Workbench`, with synchronous=FULL and the hash chain
langgraph        AsyncSqliteSaver, durability="sync"
langgraph-delta  the same, with its DeltaChannel for the transcript
burr             AsyncSQLitePersister, switched to WAL as the others are
log              asyncio and aiosqlite, WAL, synchronous=FULL, group commit, one commit a step
"""

import asyncio
import json
import operator
import os
import resource
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypedDict

WORKLOADS = ("chain", "fanout", "loop-transcript", "many-runs", "uneven")
SHORT_CHAIN = 5
TEXT = "hello"
AT_ONCE = 1000  # items of a fan-out, for every contender
# Two branches that take a second each. An executor that moves in lockstep needs 1.6.
BRANCHES = {"a": (0.8, 0.2), "b": (0.2, 0.8)}
SYNCHRONOUS = ("OFF", "NORMAL", "FULL", "EXTRA")
PRAGMAS = "SELECT * FROM pragma_journal_mode, pragma_synchronous"


class Bench:
    """One measurement: what to run, and the figures gathered so far."""

    def __init__(self, workload: str, n: int, db: Path) -> None:
        self.workload, self.n, self.db = workload, n, db
        self.chain_length = SHORT_CHAIN if workload == "many-runs" else n
        self.report: dict[str, object] = {}

    @contextmanager
    def timed(self, key: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.report[key] = round(time.perf_counter() - start, 5)

    def note_pragmas(self, row: Any) -> None:
        """Record PRAGMAS as read on the peer's own connection."""
        self.report.update(journal_mode=row[0], synchronous=SYNCHRONOUS[row[1]])

    async def measure(self, run: Callable[[str], Awaitable[object]]) -> None:
        """Time ``run(run_id)``, which returns the text (chains) or a count (the others)."""
        runs = self.n if self.workload == "many-runs" else 1
        cpu = time.process_time()
        with self.timed("seconds"):
            results = await asyncio.gather(*(run(f"run-{i}") for i in range(runs)))
        self.report["cpu_seconds"] = round(time.process_time() - cpu, 5)
        expected = self.n if self.workload in ("fanout", "loop-transcript") else TEXT
        if results != [expected] * runs:
            raise RuntimeError(f"expected {expected!r}, got {results[:3]!r}")


def message() -> dict[str, str]:
    """A chat message with 2,048 bytes of fresh content."""
    return {"role": "assistant", "content": os.urandom(1024).hex()}


async def limited(places: asyncio.Semaphore, work: Callable[..., Awaitable[Any]], *arguments: Any) -> Any:
    async with places:
        return await work(*arguments)


async def bare_log(b: Bench) -> None:
    with b.timed("import_seconds"):
        import aiosqlite

    rows: list[tuple[str, str, str, float, str]] = []
    flush: asyncio.Task[None] | None = None  # the commit that will take the pending rows
    writing = asyncio.Lock()
    commits = 0

    async def write_batch() -> None:
        nonlocal rows, flush, commits
        async with writing:  # rows pile up while the previous commit is in flight
            batch, rows, flush = rows, [], None
            await db.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", batch)
            await db.commit()
            commits += 1

    async def durable() -> None:
        nonlocal flush
        flush = flush or asyncio.create_task(write_batch())
        await flush

    async def step(run_id: str, node: str, output: Any) -> Any:
        rows.append((run_id, node, "started", time.time(), "{}"))
        rows.append((run_id, node, "finished", time.time(), json.dumps({"output": output})))
        await durable()
        return output

    async def run(run_id: str) -> object:
        if b.workload == "fanout":
            items = await step(run_id, "split", list(range(b.n)))
            places = asyncio.Semaphore(AT_ONCE)
            done = await asyncio.gather(*(limited(places, step, run_id, f"work/{i}", i) for i in items))
            return await step(run_id, "join", len(done))
        if b.workload == "loop-transcript":
            return len([await step(run_id, f"turn/{i}", message()) for i in range(b.n)])
        text = TEXT
        for i in range(b.chain_length):
            text = await step(run_id, f"n{i}", text)
        return text

    async with aiosqlite.connect(b.db) as db:
        with b.timed("open_seconds"):
            await db.executescript("""
                PRAGMA journal_mode=WAL;
                PRAGMA synchronous=FULL;
                CREATE TABLE events (seq INTEGER PRIMARY KEY, run_id TEXT, node TEXT,
                                     kind TEXT, at REAL, payload TEXT);
                CREATE INDEX events_by_run ON events (run_id, seq);
            """)
        await b.measure(run)
        b.note_pragmas(*await db.execute_fetchall(PRAGMAS))
        [(events,)] = await db.execute_fetchall("SELECT count(*) FROM events")
        b.report.update(commits=commits, events=events)


async def langgraph(b: Bench, delta: bool = False) -> None:
    os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")
    with b.timed("import_seconds"):
        from langchain_core.messages import AIMessage
        from langgraph.channels.delta import DeltaChannel
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
        from langgraph.graph import END, START, StateGraph
        from langgraph.graph.message import _messages_delta_reducer, add_messages
        from langgraph.types import Send

    fold: Any = _messages_delta_reducer
    reducer: Any = DeltaChannel(fold, list) if delta else add_messages

    class Chain(TypedDict):
        result: str

    class Fanout(TypedDict):
        items: list[int]
        done: Annotated[list[int], operator.add]
        result: int

    class Item(TypedDict):
        item: int

    class Conversation(TypedDict):
        messages: Annotated[list[Any], reducer]

    async def forward(state: Chain) -> dict[str, Any]:
        return {"result": state["result"]}

    async def nap(seconds: float, state: Chain) -> dict[str, Any]:
        return await asyncio.sleep(seconds, {})

    async def split(state: Fanout) -> dict[str, Any]:
        return {"items": list(range(b.n))}

    async def scatter(state: Fanout) -> list[Send]:
        return [Send("work", {"item": i}) for i in state["items"]]

    async def work(state: Item) -> dict[str, Any]:
        return {"done": [state["item"]]}

    async def join(state: Fanout) -> dict[str, Any]:
        return {"result": len(state["done"])}

    async def turn(state: Conversation) -> dict[str, Any]:
        return {"messages": [AIMessage(message()["content"], id=os.urandom(16).hex())]}

    async def again(state: Conversation) -> str:
        return "turn" if len(state["messages"]) < b.n else END

    def build() -> tuple[Any, dict[str, Any]]:
        graph: Any
        if b.workload == "uneven":
            graph = StateGraph(Chain).add_node("join", forward)
            for name, (first, second) in BRANCHES.items():
                graph.add_sequence([(f"{name}1", partial(nap, first)), (f"{name}2", partial(nap, second))])
                graph.add_edge(START, f"{name}1")
            return graph.add_edge([f"{name}2" for name in BRANCHES], "join"), {"result": TEXT}
        if b.workload == "fanout":
            graph = StateGraph(Fanout).add_node(split).add_node(work).add_node(join)
            graph.add_edge(START, "split").add_conditional_edges("split", scatter, ["work"])
            return graph.add_edge("work", "join"), {"done": []}
        if b.workload == "loop-transcript":
            graph = StateGraph(Conversation).add_node(turn).add_edge(START, "turn")
            return graph.add_conditional_edges("turn", again), {"messages": []}
        graph = StateGraph(Chain).add_sequence([(f"n{i}", forward) for i in range(b.chain_length)])
        return graph.add_edge(START, "n0"), {"result": TEXT}

    async def run(run_id: str) -> object:
        config = {"configurable": {"thread_id": run_id}, "recursion_limit": b.n + 100, "max_concurrency": AT_ONCE}
        state = await app.ainvoke(inputs, config, durability="sync")
        return len(state["messages"]) if "messages" in state else state["result"]

    async with AsyncSqliteSaver.from_conn_string(str(b.db)) as saver:
        with b.timed("open_seconds"):
            await saver.setup()
        with b.timed("build_seconds"):
            graph, inputs = build()
            app = graph.compile(checkpointer=saver)
        await b.measure(run)
        b.note_pragmas(*await saver.conn.execute_fetchall(PRAGMAS))


async def burr(b: Bench) -> None:
    # Burr imports these if they are installed, which here they are only for the tests and for LangGraph.
    sys.modules.update(pandas=None, langchain_core=None)
    with b.timed("import_seconds"):  # Burr 0.43 has no telemetry; no tracker is attached
        from burr.core import ApplicationBuilder, State, action, default, expr
        from burr.core.graph import GraphBuilder
        from burr.core.parallelism import MapStates
        from burr.integrations.persisters.b_aiosqlite import AsyncSQLitePersister

    @action(reads=["result"], writes=["result"])
    async def forward(state: State[Any]) -> State[Any]:
        return state.update(result=state["result"])

    @action(reads=[], writes=["items"])
    async def split(state: State[Any]) -> State[Any]:
        return state.update(items=list(range(b.n)))

    @action(reads=["messages"], writes=["messages", "result"])
    async def turn(state: State[Any]) -> State[Any]:
        return state.append(messages=message()).update(result=len(state["messages"]) + 1)

    class Work(MapStates):
        """One persisted sub-application an item, given only that item; ``reduce`` joins."""

        reads = ("items",)
        writes = ("result",)

        def is_async(self) -> bool:
            return True

        def action(self, state: State[Any], inputs: Any) -> Any:
            return forward

        async def states(self, state: State[Any], context: Any, inputs: Any) -> Any:
            for item in state["items"]:
                yield State({"result": item})

        async def tasks(self, state: State[Any], context: Any, inputs: Any) -> Any:
            places = asyncio.Semaphore(AT_ONCE)  # Burr has no limit of its own
            async for task in super().tasks(state, context, inputs):
                task.arun = partial(limited, places, task.arun)
                yield task

        async def reduce(self, state: State[Any], states: Any) -> Any:
            async with aclosing(states):
                return state.update(result=len([s["result"] async for s in states]))

    def build() -> tuple[Any, str, str]:
        graph = GraphBuilder()
        if b.workload == "fanout":
            graph = graph.with_actions(split=split, work=Work())
            return graph.with_transitions(("split", "work")).build(), "split", "work"
        if b.workload == "loop-transcript":
            graph = graph.with_actions(turn=turn, end=forward).with_transitions(
                ("turn", "turn", expr(f"result < {b.n}")), ("turn", "end", default)
            )
            return graph.build(), "turn", "end"
        names = [f"n{i}" for i in range(b.chain_length)]
        graph = graph.with_actions(**dict.fromkeys(names, forward))
        return graph.with_transitions(*pairwise(names)).build(), names[0], names[-1]

    async def run(run_id: str) -> object:
        app: Any = await (  # a Burr application is one run, so making it is part of the run
            ApplicationBuilder()
            .with_graph(graph)
            .with_state(result=TEXT, messages=[])
            .with_entrypoint(first)
            .with_identifiers(app_id=run_id, partition_key="bench")
            .with_state_persister(persister)
            .abuild()
        )
        _, _, state = await app.arun(halt_after=[last])
        return state["result"]

    async with AsyncSQLitePersister.from_values(db_path=str(b.db)) as persister:
        with b.timed("open_seconds"):
            await persister.connection.execute_fetchall("PRAGMA journal_mode=WAL")
            await persister.initialize()
        with b.timed("build_seconds"):
            graph, first, last = build()
        await b.measure(run)
        b.note_pragmas(*await persister.connection.execute_fetchall(PRAGMAS))
        [(rows,)] = await persister.connection.execute_fetchall("SELECT count(*) FROM burr_state")
        b.report["rows"] = rows


TOOLS = """
import asyncio, os
from workbench import tool

@tool
async def forward(value: object) -> object:
    return value

@tool
async def split(n: int) -> list:
    return list(range(n))

@tool
async def join(done: list) -> int:
    return len(done)

@tool
async def nap(seconds: float) -> None:
    await asyncio.sleep(seconds)

@tool
async def message() -> str:
    return os.urandom(1024).hex()
"""


def write_workspace(folder: Path, workload: str, n: int) -> None:
    """Defines the agent `job`. For a transcript it is a real agent, whose scripted model calls a tool on each turn."""
    (folder / "tools").mkdir(parents=True)
    (folder / "tools/steps.py").write_text(TOOLS)
    if workload == "loop-transcript":
        (folder / "scripts").mkdir()
        turns = [*[{"calls": [{"tool": "message"}]}] * n, {"text": str(n)}]
        (folder / "scripts/job.json").write_text(json.dumps({"job": [{"turns": turns}]}))
        job = {"tools": ["message"], "max_steps": n + 1, "output_schema": {"type": "integer"}}
    elif workload == "fanout":
        each = {"id": "forward", "over": "input", "concurrency": AT_ONCE}
        job = {"graph": {"nodes": [{"id": "split"}, each, {"id": "join"}]}}
    elif workload == "uneven":
        naps = {f"{name}{place}": seconds for name, both in BRANCHES.items() for place, seconds in enumerate(both, 1)}
        nodes = [{"id": id, "ref": "nap", "input": {"seconds": seconds}} for id, seconds in naps.items()]
        flow = "a1 -> a2 -> last\nb1 -> b2 -> last"
        job = {"graph": {"nodes": [*nodes, {"id": "last", "ref": "forward", "input": TEXT}], "flow": flow}}
    else:
        length = SHORT_CHAIN if workload == "many-runs" else n
        job = {"graph": {"nodes": [{"id": f"n{i}", "ref": "forward"} for i in range(length)]}}
    (folder / "job.json").write_text(json.dumps(job))


async def workbench(b: Bench) -> None:
    with b.timed("import_seconds"):
        from workbench import Workbench
        from workbench.engine import driver  # noqa: F401 (or the first run would import it)

    folder = b.db.parent / "agents"
    write_workspace(folder, b.workload, b.n)
    script = folder / "scripts/job.json" if b.workload == "loop-transcript" else None

    async def run(_run_id: str) -> object:
        return (await bench.run("job", b.n if b.workload == "fanout" else TEXT, script=script)).output

    async with Workbench.open(folder, home=b.db.parent) as bench:
        with b.timed("open_seconds"):
            await bench.runs()
        with b.timed("build_seconds"):
            await bench.check("job")
        await b.measure(run)


PEERS: dict[str, Callable[[Bench], Any]] = {
    "workbench": workbench,
    "langgraph": langgraph,
    "langgraph-delta": partial(langgraph, delta=True),
    "burr": burr,
    "log": bare_log,
}


def main(argv: Sequence[str]) -> None:
    match argv:
        case [peer, workload, n] if peer in PEERS and workload in WORKLOADS and n.isdecimal() and int(n) > 0:
            pass
        case _:
            sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="peer-bench-") as folder:
        bench = Bench(workload, int(n), Path(folder, "runs.db"))
        asyncio.run(PEERS[peer](bench))
        db_bytes = sum(file.stat().st_size for file in Path(folder).glob("runs.db*"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # KiB on Linux, bytes on macOS
    peak_mb = round(peak / (2**20 if sys.platform == "darwin" else 2**10), 1)
    head = {"peer": peer, "workload": workload, "n": int(n)}
    print(json.dumps(head | bench.report | {"db_bytes": db_bytes, "peak_rss_mb": peak_mb}))


if __name__ == "__main__":
    main(sys.argv[1:])
