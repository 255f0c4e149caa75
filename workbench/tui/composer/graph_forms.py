"""The forms of a node and of an edge, beside the graph as they would leave it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from workbench.definitions.models import ELSE, END, ERROR, START
from workbench.editing import Draft, add_node, change_edge, change_node, connect, exams_naming
from workbench.tui.composer import creating
from workbench.tui.composer.context import ComposerContext, copy_of, name_of
from workbench.tui.composer.draft_form import Candidate, DraftForm, FieldError, errors_at_field
from workbench.tui.composer.draft_graph import DraftGraph
from workbench.tui.composer.entry import Choice, FieldSpec
from workbench.tui.composer.menu import Callback, run_callback
from workbench.tui.composer.notation import EXPRESSION, SCALAR, TEXT, VALUE
from workbench.tui.composer.outline import GraphPart
from workbench.tui.composer.specs import callees, spec
from workbench.tui.widgets.drawing import Drawing
from workbench.values import Json, JsonObject

_TERMINALS = {START: "the graph's input", END: "the graph's output"}
_MERGES = {
    "concat": "as text, one after another",
    "list": "as a list",
    "object": "keyed by the node that each comes from",
    "majority": "the value with the commonest label",
}


class _PartForm(DraftForm):
    """The base of the node and edge forms. They change the draft, which the graph screen saves."""

    SUBMITS = "done"

    def __init__(
        self,
        context: ComposerContext,
        draft: Draft,
        specs: Sequence[FieldSpec],
        data: JsonObject,
        done: Callable[[GraphPart], object],
    ) -> None:
        self.draft = draft
        self.data = data
        self.graph = DraftGraph(context, draft)
        self._done = done
        self._drawing = Drawing(lambda _box: None)
        super().__init__(context, specs, data, self._drawing, "Graph")

    def on_mount(self) -> None:
        self.call_after_refresh(self._draw_unchanged)

    def _draw_unchanged(self) -> None:
        if not self._drawing.virtual_size:  # or else a preview has come first
            self._drawing.show(self.graph.layout_in(self._drawing.size), {}, {}, None, None)

    def preview(self, candidate: Candidate) -> None:
        graph = DraftGraph(self.context, candidate.draft)
        selected = candidate.node if candidate.edge is None else None
        layout = graph.layout_in(self._drawing.size)
        self._drawing.show(layout, {}, graph.highlight(candidate.edge), selected, candidate.node)

    async def accept(self, candidate: Candidate, then: Callback) -> None:
        self.draft.set((), candidate.draft.data)
        self._done(GraphPart(candidate.node, candidate.edge))
        if candidate.warning:
            self.context.app.notify(candidate.warning, severity="warning")
        await run_callback(self.context.app, then)


class NodeForm(_PartForm):
    """A form that edits a node of a graph, or adds one if `node` is None."""

    def __init__(
        self, context: ComposerContext, draft: Draft, node: str | None, done: Callable[[GraphPart], object]
    ) -> None:
        self._node = node
        data: JsonObject = {"id": node}
        if node is not None and (listed := DraftGraph(context, draft).listed(node)):
            data = listed.keys
        field = partial(spec, "Node")
        merges = [Choice(name, about) for name, about in _MERGES.items()]
        specs = [
            FieldSpec("ref", "Runs", "The agent or tool that this node calls.", TEXT, self._callees),
            field("id", "Id", placeholder="" if node else "the name of what it runs"),
            field("input", "Input", VALUE, self._inputs, "what reaches it, as it is"),
            field("route_on", "Route on", TEXT, self._fields, "route; for a question, answer"),
            field("min_confidence", "Min confidence", SCALAR, placeholder="a number, or auto"),
            field("over", "For each", EXPRESSION),
            field("merge", "Merge", TEXT, lambda: merges, "concat"),
            field("retries", "Retries", SCALAR, placeholder="0"),
            field("timeout", "Timeout", SCALAR),
            field("attach", "Attach", VALUE, lambda: [Choice("{{run.attachments}}")], "no files"),
            FieldSpec("value", "Value", "For a node that runs nothing: a template for its output.", VALUE),
        ]
        super().__init__(context, draft, specs, data, done)

    @property
    def heading(self) -> list[str]:
        """The title names the node and its graph."""
        if self._node is None:
            return ["New node", name_of(self.draft)]
        return [f"Node {self._node}", name_of(self.draft)]

    def try_values(self, values: Mapping[str, Json]) -> Candidate | None:
        """Add or change the node in a copy of the graph. A node with no id is named after what it runs."""
        draft = copy_of(self.draft)
        keys = self.data | dict(values)
        id = keys["id"] or keys.get("ref")
        if not id and keys.get("value") is None and self._node is None:
            if self.has_submitted:
                raise FieldError("ref", "Choose what the node runs.")
            return None
        with errors_at_field("id"):
            if self._node is None:
                catalog = self.context.catalog
                if keys.get("ref") == id and (id in catalog.files or id in catalog.tools):
                    del keys["ref"]  # The id already says what the node runs.
                keys["id"] = id
                add_node(draft, {key: value for key, value in keys.items() if value is not None})
            else:
                changes = dict(values)
                if "id" in changes:
                    changes["id"] = id
                change_node(draft, self._node, changes)
        listed = DraftGraph(self.context, draft).listed(str(id))
        position = listed.position if listed else ""
        return Candidate(draft, prefix=f"graph.nodes.{position}.", node=str(id), warning=self._exam_warning(str(id)))

    def _exam_warning(self, new_id: str) -> str:
        """Name the exam files that renaming the node would break, if there are any."""
        old_id = self._node
        if not old_id or old_id == new_id:
            return ""
        files = exams_naming(self.context.folder, name_of(self.draft), old_id)
        if not files:
            return ""
        names = ", ".join(map(self.context.relative_path, files))
        return f"Exams still say {old_id!r}. Change it to {new_id!r} in {names}."

    def _callees(self) -> list[Choice]:
        def step(create: Callable[[ComposerContext, Path, creating.OnSaved], object]) -> Callback:
            return partial(create, self.context, self.draft.path.parent, self._take_new)

        return [
            Choice("+ new agent", "write its prompt now", step=step(creating.new_agent)),
            Choice("+ new question", "ask a person", step=step(creating.new_question)),
            Choice("+ new tool", "a built-in or Python tool with fixed settings", step=step(creating.new_tool)),
            *callees(self.context, "agent", "graph", "team", "tool", but=name_of(self.draft)),
        ]

    def _take_new(self, made: Draft) -> None:
        self.entries["ref"].put(name_of(made))
        self.go_to(self.entries["id"])

    def _inputs(self) -> list[Choice]:
        choices = [Choice("{{run.input}}", "what the graph was started with"), Choice("{{input}}", "what reaches it")]
        choices += [Choice(f"{{{{nodes.{id}.output}}}}") for id in self.graph.nodes if id != self._node]
        tool = self.context.catalog.tools.get(self.typed("ref") or self.typed("id"))
        if tool and len(required := tool.parameters.get("required", ())) > 1:
            arguments = dict.fromkeys(required, "") | {required[-1]: "{{input}}"}
            choices.insert(0, Choice(VALUE.write(arguments), "its arguments"))
        return choices

    def _fields(self) -> list[Choice]:
        """Offer the fields of the output of what the node runs."""
        name = self.typed("ref") or self.typed("id")
        snapshot = self.context.session.snapshot
        schema: JsonObject = {}
        if agent := snapshot.agents.get(name):
            schema = agent.output_schema or {}
        elif tool := snapshot.tools.get(name):
            schema = tool.returns or {}
        fields = [(key, about) for key, about in schema.get("properties", {}).items() if isinstance(about, dict)]
        return [Choice(key, ", ".join(map(str, about.get("enum", ())))) for key, about in fields]


class EdgeForm(_PartForm):
    """A form that edits an edge of a graph. If `part` is a node, it adds an edge that leaves that node."""

    def __init__(
        self, context: ComposerContext, draft: Draft, part: GraphPart, done: Callable[[GraphPart], object]
    ) -> None:
        self._index = part.edge
        if part.edge is None:
            data = {"from": part.node}
            first_field = "to"
        else:
            data = DraftGraph(context, draft).edges[part.edge].model_dump(by_alias=True)
            first_field = "condition" if data["condition"] else "route"
        field = partial(spec, "Edge")
        specs = [
            field("from", "From", TEXT, partial(self._ends, START))._replace(is_required=True),
            field("to", "To", TEXT, partial(self._ends, END))._replace(is_required=True),
            field("route", "Route", TEXT, self._routes, "any: the edge always fires"),
            field("condition", "Condition", EXPRESSION, self._completions, "in place of a route: output.score > 3"),
        ]
        super().__init__(context, draft, specs, data, done)
        self.entry = self.entries[first_field]

    @property
    def heading(self) -> list[str]:
        """The title names the edge and its graph."""
        if self._index is None:
            return ["New edge", name_of(self.draft)]
        return [f"Edge {self.data['from']} → {self.data['to']}", name_of(self.draft)]

    def try_values(self, values: Mapping[str, Json]) -> Candidate | None:
        """Add or change the edge in a copy of the graph, once both of its ends are given."""
        draft = copy_of(self.draft)
        edge = self.data | dict(values)
        index = self._index
        source, target = edge.get("from"), edge.get("to")
        if not (source and target):
            return None
        guards = {key: edge.get(key) for key in ("condition", "route")}
        is_source_known = source in (*self.graph.nodes, START)
        with errors_at_field("to" if is_source_known else "from"):
            if index is None:
                index = connect(draft, source, target, **guards)
            elif values:
                changed_guards = {key: values[key] for key in guards if key in values}
                change_edge(draft, index, source=values.get("from"), target=values.get("to"), **changed_guards)
        return Candidate(draft, prefix=f"graph.edges.{index}.", node=source, edge=index)

    def _ends(self, terminal: str) -> list[Choice]:
        nodes = [Choice(id, node.target or "a value") for id, node in self.graph.nodes.items()]
        return [*nodes, Choice(terminal, _TERMINALS[terminal])]

    def _routes(self) -> list[Choice]:
        source = self.typed("from")
        labels = [Choice(label, f"{source} gives this label") for label in self.graph.labels(source)]
        return [*labels, Choice(ELSE, "no other route or condition fired"), Choice(ERROR, f"{source} failed")]

    def _completions(self) -> list[Choice]:
        return [Choice(text) for text in self.graph.completions(self.typed("from"))]
