"""Properties of the scheduler over random graphs, cycles included."""

import asyncio
import random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import END, START, Graph
from workbench.engine.graph.schedule import Schedule, Skip, Start
from workbench.values import digest


@st.composite
def topologies(draw, cycles=True):
    names = [f"n{n}" for n in range(draw(st.integers(1, 8)))]
    pairs = [(draw(st.sampled_from([START, *names[:place]])), name) for place, name in enumerate(names)]
    more = draw(st.lists(st.tuples(st.sampled_from(names), st.sampled_from([*names, END])), max_size=12))
    pairs += [(a, b) for a, b in more if cycles or b == END or a < b]
    edges = [{"from": a, "to": b, "condition": "true"} for a, b in draw(st.permutations(pairs))]
    return Topology(Graph.model_validate({"nodes": [{"id": name} for name in names], "edges": edges}))


def fires(seed, edge, visit):
    return visit <= 3 and random.Random(f"{seed} {edge} {visit}").random() < 0.65


def play(topology, seed, order):
    """Finish the running nodes in a random order. A node's output depends on all that it is allowed to read."""
    schedule, pick = Schedule(topology), random.Random(order)
    running, visits, skipped = [], {}, []
    actions = schedule.begin(dict.fromkeys(topology.outgoing[START], "input"))
    while True:
        running += [action for action in actions if isinstance(action, Start)]
        skipped += [action.node for action in actions if isinstance(action, Skip)]
        assert len({start.node for start in running}) == len(running), "a node runs twice at once"
        if not running:
            return visits, sorted(skipped), schedule.outputs()
        node, visit, arrivals = running.pop(pick.randrange(len(running)))
        seen = [schedule.seen_from(node, other) for other in topology.nodes if topology.may_read(node, other)]
        output = digest([node, visit, list(arrivals.items()), seen])
        visits[node, visit] = list(arrivals), output
        fired = {edge: output for edge in topology.outgoing[node] if fires(seed, edge, visit)}
        actions = schedule.finish(node, list(arrivals.values()), output, fired, True)


@settings(max_examples=600)
@given(topologies(), st.integers(0, 1000))
def test_timing_changes_nothing_and_every_node_is_accounted_for(topology, seed):
    first, *others = (play(topology, seed, order) for order in range(4))
    assert all(other == first for other in others)
    visits, skipped, _ = first
    assert sorted([*{node for node, _ in visits}, *skipped]) == sorted(topology.nodes)


@settings(max_examples=200)
@given(topologies(cycles=False), st.integers(0, 1000))
def test_without_cycles_a_node_runs_once_on_exactly_the_edges_that_fired(topology, seed):
    expected = {}
    for node in topology.nodes:  # they are named in an order that respects the edges
        sources = {edge: topology.edges[edge].source for edge in topology.incoming[node]}
        if fired := [
            e for e, source in sources.items() if source == START or ((source, 1) in expected and fires(seed, e, 1))
        ]:
            expected[node, 1] = fired
    assert {visit: edges for visit, (edges, _) in play(topology, seed, 0)[0].items()} == expected


@settings(max_examples=200)
@given(topologies(), st.integers(0, 1000))
def test_a_node_outside_every_loop_runs_at_most_once(topology, seed):
    assume(topology.back_edges)
    assert all(topology.loops[node] for node, visit in play(topology, seed, 0)[0] if visit > 1)


JITTER = """
import asyncio, hashlib, random
from workbench import tool

@tool
async def jitter(seen: object) -> str:
    await asyncio.sleep(random.random() * 0.004)
    return hashlib.sha256(repr(seen).encode()).hexdigest()[:6]
"""


def random_graph(seed):
    pick = random.Random(seed)
    names = [f"n{n}" for n in range(pick.randint(3, 7))]
    edges = [{"from": pick.choice([START, *names[:place]]), "to": name} for place, name in enumerate(names)]
    for _ in range(pick.randint(2, 6)):
        condition = f"visits < 3 && output < '{pick.choice('8cg')}'"
        edges.append({"from": pick.choice(names), "to": pick.choice(names), "condition": condition})
    edges.append({"from": names[-1], "to": END})
    topology = Topology(Graph.model_validate({"nodes": [{"id": name} for name in names], "edges": edges}))
    nodes = []
    for name in names:
        seen = [f"{{{{nodes.{other}.output}}}}" for other in names if topology.may_read(name, other)]
        nodes.append({"id": name, "ref": "jitter", "input": {"seen": [name, "{{input}}", *seen]}})
    return {"nodes": nodes, "edges": edges, "max_visits": 100}


@pytest.mark.parametrize("seed", range(25))
async def test_a_run_gives_the_same_wherever_it_is_stopped_and_resumed(ws, bench, seed):
    ws.write("tools/jitter.py", JITTER)
    ws.define("job", graph=random_graph(seed))

    async def record(result):
        assert result.status == "done", result.error
        return {step["path"]: (step["status"], step["output"]) for step in await bench.steps(result.run_id)}

    expected = await record(await bench.run("job", "go"))
    pick = random.Random(seed)

    def sometimes_stop(event):
        if event["type"] == "step_finished" and pick.random() < 0.4:
            asyncio.get_running_loop().call_soon(bench.interrupt)

    result = await bench.run("job", "go", on_event=sometimes_stop)
    while result.status == "interrupted":
        result = await bench.resume(result.run_id, on_event=sometimes_stop)
    assert await record(result) == expected
