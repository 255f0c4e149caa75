"""Runs one agent or tool alone, and shows what comes of it. The run is recorded like any other."""

import asyncio
from contextlib import aclosing
from typing import NamedTuple

from workbench.api.client import Client
from workbench.definitions.builtins import INTERVIEW, builtin_of
from workbench.definitions.catalog import Catalog
from workbench.definitions.servers import is_server
from workbench.display.formatting import SHORT, ago, duration, money
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records import events
from workbench.records.enums import Status, StepKind
from workbench.records.listings import RunQuery
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.tui.composer.context import ComposerContext
from workbench.tui.composer.entry import Choice, FieldSpec
from workbench.tui.composer.form import FormScreen
from workbench.tui.composer.menu import Callback
from workbench.tui.composer.notation import LIST, TEXT, VALUE
from workbench.tui.render.blocks import Block, line, note, plain, section, value_blocks
from workbench.tui.render.question import context_blocks
from workbench.tui.text import DIM, SCRIPTED, Part, glyph, joined, status_part
from workbench.tui.widgets.document import Document
from workbench.values import Json

_REDRAW_SECONDS = 0.1
_PAUSED_POLL_SECONDS = 0.5
_RUNS_RECALLED = 20
_STEPS_NAMED = 30
_STUBS = "stubs"
_SCRIPT = "script"
_MODEL = "model"


class Subject(NamedTuple):
    """What is tried: an agent or a tool, perhaps as a node of a graph."""

    name: str
    graph: str | None = None
    node: str | None = None
    concurrency: int | None = None
    """It is a fan-out, so its input is a list of items."""


class Trial(FormScreen):
    """A form for the input of a run, beside its result."""

    SUBMITS = "run"

    def __init__(self, context: ComposerContext, subject: Subject) -> None:
        self._subject = subject
        self._page = Document()
        listed = context.session.snapshot.listed.get(subject.graph or subject.name)
        example = listed.example if listed else None
        self._example = example
        samples = example.inputs if example and example.agent == subject.name else []
        self._inputs = [Choice(VALUE.write(given), "sample") for given in samples]
        self._replies = [Choice(_STUBS, "free placeholders; tools that act are not called")]
        if example:
            self._replies.append(Choice(_SCRIPT, "the example's free replies; tools really run"))
        self._replies.append(Choice(_MODEL, "it costs money; tools really run"))
        self._result: Result | None = None
        self._drawn_result: Result | None = None
        """The result that was last drawn, since the run was started or answered."""
        self._needs_model = _needs_model(context.catalog, subject.name)
        about = _about_input(context, subject)
        if self._needs_model:
            replies = _SCRIPT if example else _STUBS
        else:
            replies = _MODEL
            about = f"It really runs. {about}"
        specs = [
            FieldSpec("input", "Input", about, VALUE, lambda: self._inputs),
            FieldSpec("replies", "Replies", "Who answers for the model.", TEXT, lambda: self._replies),
            FieldSpec("answer", "Answer", "The run waits for your answer to the question below.", TEXT, self._options),
        ]
        super().__init__(context, specs, {"replies": replies}, self._page, "Result")
        self.entries["replies"].display = self._needs_model
        self.entries["answer"].display = False

    @property
    def heading(self) -> list[str]:
        """The parts of the title line."""
        subject = self._subject
        parts = [f"Try {subject.node or subject.name}"]
        if subject.node not in (None, subject.name):
            parts.append(f"runs {subject.name}")
        if subject.graph:
            parts.append(f"in {subject.graph}")
        return parts

    @property
    def is_changed(self) -> bool:
        """Always False, as a trial has no work to lose."""
        return False

    def hints(self) -> dict[str, str]:
        """Return the hints of the bottom line, by action."""
        hints = dict(super().hints())
        if self.entry.spec.key == "answer" and hints["open"] == "run":
            hints["open"] = "answer"
        if self._result:
            hints["page_down"] = "scroll"
        return hints

    def on_mount(self) -> None:
        """Look for inputs that earlier runs were given."""
        self._page.show([note("The result comes here.")])
        self.run_worker(self._recall())

    def do_page_up(self) -> None:
        """Scroll the result up."""
        self._page.move(-self._page.page)

    def do_page_down(self) -> None:
        """Scroll the result down."""
        self._page.move(self._page.page)

    async def save(self, then: Callback) -> None:
        """Start the run or send the answer, and then follow the run."""
        try:
            if self.entry.spec.key == "answer":
                self._result = await self._answer()
            else:
                self._result = await self._start()
        except (WorkbenchError, ValueError) as error:
            self._page.show(plain(str(error), "red"), error)
        else:
            self.run_worker(self._follow(self._result.run_id), group="follow", exclusive=True)

    async def _start(self) -> Result:
        if self._result and self._result.status == Status.RUNNING:
            raise WorkbenchError("It is still running. Wait for it, or leave and cancel it under Runs.")
        name = self._subject.name
        concurrency = self._subject.concurrency
        replies = self.typed("replies")
        if replies not in (known := [choice.label for choice in self._replies]):
            raise WorkbenchError(f"Replies come from one of these: {', '.join(known)}.")
        given = self.entries["input"].read()
        script = self._example.script if self._example and replies == _SCRIPT else None
        stub = replies == _STUBS
        client = self.context.client
        if concurrency is None:
            input = "" if given is None else given
            return await client.run(name, input, script=script, stub=stub, wait=False)
        items = given if isinstance(given, list) else [given]
        return await client.batch(name, items, concurrency=concurrency, script=script, stub=stub, wait=False)

    async def _answer(self) -> Result:
        assert self._result
        question = self._result.pending[0]
        typed = self.typed("answer")
        answer = LIST.read(typed) if question.cardinality == "multiple" else typed
        return await asyncio.shield(self.context.client.answer(question.token, answer, wait=False))

    async def _follow(self, run_id: str) -> None:
        """Show the run until it ends, also while it is paused, as the answer may be given elsewhere."""
        self._drawn_result = None
        try:
            while True:
                state = await self.context.client.state(run_id)
                self._draw_run(state)
                if state.status == Status.RUNNING:
                    await self._watch_run(state)
                elif state.status == Status.PAUSED:
                    await asyncio.sleep(_PAUSED_POLL_SECONDS)
                else:
                    return
        except WorkbenchError as error:
            self._page.show(plain(str(error), "red"), error)

    async def _watch_run(self, state: RunState) -> None:
        async with aclosing(self.context.client.watch(state.run_id, after=state.seq)) as watched:
            async for news in watched:
                for event in news:
                    if isinstance(event, events.BaseEvent):
                        state.apply(event)
                self._draw_run(state)
                await asyncio.sleep(_REDRAW_SECONDS)

    def _draw_run(self, state: RunState) -> None:
        result = state.result()
        self._result = result
        if self._drawn_result is None or result.pending[:1] != self._drawn_result.pending[:1]:
            self._ask(result)
        self._drawn_result = result
        steps = [step._replace(status=state.status_of(step)) for step in state.below(ROOT)[-_STEPS_NAMED:]]
        facts, *details = _result_page(result, steps, shows_cost=self._needs_model)
        if state.header.get("stub") and result.status != Status.RUNNING:
            details = [*_limits_of_stubs(self.context, steps), *details]
        self._page.show([facts, *details], (state.run_id, result.status))

    def _ask(self, result: Result) -> None:
        entry = self.entries["answer"]
        entry.display = bool(result.pending)
        entry.box.clear()
        if result.pending:
            is_several = result.pending[0].cardinality == "multiple"
            entry.spec = entry.spec._replace(notation=LIST if is_several else TEXT)
            self.go_to(entry)
        elif self.entry is entry:
            self.go_to(self.entries["input"])
        self.offer(afresh=True)

    def _options(self) -> list[Choice]:
        waiting = self._result.pending[:1] if self._result else []
        return [Choice(option) for question in waiting for option in question.options]

    async def _recall(self) -> None:
        try:
            recorded = await _recorded_inputs(self.context.client, self._subject)
        except WorkbenchError as error:
            self.notify(str(error), severity="error")
            return
        known = {choice.label for choice in self._inputs}
        for given, about in recorded:
            if (text := VALUE.write(given)) not in known:
                known.add(text)
                self._inputs.append(Choice(text, about))
        self.offer(afresh=True)


def _needs_model(catalog: Catalog, name: str) -> bool:
    """Tell whether a run could call a model. One that cannot start counts as such: starting it will say why."""
    try:
        catalog.require(name)
    except WorkbenchError:
        return True
    if name in catalog.tools and is_server(catalog.tools[name]):
        return True
    return any(_calls_model(catalog, reached) for reached in catalog.reach(name))


def _calls_model(catalog: Catalog, name: str) -> bool:
    if agent := catalog.agents.get(name):
        return not agent.graph
    tool = catalog.tools.get(name)
    return bool(tool and builtin_of(tool) is INTERVIEW)


def _limits_of_stubs(context: ComposerContext, steps: list[Step]) -> list[Block]:
    notes = ["With stubs, a tool that acts is not called: it only shows success."]
    if any(step.status == Status.SKIPPED for step in steps):
        notes.append(
            "A stubbed classifier is always sure. To go another way, leave the composer, select it in this run, "
            f"press {context.session.keys['fork']} and give its output by hand."
        )
    return [note(text, "yellow") for text in notes]


def _about_input(context: ComposerContext, subject: Subject) -> str:
    schema = None
    if tool := context.catalog.tools.get(subject.name):
        schema = tool.parameters
    elif agent := context.catalog.agents.get(subject.name):
        schema = agent.input_schema
    names = ", ".join(f"{name}: …" for name in (schema or {}).get("properties", ()))
    if subject.concurrency:
        return "A list of items in [brackets], or a single item."
    return f"Text, or a mapping: {{{one_line(names, 80)}}}" if names else "Type a message, or take a past input."


async def _recorded_inputs(client: Client, subject: Subject) -> list[tuple[Json, str]]:
    """Return what the node was given in its graph's latest runs, then its own runs' inputs, each with its source."""
    found: list[tuple[Json, str]] = []
    for agent in filter(None, (subject.graph, subject.name)):
        for run in await client.summaries(RunQuery(agent=agent, limit=_RUNS_RECALLED)):
            state = await client.state(run.run_id)
            source = f"run {run.run_id[:SHORT]} · {ago(events.now() - run.started_at)}"
            is_batch = "batch" in state.header
            if agent == subject.name and is_batch == bool(subject.concurrency):
                found.append((state.header["input"], source))
            if agent == subject.graph:
                found += [(given, source) for given in _inputs_of_node(state, subject.node)]
    return [(given, source) for given, source in found if given not in (None, "")]


def _inputs_of_node(state: RunState, node: str | None) -> list[Json]:
    inputs: list[Json] = []
    for step in state.below(ROOT):
        if step.node != node or step.status == Status.SKIPPED:
            continue
        if step.kind == StepKind.FANOUT:
            inputs.append([item.input for item in state.below(step.path)])
        else:
            inputs.append(step.input)
    return inputs


def _result_page(result: Result, steps: list[Step], *, shows_cost: bool) -> list[Block]:
    facts = [
        status_part(result.status),
        Part("no real model" if result.scripted else "", SCRIPTED),
        Part(duration(result.duration_ms) if result.status not in (Status.RUNNING, Status.PAUSED) else ""),
        Part(money(result.cost_micros) if shows_cost else ""),
        Part(f"run {result.run_id[:SHORT]}", DIM),
    ]
    trail = [part for step in steps for part in (glyph(step.status), Part(f"{step.node or step.name}  ", DIM))]
    blocks = [line(*joined(facts))]
    if trail:
        blocks.append(line(*trail))
    for question in result.pending[:1]:
        blocks += section("Question", plain(question.question, "bold"))
        blocks += context_blocks(question)
    if result.error:
        blocks += section("Error", plain(result.error.message, "red"), Part(result.error.kind, DIM))
    if result.status == Status.DONE:
        blocks += section("Output", value_blocks(result.output, markdown=True))
    return blocks
