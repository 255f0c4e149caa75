"""Loads everything that a workspace defines, and checks it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from workbench.definitions.checks.agents import check_agents
from workbench.definitions.checks.names import SymbolTable, listing, needs_definition
from workbench.definitions.checks.notify import check_notify
from workbench.definitions.checks.telemetry import check_telemetry
from workbench.definitions.checks.tools import resolve_tools
from workbench.definitions.checks.triggers import check_triggers
from workbench.definitions.dataflow import GraphShapes, find_warnings
from workbench.definitions.given_tools import add_given_tools
from workbench.definitions.graph.topology import reachable
from workbench.definitions.models import Agent, Skill, Tool
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.includes import advice_to_include, included_stamps
from workbench.definitions.parsing.loading import Source, Sources, read_sources
from workbench.definitions.parsing.scan import fingerprint as own_fingerprint
from workbench.definitions.parsing.settings_file import default_settings, read_settings
from workbench.definitions.problems import DefinitionError, Problem, in_order
from workbench.definitions.settings import Settings
from workbench.definitions.signature import Signature, ToolFile
from workbench.errors import NotFound, suggest

__all__ = ["Catalog", "Entry", "fingerprint", "load_catalog"]


EntryKind: TypeAlias = Literal["agent", "graph", "team", "tool"]


class Entry(NamedTuple):
    """Sums up one agent or tool for a listing."""

    name: str
    kind: EntryKind
    description: str
    file: Path | None
    """The file that defines it, or None for a built-in."""
    errors: int
    """How many errors would refuse a run of it."""


def fingerprint(folder: Path) -> Hashable:
    """Return a value that changes whenever loading the catalog could give something else."""
    return own_fingerprint(folder), included_stamps(folder)


def load_catalog(
    folder: Path,
    import_tools: Callable[[Path], ToolFile],
    given: Sequence[Signature] = (),
    *,
    copy_of: Path | None = None,
) -> "Catalog":
    """Read and check every file of a workspace. A bad file raises nothing: it adds to the catalog's problems.

    If the folder is a copy of a workspace, `copy_of` is the original, from which the included files are found.
    """
    folder = folder.absolute()
    settings, document = read_settings(folder)
    sources = read_sources(folder, import_tools, given=[each.name for each in given], copy_of=copy_of)
    add_given_tools(folder, sources, given)
    names = SymbolTable(sources, settings, document)
    names.tools = resolve_tools(folder, sources, names)
    shapes = check_agents(sources.agents, names)
    sources.loose_problems += check_notify(settings, document, names)
    sources.loose_problems += check_telemetry(settings.telemetry, document)
    trigger_problems = check_triggers(settings, document, names)
    if document.problems:
        settings = default_settings()
    return Catalog(folder, settings, document.problems, sources, names, shapes, trigger_problems)


class Catalog:
    """Holds the agents, tools and skills of a workspace, and the problems found in them.

    `agents`, `tools` and `skills` hold whatever is well formed, which may still be unfit to run: see `require`.
    """

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        settings_problems: list[Problem],
        sources: Sources,
        names: SymbolTable,
        shapes: dict[str, GraphShapes],
        trigger_problems: dict[str, list[Problem]],
    ) -> None:
        self.folder = folder
        self.settings = settings
        self.shapes = shapes
        self.trigger_problems = trigger_problems
        """The problems of each trigger, which stop nothing but that trigger."""
        self.agents: dict[str, Agent] = {
            source.name: source.content
            for source in sources.agents
            if source.document.intact and names.agents[source.name] is source.content
        }
        self.tools: dict[str, Tool] = names.tools
        self.skills: dict[str, Skill] = {s.name: s.content for s in sources.skills if s.document.intact}
        self.skill_folders: dict[str, Path] = {s.name: s.document.path.parent for s in sources.skills}
        self._included = {source.document.path for source in sources.named if source.included}
        # Where two files define one name, the first wins.
        self._documents: dict[str, Document] = {source.name: source.document for source in reversed(sources.named)}
        self.files: dict[str, Path] = {name: document.path for name, document in sorted(self._documents.items())}

        self._names = names
        self._sources = sources
        self._settings_problems = settings_problems
        self._problems_by_name = _problems_by_name(sources)
        self._errors: dict[str, list[Problem]] = {}
        self._warnings: dict[str, list[Problem]] = {}

    def entries(self) -> list[Entry]:
        """List every agent and tool in order of name, including those whose files are broken."""
        agent_names = {source.name for source in self._sources.agents}
        entries = []
        for name in sorted(self._names.known):
            agent = self._names.agents.get(name)
            kind: EntryKind
            if agent and agent.graph:
                kind = "graph"
            elif agent and agent.delegates:
                kind = "team"
            elif name in agent_names:
                kind = "agent"
            else:
                kind = "tool"
            definition = agent or self.tools.get(name)
            entries.append(
                Entry(
                    name=name,
                    kind=kind,
                    description=definition.description if definition else "",
                    file=self.files.get(name),
                    errors=len(self._errors_of(name)),
                )
            )
        return entries

    def locate(self, name: str, field: str = "") -> tuple[Path, int]:
        """Return the file and line of a field such as `graph.nodes.2`, or of the nearest field that holds it.

        Indexes count as in `agents`, where a flow has been written out as nodes and edges.
        """
        self._require_known(name)
        if name not in self._documents:
            raise NotFound(f"{name} is built in, so it has no file.")
        document = self._documents[name]
        location = document.root
        for key in field.split("."):
            child = location.children.get(key)
            if child is None and key.isdecimal():
                child = location.children.get(int(key))
            if child is None:
                break
            location = child
        return document.path, location.line

    def is_included(self, path: Path) -> bool:
        """Say whether the file is one that is read in place and never written."""
        return path in self._included

    def problems(self, name: str | None = None) -> list[Problem]:
        """List every problem or, given a name, those that a run of it would reach."""
        names = list(self.shapes) if name is None else self.reach(name)
        warnings = [warning for graph in names if graph in self.shapes for warning in self._warnings_of(graph)]
        return in_order([*self._found_on_loading(name), *warnings])

    def reach(self, name: str) -> list[str]:
        """List the name, and then every agent and tool that it can call at any depth."""
        self._require_known(name)
        return reachable(name, lambda user: self._names.uses.get(user, ()))

    def is_fit(self, name: str) -> bool:
        """Say whether the name and all that it reaches are free of errors."""
        return not self._errors_of(name)

    def require(self, name: str) -> None:
        """Raise NotFound or DefinitionError unless the name is fit to run."""
        if errors := self._errors_of(name):
            raise DefinitionError(errors)
        if name in self._names.builtins and (reason := needs_definition(name)):
            raise DefinitionError([Problem("error", str(self.folder), None, None, reason)])

    def require_settings(self) -> None:
        """Raise DefinitionError if `workbench.toml` has errors."""
        if errors := [problem for problem in self._settings_problems if problem.severity == "error"]:
            raise DefinitionError(errors)

    def _found_on_loading(self, name: str | None) -> list[Problem]:
        if name is None:
            documents = [source.document for source in (*self._sources.named, *self._sources.skills)]
            found = [*self._sources.loose_problems, *(p for document in documents for p in document.problems)]
            found += [problem for problems in self.trigger_problems.values() for problem in problems]
        else:
            found = [problem for reached in self.reach(name) for problem in self._problems_by_name.get(reached, ())]
        return in_order([*self._settings_problems, *found])

    def _errors_of(self, name: str) -> list[Problem]:
        if name not in self._errors:
            self._errors[name] = [problem for problem in self._found_on_loading(name) if problem.severity == "error"]
        return self._errors[name]

    def _warnings_of(self, graph: str) -> list[Problem]:
        """Find warnings only when asked, as they take a search that a run should not wait for."""
        if graph not in self._warnings:
            document = self._documents[graph]
            if document.has_errors:
                return []
            found = find_warnings(self.shapes[graph])
            self._warnings[graph] = [document.problem(where, message, "warning") for where, message in found]
        return self._warnings[graph]

    def _require_known(self, name: str) -> None:
        if name not in self._names.known:
            agents = listing({source.name for source in self._sources.agents})
            advice = suggest(name, self._names.known)
            message = f"There is no agent or tool named {name!r}.{advice} The agents in {self.folder}: {agents}."
            raise NotFound(f"{message} {advice_to_include(self.folder) or ''}".rstrip())


def _problems_by_name(sources: Sources) -> dict[str, list[Problem]]:
    """Give each name its own problems, those of the Python tool that it wraps, and those of its skills."""
    problems = _grouped_problems(sources.named)
    of_functions = _grouped_problems(sources.functions)
    of_skills = _grouped_problems(sources.skills)
    for definition in sources.definitions:
        problems[definition.name] += of_functions[definition.content.implementation]
    for agent in sources.agents:
        for skill in agent.content.skills:
            problems[agent.name] += of_skills[skill]
    return problems


def _grouped_problems(sources: Iterable[Source[object]]) -> defaultdict[str, list[Problem]]:
    problems: defaultdict[str, list[Problem]] = defaultdict(list)
    for source in sources:
        problems[source.name] += source.document.problems
    return problems
