"""Finds and checks exam files. Whatever can be known to be wrong is refused before any task runs."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from workbench.definitions.catalog import Catalog
from workbench.definitions.dataflow.read_checks import placeholders
from workbench.definitions.datasets import inputs_from, missing_column, read_items
from workbench.definitions.exam_files import exam_files, node_of
from workbench.definitions.fields import Dollars, Model
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.parsing.script_file import read_script
from workbench.definitions.parsing.validation import build_list
from workbench.definitions.problems import DefinitionError, in_order
from workbench.definitions.script import Case, Script
from workbench.definitions.script_names import unknown_names
from workbench.definitions.workspace import resolve_path
from workbench.display.formatting import count
from workbench.engine.planning import make_plan
from workbench.errors import NotFound, WorkbenchError, suggest
from workbench.evals.expectations import ExpectationChecker, fault_in_requirement
from workbench.evals.scores import label_of
from workbench.expressions import Expression, ExpressionError, parse
from workbench.providers.endpoint import endpoint_of
from workbench.records.plan import Plan
from workbench.values import Json, JsonObject, as_text, digest

JUDGE = "judge"
"""The name of the agent that judges expectations in plain words, and so its key in a script."""
JUDGE_TIER = "default"

_ANSWER_KEYS = ("answer", "value", "feedback")


class Judged(Model):
    """An expectation in plain words, which a model judges."""

    judge: str


class LabelDefinition(Model):
    """Two expressions: for the label that a row's run gave, and for the one that the row says it should."""

    got: str
    want: str


class TaskDefinition(Model):
    """A task as it is written in an exam file."""

    name: str
    agent: str
    input: Json = ""
    attach: list[str] = Field(default_factory=list)
    script: str | None = None
    person: str | None = None
    budget: Dollars | None = None
    answers: JsonObject = Field(default_factory=dict)
    expect: list[str | Judged] = Field(default_factory=list)
    dataset: str | None = None
    encoding: str | None = None
    label: LabelDefinition | None = None
    require: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class Dataset:
    """A task's rows, and for each of them its id, its input and, if the task has a `label`, the one wanted."""

    rows: list[Json]
    ids: list[str]
    inputs: list[Json]
    labels: list[str]


@dataclass(frozen=True)
class Task:
    """A task that has been checked and is ready to run."""

    file: Path
    definition: TaskDefinition
    script: Script | None
    calls_models: bool = False
    """It calls a real model, and so costs money."""
    acting_tools: frozenset[str] = frozenset()
    """The tools within its reach that act, and must not be repeated."""
    dataset: Dataset | None = None
    cap: float | None = None
    """The budget that its run has, from the task, its agent or the workspace."""
    fingerprint: str = ""
    """For a task with a dataset: a digest of all that decides what its rows' runs give."""
    warnings: tuple[str, ...] = ()

    @property
    def attachments(self) -> list[Path]:
        """The files to attach. Their paths start at the exam's folder, as that of the script does."""
        return [resolve_path(self.file.parent, path) for path in self.definition.attach]

    @property
    def judge_script(self) -> Script | None:
        """The task's script, if that has replies for the judge too."""
        return self.script if self.script and JUDGE in self.script else None


def find_tasks(catalog: Catalog, home: Path, name: str | None) -> list[Task]:
    """Return the workspace's tasks, or those that `name` chooses: an exam file's stem, an agent or a task.

    Raises DefinitionError for faults in the chosen exams. Those in other exams are passed over.
    """
    catalog.require_settings()
    documents = [read_document(file) for file in exam_files(catalog.folder, home)]
    definitions = {document: build_list(TaskDefinition, document.data, document) for document in documents}
    chosen = [
        (document, index, task)
        for document in documents
        for index, task in enumerate(definitions[document])
        if name in (None, document.path.stem, task.agent, task.name)
    ]
    scripts: dict[Path, Script] = {}
    tasks = [_TaskChecker(catalog, document, index).task(task, scripts) for document, index, task in chosen]
    for document in documents:
        _check_exam(document, definitions[document])

    used = {document for document, _, _ in chosen}
    concerned = [document for document in documents if document in used or name in (None, document.path.stem)]
    # If nothing matches, the name may be in a file that could not be read, so every fault is reported.
    concerned = concerned or documents
    if problems := [problem for document in concerned for problem in document.problems]:
        raise DefinitionError(in_order(problems))
    if not documents:
        raise NotFound(
            f"There are no exams in {catalog.folder}. Write one in a folder named exams/, "
            "or make one from a run with `workbench exam --from RUN`."
        )
    if not tasks:
        known = {
            word
            for document in documents
            for task in definitions[document]
            for word in (document.path.stem, task.agent, task.name)
        }
        stems = ", ".join(sorted({document.path.stem for document in documents}))
        raise NotFound(
            f"No exam, agent with an exam or task is named {name!r}.{suggest(name or '', known)} The exams: {stems}."
        )
    return tasks


def _check_exam(document: Document, tasks: list[TaskDefinition]) -> None:
    """Report an exam that has no tasks, or two of one name."""
    if document.data == []:
        document.report((), "This exam has no tasks. Add one, or remove the file.")
    seen = set()
    for index, task in enumerate(tasks):
        if task.name in seen:
            document.report((index, "name"), f"Another task here is named {task.name!r}. Rename one.")
        seen.add(task.name)


class _TaskChecker:
    """Checks one task of an exam file, and reports its faults to the document."""

    def __init__(self, catalog: Catalog, document: Document, index: int) -> None:
        self._catalog = catalog
        self._document = document
        self._index = index
        self._warnings: list[str] = []

    def task(self, definition: TaskDefinition, scripts: dict[Path, Script]) -> Task:
        """Check the task and return it. `scripts` holds those that were read for earlier tasks."""
        task = Task(self._document.path, definition, self._script(definition, scripts))
        plan = self._plan(definition, task.script)
        if plan and definition.script is None:
            for tier in sorted({config.tier for config in plan.models.values()}):
                self._require_model(tier, "Or give the task a `script`.", "agent")
        if definition.attach and definition.dataset is not None:
            self._report("A task with a dataset takes no `attach`. Remove one of the two.", "attach")
        for written in definition.attach:
            self._file(written, "attach")
        people = self._catalog.settings.people
        if definition.person is not None and people and definition.person not in people:
            self._report(
                f"There is no person {definition.person!r} in workbench.toml. Use: {', '.join(people)}.", "person"
            )
        dataset = self._dataset(definition)
        self._answers(definition, plan)
        self._expectations(task)
        judged = task.judge_script is None and any(isinstance(each, Judged) for each in definition.expect)
        calls_models = judged or bool(plan and plan.models and definition.script is None)
        tools = plan.tools.values() if plan else ()
        acting = {tool.name for tool in tools if tool.acts and not tool.idempotent}
        if plan:
            acting -= {tool.name for tool in tools if plan.script_for(tool) is not None}
        if task.script:
            self._warnings += unknown_names(task.script, self._catalog)
        if dataset and acting:
            self._warnings.append(f"Tools really run for each row, and these act: {', '.join(sorted(acting))}.")
        agent = self._catalog.agents.get(definition.agent)
        caps = (definition.budget, agent.budget if agent else None, self._catalog.settings.budget)
        return replace(
            task,
            calls_models=calls_models,
            acting_tools=frozenset(acting),
            dataset=dataset,
            cap=next((cap for cap in caps if cap is not None), None),
            fingerprint=self._fingerprint(definition, plan, dataset) if plan and dataset else "",
            warnings=tuple(self._warnings),
        )

    def _fingerprint(self, definition: TaskDefinition, plan: Plan, dataset: Dataset) -> str:
        files = {self._catalog.files.get(tool.implementation) for tool in plan.tools.values() if not tool.builtin}
        code = [file.read_text("utf-8", "replace") for file in sorted(filter(None, files))]
        addresses = [self._catalog.settings.models[config.tier].base_url for config in plan.models.values()]
        rubrics = [each.judge for each in definition.expect if isinstance(each, Judged)]
        rows = dataset.ids if definition.answers else None
        task = [str(self._document.path), definition.name, definition.answers, rubrics]
        return digest([task, plan.hash, code, addresses, dataset.inputs, rows])

    def _dataset(self, definition: TaskDefinition) -> Dataset | None:
        """Read and check the task's rows."""
        if definition.dataset is None:
            for key in sorted({"encoding", "label", "require"} & definition.model_fields_set):
                self._report(f"`{key}` is about a dataset. Give the task a `dataset`, or remove this.", key)
            return None
        for place, text in enumerate(definition.require):
            if fault := fault_in_requirement(text):
                self._report(fault, "require", place)
        path = self._file(definition.dataset, "dataset")
        if path is None:
            return None
        try:
            rows = read_items(str(path), None, definition.encoding, warn=self._warnings.append)
        except WorkbenchError as error:
            self._report(str(error), "dataset")
            return None
        for place, expectation in enumerate(definition.expect):
            if isinstance(expectation, str):
                with suppress(ExpressionError):  # It is reported with the other expectations.
                    self._has_columns(parse(expectation), rows, "expect", place)
        inputs = self._inputs(definition, rows)
        labels = self._labels(definition.label, rows) if definition.label else []
        if definition.label and labels:
            self._warn_about_labels(definition, definition.label, labels)
        ids = [digest(sorted(row.items()) if isinstance(row, dict) else row)[:16] for row in rows]
        return Dataset(rows=rows, ids=ids, inputs=inputs, labels=labels)

    def _inputs(self, definition: TaskDefinition, rows: list[Json]) -> list[Json]:
        expressions = [expression for _, expression in placeholders((), definition.input)]
        try:
            if all(self._has_columns(expression, rows, "input") for expression in expressions):
                inputs = inputs_from(definition.input, rows)
                if not expressions:
                    message = 'Say what the agent gets of each row, without its label: input: "{{row.text}}".'
                    self._report(message, "input" if "input" in definition.model_fields_set else "dataset")
                elif blank := _blanks(inputs):
                    self._warnings.append(f"The input of {definition.name!r} {blank}.")
                return inputs
        except WorkbenchError as error:
            self._report(str(error), "input")
        return []

    def _labels(self, label: LabelDefinition, rows: list[Json]) -> list[str]:
        try:
            want = parse(label.want)
        except ExpressionError as error:
            self._report(str(error), "label", "want")
            return []
        if {path[0] for path in want.references()} - {"row"}:
            self._report("`want` can read only the row, as in row.kind. Text needs quotes.", "label", "want")
            return []
        if not self._has_columns(want, rows, "label", "want"):
            return []
        values = [want.evaluate({"row": row}) for row in rows]
        if blank := _blanks(values):
            self._report(f"{label.want} {blank}. Fill those in, or remove them.", "label", "want")
        return [label_of(value) for value in values]

    def _warn_about_labels(self, definition: TaskDefinition, label: LabelDefinition, labels: list[str]) -> None:
        """Warn if the agent is shown the labels, or if its schema does not let it give some of them."""
        shown = [path for _, expression in placeholders((), definition.input) for path in expression.references()]
        if any(path == wanted[: len(path)] for path in shown for wanted in parse(label.want).references()):
            self._warnings.append(f"The input of {definition.name!r} holds {label.want}, so the agent sees the answer.")
        agent = self._catalog.agents.get(definition.agent)
        fields = (agent.output_schema or {}).get("properties", {}) if agent else {}
        schema = fields.get(label.got.strip().removeprefix("output."))
        if isinstance(schema, dict) and "enum" in schema:
            allowed = {label_of(value).casefold() for value in schema["enum"]}
            if odd := [each for each in labels if each.casefold() not in allowed]:
                examples = ", ".join(map(repr, list(dict.fromkeys(odd))[:3]))
                self._warnings.append(
                    f"{definition.agent} can never give the label of {count(len(odd), 'row')}, such as {examples}."
                )

    def _has_columns(self, expression: Expression, rows: list[Json], *field: str | int) -> bool:
        """Report the first column that the expression reads and no row has."""
        for path in expression.references():
            match path:
                case ("row", str(column), *_) if fault := missing_column(column, rows):
                    self._report(fault, *field)
                    return False
        return True

    def _file(self, written: str, key: str) -> Path | None:
        path = None if "\0" in written else resolve_path(self._document.path.parent, written)
        if path is None or not os.path.isfile(path):  # noqa: PTH113 (this one never raises)
            self._report(f"There is no file {written!r}. The path starts from the exam's own folder.", key)
            return None
        return path

    def _answers(self, definition: TaskDefinition, plan: Plan | None) -> None:
        topology = plan.topologies.get(definition.agent) if plan else None
        for path, given in definition.answers.items():
            node = node_of(path)
            said = given if isinstance(given, dict) else {"answer": given}
            answer = said.get("answer")
            choices = answer if isinstance(answer, list) else [answer]
            if unknown := sorted(said.keys() - set(_ANSWER_KEYS)):
                message = f"An answer is text, or a list of texts, or has the keys: {', '.join(_ANSWER_KEYS)}."
                self._report(message + suggest(unknown[0], _ANSWER_KEYS), "answers", path)
            elif not all(isinstance(choice, str | int | float) for choice in choices):
                self._report("An answer is text, or a list of texts.", "answers", path)
            elif not isinstance(said.get("feedback", ""), str):
                self._report("Feedback is text.", "answers", path)
            elif topology and node not in topology.nodes:
                message = f"{definition.agent} has no node {node!r}, so nothing asks there."
                self._report(message + suggest(node, topology.nodes), "answers", path)

    def _expectations(self, task: Task) -> None:
        label = task.definition.label
        if not (task.definition.expect or label or task.definition.require):
            self._report(
                "This task expects nothing, so it could never fail. Add a line such as status == 'done'.", "expect"
            )
        checker = ExpectationChecker(self._catalog, task.definition.agent, has_row=task.definition.dataset is not None)
        if label and (fault := checker.fault_in(label.got)):
            self._report(fault, "label", "got")
        for place, expectation in enumerate(task.definition.expect):
            if isinstance(expectation, str):
                if fault := checker.fault_in(expectation):
                    self._report(fault, "expect", place)
            elif not expectation.judge.strip():
                self._report("Say what the judge is to look for.", "expect", place, JUDGE)
            elif task.judge_script is None:
                self._require_model(JUDGE_TIER, "Or give the task's script replies under `judge`.", "expect", place)

    def _plan(self, definition: TaskDefinition, script: Script | None) -> Plan | None:
        try:
            return make_plan(self._catalog, definition.agent, script)
        except NotFound as error:
            self._report(str(error), "agent")
        except DefinitionError as error:
            self._document.problems += error.problems
        return None

    def _script(self, definition: TaskDefinition, scripts: dict[Path, Script]) -> Script | None:
        if definition.script is None:
            return None
        path = self._file(definition.script, "script")
        if path is None:
            return None
        if path not in scripts:
            try:
                scripts[path] = _without_waiting(read_script(path))
            except DefinitionError as error:
                self._document.problems += error.problems
        return scripts.get(path)

    def _require_model(self, tier: str, way_out: str, *field: str | int) -> None:
        try:
            endpoint_of(tier, self._catalog.settings.models[tier])
        except WorkbenchError as error:
            self._report(f"{error} {way_out}", *field)

    def _report(self, message: str, *field: str | int) -> None:
        self._document.report((self._index, *field), message)


def _blanks(values: list[Json]) -> str | None:
    """Say in which rows a value is empty, if in any."""
    rows = [number for number, value in enumerate(values, 1) if value is None or not as_text(value).strip()]
    return f"is empty in {count(len(rows), 'row')}, first in row {rows[0]}" if rows else None


def _without_waiting(script: Script) -> Script:
    """Return the script without its durations, so that an exam runs as fast as it can."""
    return {
        name: [
            Case(when=case.when, turns=[turn.model_copy(update={"duration": None}) for turn in case.turns])
            for case in cases
        ]
        for name, cases in script.items()
    }
