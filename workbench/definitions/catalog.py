"""Everything that a workspace defines, read and checked."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from workbench.definitions.checks.agents import check_agents
from workbench.definitions.checks.names import Names, listing, needs_definition
from workbench.definitions.checks.tools import resolve_tools
from workbench.definitions.dataflow import GraphShapes, find_warnings
from workbench.definitions.graph.topology import reachable
from workbench.definitions.models import Agent, Skill, Tool
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.loading import Sources, read_sources
from workbench.definitions.parsing.scan import fingerprint
from workbench.definitions.parsing.settings_file import default_settings, read_settings
from workbench.definitions.problems import DefinitionError, Problem, in_order
from workbench.definitions.settings import Settings
from workbench.definitions.signature import ToolFile
from workbench.errors import NotFound, suggest

__all__ = ["Catalog", "Entry", "fingerprint", "load_catalog"]


class Entry(NamedTuple):
    name: str
    kind: Literal["agent", "graph", "team", "tool"]
    description: str
    file: Path | None
    """None for a built-in."""
    errors: int
    """How many errors would refuse a run of it."""


def load_catalog(folder: Path, import_tools: Callable[[Path], ToolFile]) -> "Catalog":
    """Bad files raise nothing here: they become the catalog's problems."""
    folder = folder.absolute()
    settings, document = read_settings(folder)
    sources = read_sources(folder, import_tools)
    names = Names(sources, settings, document)
    names.tools = resolve_tools(folder, sources, names)
    shapes = check_agents(sources.agents, names)
    settings = default_settings() if document.problems else settings
    return Catalog(folder, settings, document.problems, sources, names, shapes)


class Catalog:
    """`agents`, `tools` and `skills` hold what is well formed. That does not make it fit to run."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        settings_problems: list[Problem],
        sources: Sources,
        names: Names,
        shapes: dict[str, GraphShapes],
    ) -> None:
        self.folder = folder
        self.settings = settings
        self.shapes = shapes
        self.agents: dict[str, Agent] = {
            source.name: source.content
            for source in sources.agents
            if source.document.intact and names.agents[source.name] is source.content
        }
        self.tools: dict[str, Tool] = names.tools
        self.skills: dict[str, Skill] = {s.name: s.content for s in sources.skills if s.document.intact}
        self._documents: dict[str, Document] = {source.name: source.document for source in reversed(sources.named)}
        self.files: dict[str, Path] = {name: document.path for name, document in sorted(self._documents.items())}

        self._names, self._sources, self._settings_problems = names, sources, settings_problems
        self._own = _problems_by_name(sources)
        self._errors: dict[str, list[Problem]] = {}
        self._warnings: dict[str, list[Problem]] = {}

    def entries(self) -> list[Entry]:
        """In order of name, with those whose files are broken."""
        agent_names = {source.name for source in self._sources.agents}
        entries = []
        for name in sorted(self._names.known):
            agent = self._names.agents.get(name)
            kind: Literal["agent", "graph", "team", "tool"] = "agent" if name in agent_names else "tool"
            if agent and (agent.graph or agent.delegates):
                kind = "graph" if agent.graph else "team"
            described = agent or self.tools.get(name)
            description = described.description if described else ""
            entries.append(Entry(name, kind, description, self.files.get(name), len(self._errors_of(name))))
        return entries

    def locate(self, name: str, field: str = "") -> tuple[Path, int]:
        """The line of a field such as `graph.nodes.2`, counted as in `agents`, or of the nearest one that holds it."""
        self._require_known(name)
        if name not in self._documents:
            raise NotFound(f"{name} is built in, so it has no file.")
        document = self._documents[name]
        spot = document.root
        for key in field.split("."):
            child = spot.children.get(key) or (spot.children.get(int(key)) if key.isdecimal() else None)
            if child is None:
                break
            spot = child
        return document.path, spot.line

    def problems(self, name: str | None = None) -> list[Problem]:
        """All of them, or all that a run of the name would reach."""
        graphs = [graph for graph in (self.shapes if name is None else self.reach(name)) if graph in self.shapes]
        return in_order([*self._found_on_loading(name), *(p for graph in graphs for p in self._warnings_of(graph))])

    def reach(self, name: str) -> list[str]:
        """The name, then every agent and tool below it."""
        self._require_known(name)
        return reachable(name, lambda user: self._names.uses.get(user, ()))

    def is_fit(self, name: str) -> bool:
        return not self._errors_of(name)

    def require(self, name: str) -> None:
        """Raises NotFound or DefinitionError unless the name is fit to run."""
        if errors := self._errors_of(name):
            raise DefinitionError(errors)
        if reason := needs_definition(name):
            raise DefinitionError([Problem("error", str(self.folder), None, None, reason)])

    def require_settings(self) -> None:
        if errors := [problem for problem in self._settings_problems if problem.severity == "error"]:
            raise DefinitionError(errors)

    def _found_on_loading(self, name: str | None) -> list[Problem]:
        if name is None:
            documents = [source.document for source in (*self._sources.named, *self._sources.skills)]
            found = [*self._sources.loose_problems, *(p for document in documents for p in document.problems)]
        else:
            found = [problem for reached in self.reach(name) for problem in self._own.get(reached, ())]
        return in_order([*self._settings_problems, *found])

    def _errors_of(self, name: str) -> list[Problem]:
        if name not in self._errors:
            self._errors[name] = [problem for problem in self._found_on_loading(name) if problem.severity == "error"]
        return self._errors[name]

    def _warnings_of(self, graph: str) -> list[Problem]:
        """These take a search, which a run does not wait for. A graph with errors gets none."""
        if graph not in self._warnings:
            document = self._documents[graph]
            found = find_warnings(self.shapes[graph]) if document.faultless else ()
            self._warnings[graph] = [document.problem(where, message, "warning") for where, message in found]
        return self._warnings[graph]

    def _require_known(self, name: str) -> None:
        if name not in self._names.known:
            agents = listing({source.name for source in self._sources.agents})
            advice = suggest(name, self._names.known)
            raise NotFound(f"There is no agent or tool named {name!r}.{advice} The agents in {self.folder}: {agents}.")


def _problems_by_name(sources: Sources) -> dict[str, list[Problem]]:
    """A definition also has the problems of the Python tool that it wraps, and an agent those of its skills."""
    own: defaultdict[str, list[Problem]] = defaultdict(list)
    functions: defaultdict[str, list[Problem]] = defaultdict(list)
    skills: defaultdict[str, list[Problem]] = defaultdict(list)
    for problems, group in ((own, sources.named), (functions, sources.functions), (skills, sources.skills)):
        for source in group:
            problems[source.name] += source.document.problems
    for definition in sources.definitions:
        own[definition.name] += functions[definition.content.implementation]
    for agent in sources.agents:
        own[agent.name] += [problem for skill in agent.content.skills for problem in skills[skill]]
    return own
