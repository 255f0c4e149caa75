"""The forms of a node and of an edge, beside the graph as they would leave it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from workbench.definitions.models import ELSE, END, ERROR, START
from workbench.editing import Draft, add_node, change_edge, change_node, connect, exams_naming
from workbench.tui.composer import opening
from workbench.tui.composer.context import ComposerContext, name_of, scratch
from workbench.tui.composer.draft_form import Attempt, DraftForm, Refused, blaming
from workbench.tui.composer.draft_graph import DraftGraph
from workbench.tui.composer.entry import Choice, Spec
from workbench.tui.composer.menu import Step, take
from workbench.tui.composer.notation import EXPRESSION, SCALAR, TEXT, VALUE
from workbench.tui.composer.outline import Place
from workbench.tui.composer.specs import callees, spec
from workbench.tui.widgets.drawing import Drawing
from workbench.values import Json, JsonObject

_MERGES = {
    "concat": "as text, one after another",
    "list": "as a list",
    "object": "keyed by the node that each comes from",
    "majority": "the value with the commonest label",
}


class _PartForm(DraftForm):
    SUBMITS = "done"

    def __init__(
        self,
        shop: ComposerContext,
        draft: Draft,
        specs: Sequence[Spec],
        data: JsonObject,
        done: Callable[[Place], object],
    ) -> None:
        self.draft, self.data, self.wiring = draft, data, DraftGraph(shop, draft)
        self._done, self._drawing = done, Drawing(lambda _box: None)
        super().__init__(shop, specs, data, self._drawing, "Graph")

    def on_mount(self) -> None:
        self._drawing.show(self.wiring.layout, {}, {}, None, None)

    def preview(self, attempt: Attempt) -> None:
        wiring, node, edge = DraftGraph(self.shop, attempt.draft), attempt.node, attempt.edge
        self._drawing.show(wiring.layout, {}, wiring.stress(edge), node if edge is None else None, node)

    async def accept(self, attempt: Attempt, then: Step) -> None:
        self.draft.set((), attempt.draft.data)
        self._done(Place(attempt.node, attempt.edge))
        if attempt.caution:
            self.shop.app.notify(attempt.caution, severity="warning")
        await take(self.shop.app, then)


class NodeForm(_PartForm):
    def __init__(self, shop: ComposerContext, draft: Draft, node: str | None, done: Callable[[Place], object]) -> None:
        self._node = node
        listed = None if node is None else DraftGraph(shop, draft).listed(node)
        field, merges = partial(spec, "Node"), [Choice(*merge) for merge in _MERGES.items()]
        specs = [
            Spec("ref", "Runs", "The agent or tool that this node calls.", TEXT, self._callees),
            field("id", "Id", placeholder="" if node else "the name of what it runs"),
            field("input", "Input", VALUE, self._inputs, "what reaches it, as it is"),
            field("route_on", "Route on", TEXT, self._fields, "route; for a question, answer"),
            field("min_confidence", "Min confidence", SCALAR),
            field("over", "For each", EXPRESSION),
            field("merge", "Merge", TEXT, lambda: merges, "concat"),
            field("retries", "Retries", SCALAR, placeholder="0"),
            field("timeout", "Timeout", SCALAR),
            Spec("value", "Value", "For a node that runs nothing: a template for its output.", VALUE),
        ]
        super().__init__(shop, draft, specs, listed[1] if listed else {"id": node}, done)

    @property
    def heading(self) -> list[str]:
        return ["New node" if self._node is None else f"Node {self._node}", name_of(self.draft)]

    def attempt(self, values: Mapping[str, Json]) -> Attempt | None:
        draft, given = scratch(self.draft), self.data | dict(values)
        id = given["id"] or given.get("ref")
        if not id and given.get("value") is None and self._node is None:
            if self.has_tried:
                raise Refused("ref", "Choose what the node runs.")
            return None
        with blaming("id"):
            if self._node is None:
                if given.get("ref") == id and (id in self.shop.catalog.files or id in self.shop.catalog.tools):
                    del given["ref"]
                add_node(draft, {key: value for key, value in (given | {"id": id}).items() if value is not None})
            else:
                change_node(draft, self._node, dict(values) | ({"id": id} if "id" in values else {}))
        listed = DraftGraph(self.shop, draft).listed(str(id))
        return Attempt(draft, f"graph.nodes.{listed[0] if listed else ''}.", str(id), caution=self._caution(str(id)))

    def _caution(self, id: str) -> str:
        old, shop = self._node, self.shop
        files = exams_naming(shop.folder, name_of(self.draft), old) if old and old != id else []
        names = ", ".join(map(shop.near, files))
        return f"Exams still say {old!r}. Change it to {id!r} in {names}." if files else ""

    def _callees(self) -> list[Choice]:
        making = partial(partial, shop=self.shop, folder=self.draft.path.parent, done=self._take_new)
        return [
            Choice("+ new agent", "write its prompt now", step=making(opening.new_agent)),
            Choice("+ new question", "ask a person", step=making(opening.new_question)),
            Choice("+ new tool", "a built-in or Python tool with fixed settings", step=making(opening.new_tool)),
            *callees(self.shop, "agent", "graph", "team", "tool", but=name_of(self.draft)),
        ]

    def _take_new(self, made: Draft) -> None:
        self.entries["ref"].put(name_of(made))
        self.go_to(self.entries["id"])

    def _inputs(self) -> list[Choice]:
        choices = [Choice("{{run.input}}", "what the graph was started with"), Choice("{{input}}", "what reaches it")]
        choices += [Choice(f"{{{{nodes.{id}.output}}}}") for id in self.wiring.nodes if id != self._node]
        tool = self.shop.catalog.tools.get(self.typed("ref") or self.typed("id"))
        if tool and len(required := tool.parameters.get("required", ())) > 1:
            arguments = dict.fromkeys(required, "") | {required[-1]: "{{input}}"}
            choices.insert(0, Choice(VALUE.write(arguments), "its arguments"))
        return choices

    def _fields(self) -> list[Choice]:
        name, snapshot = self.typed("ref") or self.typed("id"), self.shop.session.snapshot
        agent, tool = snapshot.agents.get(name), snapshot.tools.get(name)
        schema = (agent.output_schema if agent else tool.returns if tool else None) or {}
        fields = [(key, about) for key, about in schema.get("properties", {}).items() if isinstance(about, dict)]
        return [Choice(key, ", ".join(map(str, about.get("enum", ())))) for key, about in fields]


class EdgeForm(_PartForm):
    def __init__(self, shop: ComposerContext, draft: Draft, place: Place, done: Callable[[Place], object]) -> None:
        """A place without an edge makes a new one, from its node."""
        self._index = place.edge
        edges = DraftGraph(shop, draft).edges
        data = {"from": place.node} if place.edge is None else edges[place.edge].model_dump(by_alias=True)
        field = partial(spec, "Edge")
        specs = [
            field("from", "From", TEXT, partial(self._ends, START))._replace(is_required=True),
            field("to", "To", TEXT, partial(self._ends, END))._replace(is_required=True),
            field("route", "Route", TEXT, self._routes, "any: the edge always fires"),
            field("condition", "Condition", EXPRESSION, self._completions, "in place of a route: output.score > 3"),
        ]
        super().__init__(shop, draft, specs, data, done)
        self.entry = self.entries["to" if place.edge is None else "condition" if data["condition"] else "route"]

    @property
    def heading(self) -> list[str]:
        edge = "New edge" if self._index is None else f"Edge {self.data['from']} → {self.data['to']}"
        return [edge, name_of(self.draft)]

    def attempt(self, values: Mapping[str, Json]) -> Attempt | None:
        draft, edge, index = scratch(self.draft), self.data | dict(values), self._index
        source, target = edge.get("from"), edge.get("to")
        if not (source and target):
            return None
        guards = {key: edge.get(key) for key in ("condition", "route")}
        with blaming("to" if source in (*self.wiring.nodes, START) else "from"):
            if index is None:
                index = connect(draft, source, target, **guards)
            elif values:
                ends = {"source": values.get("from"), "target": values.get("to")}
                change_edge(draft, index, **ends, **{key: values[key] for key in guards if key in values})
        return Attempt(draft, f"graph.edges.{index}.", source, index)

    def _ends(self, terminal: str) -> list[Choice]:
        nodes = [Choice(id, node.target or "a value") for id, node in self.wiring.nodes.items()]
        return [*nodes, Choice(terminal, "the graph's input" if terminal == START else "the graph's output")]

    def _routes(self) -> list[Choice]:
        source = self.typed("from")
        labels = [Choice(label, f"{source} gives this label") for label in self.wiring.labels(source)]
        return [*labels, Choice(ELSE, "no other route or condition fired"), Choice(ERROR, f"{source} failed")]

    def _completions(self) -> list[Choice]:
        return [Choice(text) for text in self.wiring.completions(self.typed("from"))]
