"""Reads every file of a workspace, and gives each definition its name."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Generic, TypeVar

from workbench.definitions.builtins import RESERVED_NAMES
from workbench.definitions.graph.expansion import expand
from workbench.definitions.models import Agent, Skill, ToolDefinition
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.reading import has_front_matter, read_document, require_regular_file
from workbench.definitions.parsing.scan import scan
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


def read_sources(workspace: Path, import_tools: Callable[[Path], ToolFile]) -> Sources:
    """Read every definition, Python tool and skill in the workspace, and report names that clash."""
    found = scan(workspace)
    sources = Sources(loose_problems=found.problems)
    for path in found.python:
        _add_functions(sources, path, import_tools)
    for path in found.definitions:
        if path.suffix.lower() != ".md" or has_front_matter(path):
            _add_definition(sources, read_document(path))
    sources.skills = [_skill(read_document(path)) for path in found.skills]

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
    if document.body is None and isinstance(data, dict) and get_close_matches("implementation", data, cutoff=0.85):
        sources.definitions.append(Source(name, document, build(ToolDefinition, data, document)))
        return
    agent = build(Agent, data, document)
    if document.body:
        if agent.system_prompt:
            document.report(("system_prompt",), "The Markdown body is the system prompt. Remove this key.")
        agent = agent.model_copy(update={"system_prompt": document.body})
    if agent.graph:
        agent = agent.model_copy(update={"graph": expand(agent.graph, document)})
    sources.agents.append(Source(name, document, agent))


def _skill(document: Document) -> Source[Skill]:
    name = _name(document, document.path.parent.name)
    data: Json = document.data
    if isinstance(data, dict):
        if "instructions" in data:
            document.report(("instructions",), "The Markdown body holds the instructions. Remove this key.")
        data = data | {"name": name, "instructions": document.body}
    return Source(name, document, build(Skill, data, document))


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
