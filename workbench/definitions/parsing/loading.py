"""Reads every file of a workspace, and gives each definition its name."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Generic, TypeVar

from workbench.definitions.builtins import MCP, RESERVED_NAMES
from workbench.definitions.foreign.mcp_json import server_definitions
from workbench.definitions.foreign.skills import skill_data
from workbench.definitions.foreign.subagents import Available, agent_data
from workbench.definitions.graph.expansion import expand
from workbench.definitions.models import Agent, Skill, ToolDefinition
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.includes import find_included
from workbench.definitions.parsing.reading import has_front_matter, read_document, require_regular_file
from workbench.definitions.parsing.scan import scan
from workbench.definitions.parsing.settings_file import read_settings
from workbench.definitions.parsing.tree import Unreadable
from workbench.definitions.parsing.validation import build
from workbench.definitions.problems import Problem
from workbench.definitions.signature import Signature, ToolFile
from workbench.values import Json, clean_text

T = TypeVar("T", covariant=True)

_NAME_LINE = re.compile(r"""^(?:name|[{ \t]{0,4}"name")[ \t]*:[ \t]*["']?([\w.-]+)["']?,?[ \t]*$""", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Source(Generic[T]):
    """One named thing and its document. Each Python tool has a document of its own, to hold its problems."""

    name: str
    document: Document
    content: T
    included: bool = False
    """Its file belongs to another program, so it is never written."""


@dataclass
class Sources:
    """Holds everything that was read from a workspace, before references between files are checked."""

    agents: list[Source[Agent]] = field(default_factory=list)
    definitions: list[Source[ToolDefinition]] = field(default_factory=list)
    functions: list[Source[Signature | None]] = field(default_factory=list)
    """The content is None where the file failed to import."""
    skills: list[Source[Skill]] = field(default_factory=list)
    loose_problems: list[Problem] = field(default_factory=list)
    """Problems of a folder or of a whole Python file, which may define no name to hold them."""

    @property
    def named(self) -> list[Source[object]]:
        """List the tools and agents, which all share one set of names."""
        return [*self.functions, *self.definitions, *self.agents]


def read_sources(
    workspace: Path, import_tools: Callable[[Path], ToolFile], *, given: Iterable[str] = (), copy_of: Path | None = None
) -> Sources:
    """Read every definition, Python tool and skill that the workspace holds or includes, and report names that clash.

    `given` names the tools that a program will add. If the workspace is a copy, `include` starts at the original.
    """
    settings, settings_document = read_settings(workspace)
    found = scan(workspace)
    included = find_included(copy_of or workspace, settings, settings_document)
    sources = Sources(loose_problems=[*found.problems, *included.problems])
    for path in found.python:
        _add_functions(sources, path, import_tools)
    markdown = [path for path in found.definitions if path.suffix.lower() == ".md"]
    for path in found.definitions:
        if path.suffix.lower() != ".md":
            _add_definition(sources, read_document(path))
    own_agents = [read_document(path) for path in markdown if has_front_matter(path)]
    sources.skills = [_skill(read_document(path)) for path in found.skills]

    subagents = [read_document(path) for path in included.agents if has_front_matter(path)]
    agent_names = {source.name for source in sources.agents}
    agent_names |= {_name(document, document.path.stem) for document in (*own_agents, *subagents)}
    taken = {source.name: source.document.path for source in sources.named}
    taken |= {_name(document, document.path.stem): document.path for document in own_agents}
    skills = [_skill(read_document(path), included=True) for path in included.skills]
    sources.skills += _with_free_names(sources, skills, {skill.name: skill.document.path for skill in sources.skills})
    sources.definitions += _with_free_names(sources, _servers(sources, included.servers, agent_names), taken)

    # Markdown agents come last, as what their tools and skills mean depends on all the rest.
    available = Available(
        tools={*given, *(source.name for source in (*sources.functions, *sources.definitions))},
        servers={source.name for source in sources.definitions if source.content.implementation == MCP.name},
        skills={skill.name for skill in sources.skills},
        tiers=settings.models,
    )
    sources.agents += (_markdown_agent(document, available, included=False) for document in own_agents)
    sources.agents.sort(key=lambda source: source.document.path)
    agents = [_markdown_agent(document, available, included=True) for document in subagents]
    sources.agents += _with_free_names(sources, agents, taken)

    _report_clashes(sources.named)
    _report_clashes(list(sources.skills))
    for source in sources.named:
        if source.name in RESERVED_NAMES:
            source.document.report(("name",), f"{source.name!r} is the name of a built-in tool. Choose another.")
    return sources


def _add_functions(sources: Sources, path: Path, import_tools: Callable[[Path], ToolFile]) -> None:
    try:
        require_regular_file(path)
        file = import_tools(path)
    except Unreadable as error:
        file = ToolFile((), Problem("error", str(path), None, None, str(error)))
    problems = []
    if file.problem:
        problems.append(file.problem)
    sources.loose_problems += problems
    signatures: dict[str, Signature | None] = dict.fromkeys(file.names)
    signatures |= {signature.name: signature for signature in file.signatures}
    for name, signature in signatures.items():
        document = Document(path)
        if signature:
            document.root.line = signature.line
        else:
            document.problems += problems
        sources.functions.append(Source(name, document, signature))


def _add_definition(sources: Sources, document: Document) -> None:
    if document.data is None:
        document.reject((), "The file is empty. Write a definition in it, or remove it.")
    name = _name(document, document.path.stem)
    data = document.data
    if isinstance(data, dict):
        data = data | {"name": name}
    # A mistyped `implementation` should not make every other key of a tool definition look wrong.
    if isinstance(data, dict) and get_close_matches("implementation", data, cutoff=0.85):
        sources.definitions.append(Source(name, document, build(ToolDefinition, data, document)))
    else:
        sources.agents.append(Source(name, document, _agent(document, data)))


def _markdown_agent(document: Document, available: Available, *, included: bool) -> Source[Agent]:
    name = _name(document, document.path.stem)
    data = document.data
    if isinstance(data, dict):
        data = agent_data(document, data, available, included=included) | {"name": name}
    return Source(name, document, _agent(document, data), included)


def _agent(document: Document, data: Json) -> Agent:
    agent = build(Agent, data, document)
    if document.body:
        if agent.system_prompt:
            document.report(("system_prompt",), "The Markdown body is the system prompt. Remove this key.")
        agent = agent.model_copy(update={"system_prompt": document.body})
    if agent.graph:
        agent = agent.model_copy(update={"graph": expand(agent.graph, document)})
    return agent


def _servers(sources: Sources, files: list[Path], agent_names: set[str]) -> list[Source[ToolDefinition]]:
    servers = []
    for file in map(read_document, files):
        for name, document in server_definitions(file, taken=agent_names | RESERVED_NAMES):
            servers.append(Source(name, document, build(ToolDefinition, document.data, document), included=True))
        sources.loose_problems += file.problems
    return servers


def _with_free_names(sources: Sources, included: list[Source[T]], taken: dict[str, Path]) -> list[Source[T]]:
    """Return the included things whose names are not taken, and take those. They cannot be renamed from here."""
    free = []
    for source in included:
        document = source.document
        holder = taken.get(source.name)
        if holder is None:
            taken[source.name] = document.path
            free.append(source)
        elif os.path.realpath(holder) != os.path.realpath(document.path):
            message = f"Left out: {source.name!r}. {holder} has that name too, and is used instead."
            sources.loose_problems.append(document.problem(("name",), message, "warning"))
    return free


def _skill(document: Document, *, included: bool = False) -> Source[Skill]:
    name = _name(document, document.path.parent.name)
    data: Json = document.data
    if isinstance(data, dict):
        if "instructions" in data:
            document.report(("instructions",), "The Markdown body holds the instructions. Remove this key.")
        data = skill_data(document, data) | {"name": name, "instructions": document.body}
    return Source(name, document, build(Skill, data, document), included)


def _name(document: Document, default: str) -> str:
    """Find the definition's name. A file that cannot be parsed gets its likely one, so its users are not blamed."""
    if not document.readable and (found := _NAME_LINE.search(document.text)):
        return found[1]
    name = document.data.get("name") if isinstance(document.data, dict) else None
    if isinstance(name, str) and name.strip() and name.isprintable():
        return name
    if name is not None:
        document.reject(("name",), "A name is one line of text. If it looks like a number, quote it.")
    return clean_text(default)


def _report_clashes(sources: list[Source[object]]) -> None:
    first: dict[str, Document] = {}
    for source in sources:
        document = source.document
        other = first.setdefault(source.name, document)
        if other is not document:
            message = f"The name {source.name!r} is defined in both {other.path} and {document.path}. Rename one."
            document.problems.append(Problem("error", str(document.path), document.line(("name",)), "name", message))
