"""Finds and checks exam files. Whatever can be known to be wrong is refused before any task runs."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from workbench.definitions.catalog import Catalog
from workbench.definitions.exam_files import exam_files, node_of
from workbench.definitions.fields import Dollars, Model
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.parsing.script_file import read_script
from workbench.definitions.parsing.validation import build_list
from workbench.definitions.problems import DefinitionError, in_order
from workbench.definitions.script import Case, Script
from workbench.definitions.workspace import resolve_path
from workbench.engine.planning import make_plan
from workbench.errors import NotFound, WorkbenchError, suggest
from workbench.evals.expectations import ExpectationChecker
from workbench.providers.endpoint import endpoint_of
from workbench.records.plan import Plan
from workbench.values import Json, JsonObject

JUDGE = "judge"
"""The name of the agent that judges expectations in plain words, and so its key in a script."""
JUDGE_TIER = "default"


class Judged(Model):
    """An expectation in plain words, which a model judges."""

    judge: str


class TaskDefinition(Model):
    """A task as it is written in an exam file."""

    name: str
    agent: str
    input: Json = ""
    script: str | None = None
    person: str | None = None
    budget: Dollars | None = None
    answers: JsonObject = Field(default_factory=dict)
    expect: list[str | Judged] = Field(default_factory=list)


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

    def task(self, definition: TaskDefinition, scripts: dict[Path, Script]) -> Task:
        """Check the task and return it. `scripts` holds those that were read for earlier tasks."""
        task = Task(self._document.path, definition, self._script(definition, scripts))
        plan = self._plan(definition)
        if plan and definition.script is None:
            for tier in sorted({config.tier for config in plan.models.values()}):
                self._require_model(tier, "Or give the task a `script`.", "agent")
        people = self._catalog.settings.people
        if definition.person is not None and people and definition.person not in people:
            self._report(
                f"There is no person {definition.person!r} in workbench.toml. Use: {', '.join(people)}.", "person"
            )
        self._answers(definition, plan)
        self._expectations(task)
        judged = task.judge_script is None and any(isinstance(each, Judged) for each in definition.expect)
        calls_models = judged or bool(plan and plan.models and definition.script is None)
        tools = plan.tools.values() if plan else ()
        acting = frozenset(tool.name for tool in tools if tool.acts and not tool.idempotent)
        return replace(task, calls_models=calls_models, acting_tools=acting)

    def _answers(self, definition: TaskDefinition, plan: Plan | None) -> None:
        topology = plan.topologies.get(definition.agent) if plan else None
        for path, answer in definition.answers.items():
            node = node_of(path)
            choices = answer if isinstance(answer, list) else [answer]
            if not all(isinstance(choice, str | int | float) for choice in choices):
                self._report("An answer is text, or a list of texts.", "answers", path)
            elif topology and node not in topology.nodes:
                message = f"{definition.agent} has no node {node!r}, so nothing asks there."
                self._report(message + suggest(node, topology.nodes), "answers", path)

    def _expectations(self, task: Task) -> None:
        if not task.definition.expect:
            self._report(
                "This task expects nothing, so it could never fail. Add a line such as status == 'done'.", "expect"
            )
        checker = ExpectationChecker(self._catalog, task.definition.agent)
        for place, expectation in enumerate(task.definition.expect):
            if isinstance(expectation, str):
                if fault := checker.fault_in(expectation):
                    self._report(fault, "expect", place)
            elif not expectation.judge.strip():
                self._report("Say what the judge is to look for.", "expect", place, JUDGE)
            elif task.judge_script is None:
                self._require_model(JUDGE_TIER, "Or give the task's script replies under `judge`.", "expect", place)

    def _plan(self, definition: TaskDefinition) -> Plan | None:
        try:
            return make_plan(self._catalog, definition.agent, None)
        except NotFound as error:
            self._report(str(error), "agent")
        except DefinitionError as error:
            self._document.problems += error.problems
        return None

    def _script(self, definition: TaskDefinition, scripts: dict[Path, Script]) -> Script | None:
        if definition.script is None:
            return None
        path = None if "\0" in definition.script else resolve_path(self._document.path.parent, definition.script)
        if path is None or not os.path.isfile(path):  # noqa: PTH113 (this one never raises)
            self._report(
                f"There is no file {definition.script!r}. The path starts from the exam's own folder.", "script"
            )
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


def _without_waiting(script: Script) -> Script:
    """Return the script without its durations, so that an exam runs as fast as it can."""
    return {
        name: [
            Case(when=case.when, turns=[turn.model_copy(update={"duration": None}) for turn in case.turns])
            for case in cases
        ]
        for name, cases in script.items()
    }
