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
from workbench.evals.expectations import Readable
from workbench.providers.endpoint import endpoint_of
from workbench.records.plan import Plan
from workbench.values import Json, JsonObject

JUDGE, JUDGE_TIER = "judge", "default"


class Judged(Model):
    judge: str


class Written(Model):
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
    file: Path
    written: Written
    script: Script | None
    calls_models: bool = False
    acting_tools: frozenset[str] = frozenset()
    """Those within its reach that must not be repeated."""

    @property
    def judge_script(self) -> Script | None:
        return self.script if self.script and JUDGE in self.script else None


def find_tasks(catalog: Catalog, home: Path, name: str | None) -> list[Task]:
    """`name` is an exam file's stem, an agent or a task. Faults in exams that it does not choose are passed over."""
    catalog.require_settings()
    documents = [read_document(file) for file in exam_files(catalog.folder, home)]
    written = {document: build_list(Written, document.data, document) for document in documents}
    chosen = [
        (document, index, task)
        for document in documents
        for index, task in enumerate(written[document])
        if name in (None, document.path.stem, task.agent, task.name)
    ]
    scripts: dict[Path, Script] = {}
    tasks = [_Check(catalog, document, index).task(task, scripts) for document, index, task in chosen]
    for document in documents:
        if document.data == []:
            document.report((), "This exam has no tasks. Add one, or remove the file.")
        names = [task.name for task in written[document]]
        for index in (index for index, each in enumerate(names) if each in names[:index]):
            document.report((index, "name"), f"Another task here is named {names[index]!r}. Rename one.")

    used = {document for document, _, _ in chosen}
    concerned = [d for d in documents if d in used or name in (None, d.path.stem)] or documents
    if problems := [problem for document in concerned for problem in document.problems]:
        raise DefinitionError(in_order(problems))
    if not documents:
        raise NotFound(
            f"There are no exams in {catalog.folder}. Write one in a folder named exams/, "
            "or make one from a run with `workbench exam --from RUN`."
        )
    if not tasks:
        known = {word for d in documents for task in written[d] for word in (d.path.stem, task.agent, task.name)}
        stems = ", ".join(sorted({document.path.stem for document in documents}))
        raise NotFound(
            f"No exam, agent with an exam or task is named {name!r}.{suggest(name or '', known)} The exams: {stems}."
        )
    return tasks


class _Check:
    def __init__(self, catalog: Catalog, document: Document, index: int) -> None:
        self._catalog, self._document, self._index = catalog, document, index

    def task(self, written: Written, scripts: dict[Path, Script]) -> Task:
        """`scripts` holds those that were read for earlier tasks."""
        task = Task(self._document.path, written, self._script(written, scripts))
        plan = self._plan(written)
        if plan and written.script is None:
            for tier in sorted({speaker.tier for speaker in plan.models.values()}):
                self._require_model(tier, "Or give the task a `script`.", "agent")
        people = self._catalog.settings.people
        if written.person is not None and people and written.person not in people:
            self._report(
                f"There is no person {written.person!r} in workbench.toml. Use: {', '.join(people)}.", "person"
            )
        self._answers(written, plan)
        self._expectations(task)
        judged = task.judge_script is None and any(isinstance(each, Judged) for each in written.expect)
        calls_models = judged or bool(plan and plan.models and written.script is None)
        acting = (tool.name for tool in (plan.tools.values() if plan else ()) if tool.acts and not tool.idempotent)
        return replace(task, calls_models=calls_models, acting_tools=frozenset(acting))

    def _answers(self, written: Written, plan: Plan | None) -> None:
        topology = plan.topologies.get(written.agent) if plan else None
        for path, answer in written.answers.items():
            node = node_of(path)
            if not all(isinstance(a, str | int | float) for a in (answer if isinstance(answer, list) else [answer])):
                self._report("An answer is text, or a list of texts.", "answers", path)
            elif topology and node not in topology.nodes:
                message = f"{written.agent} has no node {node!r}, so nothing asks there."
                self._report(message + suggest(node, topology.nodes), "answers", path)

    def _expectations(self, task: Task) -> None:
        if not task.written.expect:
            self._report(
                "This task expects nothing, so it could never fail. Add a line such as status == 'done'.", "expect"
            )
        readable = Readable(self._catalog, task.written.agent)
        for place, expectation in enumerate(task.written.expect):
            if isinstance(expectation, str):
                if fault := readable.fault_in(expectation):
                    self._report(fault, "expect", place)
            elif not expectation.judge.strip():
                self._report("Say what the judge is to look for.", "expect", place, JUDGE)
            elif task.judge_script is None:
                self._require_model(JUDGE_TIER, "Or give the task's script replies under `judge`.", "expect", place)

    def _plan(self, written: Written) -> Plan | None:
        try:
            return make_plan(self._catalog, written.agent, None)
        except NotFound as error:
            self._report(str(error), "agent")
        except DefinitionError as error:
            self._document.problems += error.problems
        return None

    def _script(self, written: Written, scripts: dict[Path, Script]) -> Script | None:
        if written.script is None:
            return None
        path = None if "\0" in written.script else resolve_path(self._document.path.parent, written.script)
        if path is None or not os.path.isfile(path):  # noqa: PTH113 (this one never raises)
            self._report(f"There is no file {written.script!r}. The path starts from the exam's own folder.", "script")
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
    return {
        speaker: [
            Case(when=case.when, turns=[turn.model_copy(update={"duration": None}) for turn in case.turns])
            for case in cases
        ]
        for speaker, cases in script.items()
    }
