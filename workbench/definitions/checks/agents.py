"""The rules that agents must keep, each alone and all together."""

from collections.abc import Iterator

from workbench.definitions.checks.expressions import Vocabulary
from workbench.definitions.checks.graphs import GraphCheck
from workbench.definitions.checks.names import Names, listing
from workbench.definitions.dataflow import GraphShapes, find_errors
from workbench.definitions.graph.topology import Topology, components
from workbench.definitions.models import END, START, Agent, Cache, Evaluator, Memory, Tool
from workbench.definitions.parsing.document import Document, Where
from workbench.definitions.parsing.loading import Source
from workbench.definitions.schemas import schema_faults
from workbench.values import MAX_DEPTH


def check_agents(sources: list[Source[Agent]], names: Names) -> dict[str, GraphShapes]:
    """Also gives the shapes within each graph that is wired well enough to have any."""
    graphs: dict[str, tuple[Document, GraphCheck]] = {}
    for source in sources:
        _check_agent(source, names)
        if source.content.graph:
            check = GraphCheck(source, source.content.graph, names)
            check.run()
            graphs.setdefault(source.name, (source.document, check))
    _check_recursion(graphs)
    _check_nesting(graphs, names)

    callees: dict[str, Agent | Tool] = {name: tool for name, tool in names.tools.items() if name not in names.agents}
    callees |= {source.name: source.content for source in reversed(sources) if _has_sound_schemas(source.document)}
    shapes = {}
    for name, (document, check) in graphs.items():
        if check.topology and isinstance(agent := callees.get(name), Agent) and agent.graph:
            shapes[name] = GraphShapes(agent, check.topology, callees)
            for where, message in find_errors(shapes[name]):
                document.report(where, message)
    return shapes


def _has_sound_schemas(document: Document) -> bool:
    fields = [problem.field or "" for problem in document.problems]
    return document.intact and not any(field.startswith(("input_schema", "output_schema")) for field in fields)


def _check_agent(source: Source[Agent], names: Names) -> None:
    agent, document = source.content, source.document
    names.check_tier(document, ("model_tier",), agent.model_tier)
    names.check_roles(document, agent.roles)
    for index, skill in enumerate(agent.skills):
        names.check_skill(document, ("skills", index), skill)
    for key in ("input_schema", "output_schema"):
        if schema := getattr(agent, key):
            for where, message in schema_faults(schema):
                document.report((key, *where), message)

    vocabulary = Vocabulary(document, ("input", "run"))
    if isinstance(agent.memory, Memory):
        vocabulary.check_template(("memory", "scope"), agent.memory.scope)
    if isinstance(agent.cache, Cache):
        vocabulary.check_template(("cache", "key"), agent.cache.key)
    if agent.memory:
        names.uses[source.name].update(recall=None, remember=None)

    if agent.graph:
        for key in ("tools", "delegates", "evaluators"):
            if getattr(agent, key):
                message = f"A graph calls no model itself, so it takes no {key!r}. Move them to a node's agent."
                document.report((key,), message)
        return
    _check_offers(source, names)
    for index, evaluator in enumerate(agent.evaluators):
        _check_evaluator(source, evaluator, ("evaluators", index), names)


def _check_offers(source: Source[Agent], names: Names) -> None:
    agent = source.content
    offers: list[tuple[Where, str]] = [(("tools", index), name) for index, name in enumerate(agent.tools)]
    for index, entry in enumerate(agent.delegates):
        offers.append(
            (("delegates", index), entry) if isinstance(entry, str) else (("delegates", index, "to"), entry.to)
        )
    seen = set()
    for where, name in offers:
        if (where[0], name) in seen:
            source.document.report(where, f"{name!r} is listed twice. Keep one.")
        else:
            names.offer(source, where, name, "tool" if where[0] == "tools" else "agent")
        seen.add((where[0], name))


def _check_evaluator(source: Source[Agent], evaluator: Evaluator, where: Where, names: Names) -> None:
    document = source.document
    unclear = document.rejected((*where, "check")) or document.rejected((*where, "judge"))
    if (evaluator.check is None) == (evaluator.judge is None) and not unclear:
        document.report(where, "An evaluator has exactly one of 'check' (a tool) and 'judge' (a rubric).")
    names.check_tier(document, (*where, "model_tier"), evaluator.model_tier)
    if evaluator.check is not None and names.use(source, (*where, "check"), evaluator.check, "tool"):
        schema = names.tools[evaluator.check].parameters if evaluator.check in names.tools else {}
        first = next(iter(schema.get("properties", ())), None)
        if others := [key for key in schema.get("required", ()) if key != first]:
            message = f"A check gets only the answer, but {evaluator.check} also needs: {listing(others)}."
            document.report((*where, "check"), message)


def _certain_calls(topology: Topology) -> Iterator[tuple[str, str]]:
    """Each node that every run comes to, with what it calls. A fan-out may be empty, so it is not certain."""
    seen, stack = {END}, [START]
    while stack:
        for index in topology.outgoing[stack.pop()]:
            edge = topology.edges[index]
            if edge.plain and edge.to not in seen:
                seen.add(edge.to)
                stack.append(edge.to)
                node = topology.nodes[edge.to]
                if node.target is not None and node.over is None:
                    yield node.id, node.target


def _check_recursion(graphs: dict[str, tuple[Document, GraphCheck]]) -> None:
    calls: dict[str, dict[str, str]] = {name: {} for name in graphs}
    for name, (document, check) in graphs.items():
        if check.topology and document.intact:
            calls[name] = {target: node for node, target in _certain_calls(check.topology) if target in graphs}
    for group in components(calls):
        name = min(group)
        if node := next((node for target, node in calls[name].items() if target in group), None):
            document, check = graphs[name]
            through = f", through {listing(set(group) - {name})}" if len(group) > 1 else ""
            message = f"The graph {name!r} includes itself without end{through}. Put a condition before this node."
            document.report(check.places[node], message)


def _check_nesting(graphs: dict[str, tuple[Document, GraphCheck]], names: Names) -> None:
    inner = {name: [used for used in names.uses[name] if used in graphs] for name in graphs}
    depths: dict[str, int] = {}
    # Components come innermost first. How deep a recursion goes is known only when it runs.
    for group in components(inner):
        depth = 1 + max((depths.get(used, 0) for name in group for used in inner[name]), default=0)
        depths |= dict.fromkeys(group, depth)
        if depth == MAX_DEPTH + 1:
            message = f"Graphs are nested more than {MAX_DEPTH} levels deep from here. Flatten them."
            graphs[group[0]][0].report(("graph",), message)
