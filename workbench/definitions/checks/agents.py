"""The rules that agents must keep, each alone and all together."""

from collections.abc import Iterator
from typing import Literal

from workbench.definitions.builtins import RECALL, REMEMBER
from workbench.definitions.checks.expressions import ExpressionCheck
from workbench.definitions.checks.graphs import GraphCheck
from workbench.definitions.checks.names import SymbolTable, listing
from workbench.definitions.dataflow import GraphShapes, find_errors
from workbench.definitions.graph.topology import Topology, components
from workbench.definitions.models import END, START, Agent, Cache, Evaluator, Memory, Tool
from workbench.definitions.parsing.document import Document, Where
from workbench.definitions.parsing.loading import Source
from workbench.definitions.schemas import schema_faults
from workbench.values import MAX_DEPTH


def check_agents(sources: list[Source[Agent]], names: SymbolTable) -> dict[str, GraphShapes]:
    """Check every agent, and return the shapes of the values in each graph that is sound enough to have any."""
    graphs: dict[str, GraphCheck] = {}
    for source in sources:
        _check_agent(source, names)
        if source.content.graph:
            check = GraphCheck(source, source.content.graph, names)
            check.run()
            graphs.setdefault(source.name, check)
    _check_recursion(graphs)
    _check_nesting(graphs, names)

    callees: dict[str, Agent | Tool] = {name: tool for name, tool in names.tools.items() if name not in names.agents}
    callees |= {source.name: source.content for source in reversed(sources) if _has_sound_schemas(source.document)}
    shapes = {}
    for name, check in graphs.items():
        agent = callees.get(name)
        if check.topology and isinstance(agent, Agent) and agent.graph:
            shapes[name] = GraphShapes(agent, check.topology, callees)
            for where, message in find_errors(shapes[name]):
                check.document.report(where, message)
    return shapes


def _has_sound_schemas(document: Document) -> bool:
    fields = [problem.field or "" for problem in document.problems]
    return document.intact and not any(field.startswith(("input_schema", "output_schema")) for field in fields)


def _check_agent(source: Source[Agent], names: SymbolTable) -> None:
    agent = source.content
    document = source.document
    names.check_tier(document, ("model_tier",), agent.model_tier)
    names.check_roles(document, agent.roles)
    if agent.shared_with is not None:
        names.check_role(document, ("shared_with",), agent.shared_with)
    for index, skill in enumerate(agent.skills):
        names.check_skill(document, ("skills", index), skill)
    for key in ("input_schema", "output_schema"):
        if schema := getattr(agent, key):
            for where, message in schema_faults(schema):
                document.report((key, *where), message)

    expressions = ExpressionCheck(document, ("input", "run"))
    if isinstance(agent.memory, Memory):
        expressions.check_template(("memory", "scope"), agent.memory.scope)
    if isinstance(agent.cache, Cache):
        expressions.check_template(("cache", "key"), agent.cache.key)
    if agent.memory:
        names.record_use(source.name, RECALL.name)
        names.record_use(source.name, REMEMBER.name)

    if agent.graph:
        for key in ("tools", "delegates", "evaluators"):
            if getattr(agent, key):
                message = f"A graph calls no model itself, so it takes no {key!r}. Move them to a node's agent."
                document.report((key,), message)
        return
    _check_offers(source, names, "tool", {("tools", index): name for index, name in enumerate(agent.tools)})
    _check_offers(source, names, "agent", _delegate_names(agent))
    for index, evaluator in enumerate(agent.evaluators):
        _check_evaluator(source, evaluator, ("evaluators", index), names)


def _check_offers(
    source: Source[Agent], names: SymbolTable, kind: Literal["agent", "tool"], offers: dict[Where, str]
) -> None:
    """Check one list of names that the agent's model may call."""
    seen = set()
    for where, name in offers.items():
        if name in seen:
            source.document.report(where, f"{name!r} is listed twice. Keep one.")
        else:
            names.offer(source, where, name, kind)
        seen.add(name)


def _delegate_names(agent: Agent) -> dict[Where, str]:
    names: dict[Where, str] = {}
    for index, entry in enumerate(agent.delegates):
        if isinstance(entry, str):
            names["delegates", index] = entry
        else:
            names["delegates", index, "to"] = entry.to
    return names


def _check_evaluator(source: Source[Agent], evaluator: Evaluator, where: Where, names: SymbolTable) -> None:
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
    """Yield each node that every run comes to, with what it calls. A fan-out may be empty, so it is left out."""
    seen = {END}
    stack = [START]
    while stack:
        for edge in topology.edges_from(stack.pop()):
            if edge.plain and edge.to not in seen:
                seen.add(edge.to)
                stack.append(edge.to)
                node = topology.nodes[edge.to]
                if node.target is not None and node.over is None:
                    yield node.id, node.target


def _check_recursion(graphs: dict[str, GraphCheck]) -> None:
    """Report graphs that call themselves on every run, directly or through others."""
    calls: dict[str, dict[str, str]] = {name: {} for name in graphs}  # Caller, then callee, gives the calling node.
    for name, check in graphs.items():
        if check.topology and check.document.intact:
            calls[name] = {target: node for node, target in _certain_calls(check.topology) if target in graphs}
    for group in components(calls):
        name = min(group)
        if node := next((node for target, node in calls[name].items() if target in group), None):
            through = f", through {listing(set(group) - {name})}" if len(group) > 1 else ""
            message = f"The graph {name!r} includes itself without end{through}. Put a condition before this node."
            graphs[name].document.report(graphs[name].places[node], message)


def _check_nesting(graphs: dict[str, GraphCheck], names: SymbolTable) -> None:
    inner = {name: [used for used in names.uses[name] if used in graphs] for name in graphs}
    depths: dict[str, int] = {}
    # Components come innermost first. How deep a recursion goes is known only when it runs.
    for group in components(inner):
        depth = 1 + max((depths.get(used, 0) for name in group for used in inner[name]), default=0)
        depths |= dict.fromkeys(group, depth)
        if depth == MAX_DEPTH + 1:
            message = f"Graphs are nested more than {MAX_DEPTH} levels deep from here. Flatten them."
            graphs[group[0]].document.report(("graph",), message)
