"""Runs one agent or tool alone, and shows what comes of it. The run is recorded like any other."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from workbench.display.formatting import SHORT, ago, duration, money
from workbench.display.text import one_line
from workbench.engine.planning import make_plan
from workbench.errors import WorkbenchError
from workbench.records import events
from workbench.records.results import Result
from workbench.records.steps import Step as RunStep
from workbench.tui.composer.context import ComposerContext
from workbench.tui.composer.entry import Choice, Spec
from workbench.tui.composer.form import FormScreen
from workbench.tui.composer.menu import Step
from workbench.tui.composer.notation import LIST, TEXT, VALUE
from workbench.tui.render.blocks import Block, line, note, plain, section, value_blocks
from workbench.tui.render.question import context_blocks
from workbench.tui.text import DIM, SCRIPTED, Part, glyph, joined, status_part
from workbench.tui.widgets.document import Document
from workbench.values import Json

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench

_POLL_SECONDS = 0.1
_RUNS_RECALLED = 20
_STEPS_NAMED = 30
_STUBS, _SCRIPT, _MODEL = "stubs", "script", "model"


class Subject(NamedTuple):
    name: str
    graph: str | None = None
    node: str | None = None
    concurrency: int | None = None
    """It is a fan-out, so its input is a list of items."""


class Trial(FormScreen):
    SUBMITS = "run"

    def __init__(self, shop: ComposerContext, subject: Subject) -> None:
        self._subject, self._page = subject, Document()
        listed = shop.session.snapshot.listed.get(subject.graph or subject.name)
        self._example = example = listed.example if listed else None
        samples = example.inputs if example and example.agent == subject.name else []
        self._inputs = [Choice(VALUE.write(given), "sample") for given in samples]
        self._replies = [
            Choice(_STUBS, "free placeholders; tools that act are not called"),
            *([Choice(_SCRIPT, "the example's free replies; tools really run")] if example else []),
            Choice(_MODEL, "it costs money; tools really run"),
        ]
        self._result: Result | None = None
        self._needs_model = _needs_model(shop, subject.name)
        about = ("" if self._needs_model else "It really runs. ") + _about_input(shop, subject)
        specs = [
            Spec("input", "Input", about, VALUE, lambda: self._inputs),
            Spec("replies", "Replies", "Who answers for the model.", TEXT, lambda: self._replies),
            Spec("answer", "Answer", "The run waits for your answer to the question below.", TEXT, self._options),
        ]
        replies = _MODEL if not self._needs_model else _SCRIPT if example else _STUBS
        super().__init__(shop, specs, {"replies": replies}, self._page, "Result")
        self.entries["replies"].display = self._needs_model
        self.entries["answer"].display = False

    @property
    def heading(self) -> list[str]:
        name, graph, node, _ = self._subject
        return [f"Try {node or name}", *[f"runs {name}"] * (node not in (None, name)), *[f"in {graph}"] * bool(graph)]

    @property
    def is_changed(self) -> bool:
        return False

    def hints(self) -> dict[str, str]:
        answering = {"open": "answer"} if self.entry.spec.key == "answer" and super().hints()["open"] == "run" else {}
        return super().hints() | answering | ({"page_down": "scroll"} if self._result else {})

    def on_mount(self) -> None:
        self._page.show([note("The result comes here.")])
        self.run_worker(self._recall())

    def do_page_up(self) -> None:
        self._page.move(-self._page.page)

    def do_page_down(self) -> None:
        self._page.move(self._page.page)

    async def save(self, then: Step) -> None:
        try:
            self._result = await (self._answer() if self.entry.spec.key == "answer" else self._start())
        except (WorkbenchError, ValueError) as error:
            self._page.show(plain(str(error), "red"), error)
        else:
            self.run_worker(self._follow(self._result.run_id), group="follow", exclusive=True)

    async def _start(self) -> Result:
        if self._result and self._result.status == "running":
            raise WorkbenchError("It is still running. Wait for it, or leave and cancel it under Runs.")
        (name, _, _, concurrency), replies = self._subject, self.typed("replies")
        if replies not in (known := [choice.label for choice in self._replies]):
            raise WorkbenchError(f"Replies come from one of these: {', '.join(known)}.")
        given = self.entries["input"].read()
        script = self._example.script if self._example and replies == _SCRIPT else None
        stub, call = replies == _STUBS, self.shop.backend.call
        if concurrency is None:
            input = "" if given is None else given
            return await call(lambda bench: bench.run(name, input, script=script, stub=stub, wait=False))
        items = given if isinstance(given, list) else [given]
        return await call(lambda b: b.batch(name, items, concurrency=concurrency, script=script, stub=stub, wait=False))

    async def _answer(self) -> Result:
        assert self._result
        question, typed = self._result.pending[0], self.typed("answer")
        answer = LIST.read(typed) if question.cardinality == "multiple" else typed
        return await self.shop.backend.call(lambda bench: bench.answer(question.token, answer, wait=False))

    async def _follow(self, run_id: str) -> None:
        """Also while it is paused, as the answer may be given elsewhere."""
        shown = None
        while shown is None or shown.status in ("running", "paused"):
            try:
                result, steps, is_stubbed = await self.shop.backend.call(partial(_standing, run_id))
            except WorkbenchError as error:
                self._page.show(plain(str(error), "red"), error)
                return
            self._result = result
            if shown is None or result.pending[:1] != shown.pending[:1]:
                self._ask(result)
            page = _result_page(result, steps, shows_cost=self._needs_model)
            limits = _limits_of_stubs(self.shop, steps) if is_stubbed and result.status != "running" else []
            self._page.show([page[0], *limits, *page[1:]], (run_id, result.status))
            shown = result
            await asyncio.sleep(_POLL_SECONDS * (1 if result.status == "running" else 5))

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
            recorded = await self.shop.backend.call(partial(_recorded_inputs, self._subject))
        except WorkbenchError as error:
            self.notify(str(error), severity="error")
            return
        known = {choice.label for choice in self._inputs}
        for given, about in recorded:
            if (text := VALUE.write(given)) not in known:
                known.add(text)
                self._inputs.append(Choice(text, about))
        self.offer(afresh=True)


def _needs_model(shop: ComposerContext, name: str) -> bool:
    try:
        return bool(make_plan(shop.catalog, name, None).models)
    except WorkbenchError:  # starting it will say what is wrong
        return True


def _limits_of_stubs(shop: ComposerContext, steps: list[RunStep]) -> list[Block]:
    notes = ["With stubs, a tool that acts is not called: it only shows success."]
    if any(step.status == "skipped" for step in steps):
        notes.append(
            "A stubbed classifier is always sure. To go another way, leave the composer, select it in this run, "
            f"press {shop.session.keys['fork']} and give its output by hand."
        )
    return [note(text, "yellow") for text in notes]


def _about_input(shop: ComposerContext, subject: Subject) -> str:
    tool, agent = shop.catalog.tools.get(subject.name), shop.catalog.agents.get(subject.name)
    schema = tool.parameters if tool else agent.input_schema if agent else None
    names = ", ".join(f"{name}: …" for name in (schema or {}).get("properties", ()))
    if subject.concurrency:
        return "A list of items in [brackets], or a single item."
    return f"Text, or a mapping: {{{one_line(names, 80)}}}" if names else "Type a message, or take a past input."


async def _recorded_inputs(subject: Subject, bench: "Workbench") -> list[tuple[Json, str]]:
    """What the node was given in the latest runs of its graph, then what earlier runs of its own were."""
    history, found = await bench.inspector.history(), []
    for agent in filter(None, (subject.graph, subject.name)):
        for run in await history.summaries(agent=agent, limit=_RUNS_RECALLED):
            state = await bench.inspector.state(run.run_id)
            about = f"run {run.run_id[:SHORT]} · {ago(events.now() - run.started_at)}"
            if agent == subject.name and ("batch" in state.header) == bool(subject.concurrency):
                found.append((state.header["input"], about))
            for step in state.below("") if agent == subject.graph else ():
                if step.node == subject.node and step.status != "skipped":
                    items = [item.input for item in state.below(step.path)]
                    found.append((items if step.kind == "fanout" else step.input, about))
    return [(given, about) for given, about in found if given not in (None, "")]


async def _standing(run_id: str, bench: "Workbench") -> tuple[Result, list[RunStep], bool]:
    state = await bench.inspector.state(run_id)
    steps = [step._replace(status=state.status_of(step)) for step in state.below("")[-_STEPS_NAMED:]]
    return state.result(), steps, bool(state.header.get("stub"))


def _result_page(result: Result, steps: list[RunStep], *, shows_cost: bool) -> list[Block]:
    facts = [
        status_part(result.status),
        Part("no real model" if result.scripted else "", SCRIPTED),
        Part(duration(result.duration_ms) if result.status not in ("running", "paused") else ""),
        Part(money(result.cost_micros) if shows_cost else ""),
        Part(f"run {result.run_id[:SHORT]}", DIM),
    ]
    trail = [part for step in steps for part in (glyph(step.status), Part(f"{step.node or step.name}  ", DIM))]
    blocks = [line(*joined(facts)), *([line(*trail)] if trail else [])]
    for question in result.pending[:1]:
        blocks += section("Question", [*plain(question.question, "bold"), *context_blocks(question)])
    if result.error:
        blocks += section("Error", plain(result.error.message, "red"), Part(result.error.kind, DIM))
    return blocks + section("Output", value_blocks(result.output, markdown=True) if result.status == "done" else [])
