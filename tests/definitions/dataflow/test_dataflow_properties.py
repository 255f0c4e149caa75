"""Random schemas and edges: what the warnings claim must hold for the validator and for the routing of a run."""

import json
import random
import re

from workbench.definitions.graph.routing import decide
from workbench.definitions.graph.topology import Topology
from workbench.definitions.schemas import violations

KINDS = ["bug", "question", "other"]
NUMBERS = [-1, 0, 0.25, 0.5, 0.505, 1, 2, 3.5]
HOLE = re.compile(r"sort can return (.*?)(?: on visit (\d+))? and no edge takes it")


def random_schema(rng):
    def number(kind):
        keys = rng.choice([("minimum", "maximum"), ("exclusiveMinimum", "exclusiveMaximum"), ("minimum",), ()])
        return {
            "type": rng.choice([kind, kind, [kind, "null"]]),
            **dict(zip(keys, (0, rng.randint(1, 3)), strict=False)),
        }

    properties = {
        "route": {"enum": KINDS},
        "confidence": number("number"),
        "count": number("integer") | rng.choice([{}, {"multipleOf": 2}]),
        "urgent": {"type": "boolean"},
        "note": {"type": "string"},
        "tags": {"type": "array", "items": {"enum": KINDS}, "minItems": rng.randint(0, 1)},
    }
    return {"type": "object", "properties": properties, "required": [key for key in properties if rng.random() < 0.8]}


def random_output(rng):
    output = {
        "route": rng.choice(KINDS),
        "confidence": rng.choice([*NUMBERS, None, 0.502, *(rng.uniform(-1, 4) for _ in range(6))]),
        "count": rng.choice([None, *range(-2, 6)]),
        "urgent": rng.random() < 0.5,
        "note": rng.choice(["", "x", "xy", "z"]),
        "tags": rng.sample(KINDS, rng.randint(0, 3)),
    }
    return {key: value for key, value in output.items() if rng.random() < 0.93}


def random_condition(rng, depth=2):
    if depth and rng.random() < 0.6:
        one, other = random_condition(rng, depth - 1), random_condition(rng, depth - 1)
        return rng.choice([f"({one} && {other})", f"({one} || {other})", f"!({one})"])
    number = rng.choice(["output.confidence", "output.count", "(output.count ?? 1)", "output.tags.length", "visits"])
    sign, kind = rng.choice(["<", "<=", ">", ">=", "==", "!="]), rng.choice(KINDS)
    others = ["output.urgent", "output.count", "output.note", "output.count > output.confidence"]
    others += [f"output.route {sign} '{kind}'", f"output.note {sign} 'x'", f"output.tags.includes('{kind}')"]
    return rng.choice([f"{number} {sign} {rng.choice(NUMBERS)}", rng.choice(others)])


def random_graph(rng):
    guards = [
        {"route": rng.choice(KINDS)} if rng.random() < 0.3 else {"condition": random_condition(rng)}
        for _ in range(rng.randint(1, 4))
    ]
    guards += [{"route": "else"}] * (rng.random() < 0.3)
    edges = [{"from": "sort", "to": rng.choice(["END", "END", "sort"]), **guard} for guard in guards]
    return {"nodes": [{"id": "sort", "min_confidence": rng.choice([None, 0.5, 2])}], "edges": edges}


def fired(topology, output, visits):
    decisions = decide(topology, "sort", {"output": output, "visits": visits}, "route", False)
    return {decision["edge"] for decision in decisions if decision["fired"]}


def test_every_hole_is_real_and_no_dead_edge_fires(folder):
    rng = random.Random(7)
    holes = trials = 0
    for _ in range(150):
        schema = random_schema(rng)
        folder.write("sort.json", {"output_schema": schema})
        folder.write("g.json", {"graph": random_graph(rng)})
        catalog = folder.load()
        catalog.require("g")
        topology, dead = Topology(catalog.agents["g"].graph), set()
        for problem in catalog.problems():
            if hole := HOLE.match(problem.message):
                output = json.loads(hole[1])
                assert not violations(schema, output) and not fired(topology, output, int(hole[2] or 1))
                holes += 1
            else:
                dead.add(int(problem.field.split(".")[2]))
        for output in (random_output(rng) for _ in range(150 if dead else 0)):
            if not violations(schema, output):
                assert not dead & fired(topology, output, rng.randint(1, 10) if topology.loops["sort"] else 1)
                trials += 1
    assert holes > 40 and trials > 500
