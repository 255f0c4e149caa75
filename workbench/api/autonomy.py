"""Sets the stored evidence of `min_confidence: auto` nodes beside today's definitions."""

from collections.abc import Iterator, Mapping

from workbench.definitions.catalog import Catalog
from workbench.definitions.models import AUTO, Node
from workbench.definitions.problems import Problem
from workbench.display.formatting import count
from workbench.errors import WorkbenchError
from workbench.records.autonomy import Autonomy, Evidence, Subject
from workbench.store.protocol import EvidenceStore


def auto_nodes(catalog: Catalog) -> Iterator[tuple[str, Node]]:
    """Yield each node that earns its threshold, with the name of its graph."""
    for agent in catalog.agents.values():
        for node in agent.graph.nodes if agent.graph else ():
            if node.min_confidence == AUTO:
                yield agent.name, node


async def standings(catalog: Catalog, store: EvidenceStore, graph: str) -> dict[str, Autonomy]:
    """Return where each such node of a graph stands, by its id."""
    return {
        subject.node: Autonomy.of(await store.of(subject), await store.held_back(subject))
        for subject in _subjects(catalog)
        if subject.graph == graph
    }


def fresh_starts(catalog: Catalog, latest: Mapping[Subject, Evidence], name: str | None = None) -> list[Problem]:
    """Warn of each node, or each that `name` reaches, whose latest evidence a change has made useless."""
    today = {(subject.graph, subject.node): subject for subject in _subjects(catalog)}
    problems = []
    for then, evidence in latest.items():
        now = today.get((then.graph, then.node))
        if now in (None, then) or not evidence.trial.labels or (name and then.graph not in catalog.reach(name)):
            continue
        message = (
            f"The prompt, model, schema or max_error of {then.node!r} has changed, so the "
            f"{count(evidence.trial.labels, 'label')} so far no longer count. It starts afresh, and asks a person "
            "about every message until it has earned a threshold again. Undo the change to keep the evidence."
        )
        problems.append(Problem("warning", str(catalog.files[then.graph]), None, f"graph.nodes.{then.node}", message))
    return problems


def _subjects(catalog: Catalog) -> Iterator[Subject]:
    from workbench.engine.graph.autonomy import subject_of  # with most of the engine
    from workbench.engine.planning import make_plan

    for graph, node in auto_nodes(catalog):
        try:
            plan = make_plan(catalog, graph)
        except WorkbenchError:
            continue  # `check` says what is wrong with it.
        yield subject_of(plan, catalog, graph, node)
