"""A definition that is being changed, and is not yet saved."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import NamedTuple

from workbench.definitions.graph.expansion import expand
from workbench.definitions.models import END, START, Agent, Graph, Node
from workbench.definitions.parsing.decoding import decode_text
from workbench.definitions.parsing.document import Document, Where
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.parsing.scan import DEFINITION_SUFFIXES
from workbench.definitions.parsing.validation import build
from workbench.definitions.problems import DefinitionError, Problem
from workbench.definitions.saving import problems_if_written
from workbench.definitions.signature import ToolFile
from workbench.definitions.workspace import resolve_path
from workbench.editing.definition_text import DefinitionText
from workbench.editing.encoding import encoded_like
from workbench.editing.schema_file import schema_line
from workbench.errors import StoreError, WorkbenchError
from workbench.files import replace_file
from workbench.tools.checking import problems_of
from workbench.values import Json, JsonObject, to_json

ImportTools = Callable[[Path], ToolFile]

_BLANK = {".json": "{}\n", ".md": "---\n---\n"}


class ChangedOutside(WorkbenchError):
    """The file is no longer what the draft was made from."""


class _Version(NamedTuple):
    data: JsonObject
    text: str
    source: DefinitionText
    """The file as it was opened or saved, from which this text and that of the next change are made."""


class Draft:
    """A definition with changes that can be undone, checked and saved.

    Its text is always made from the file as it was last opened or saved, so a value that is put back leaves no trace.
    """

    def __init__(self, path: Path, stored: bytes | None, text: str) -> None:
        """`stored` holds the bytes of the file, or None if there is no file yet."""
        self.path = path.absolute()
        self._stored = stored
        self._stored_text = text
        source = DefinitionText(self.path, text)
        self._now = _Version(data=source.data, text=text, source=source)
        self._earlier: list[_Version] = []

    @classmethod
    def open(cls, path: Path) -> "Draft":
        """Start a draft from a file. Raises WorkbenchError if the file cannot be read as a definition."""
        _require_format(path)
        if not (document := read_document(path)).readable:
            raise DefinitionError(document.problems)
        stored = _bytes_of(path)
        if stored is None or not _decodes_to(stored, document.text):
            raise ChangedOutside(f"{path} changed while it was being read. Open it again.")
        return cls(path, stored, document.text)

    @classmethod
    def new(cls, path: Path) -> "Draft":
        """Start an empty draft, whose file is made when it is saved."""
        _require_format(path)
        return cls(path, None, _BLANK.get(path.suffix.lower()) or schema_line(path.absolute()))

    @property
    def data(self) -> JsonObject:
        """A copy of the definition as written, with the keys of the format in snake_case."""
        return deepcopy(self._now.data)

    @property
    def text(self) -> str:
        """The text that saving would write."""
        return self._now.text

    @property
    def changed(self) -> bool:
        """Whether the text differs from what was last opened or saved."""
        return self._now.text != self._stored_text

    @property
    def is_stale(self) -> bool:
        """Whether something else has changed the file since it was opened or saved."""
        return _bytes_of(self.path) != self._stored

    def set(self, where: Where, value: Json) -> None:
        """Set a value, and create any missing mappings and lists above it. The index after a list's end appends."""
        self._change(_with(self.data, where, value))

    def delete(self, where: Where) -> None:
        """Delete a value, if it is there."""
        data = self.data
        holder = _at(data, where[:-1])
        if _holds(holder, where[-1]):
            del holder[where[-1]]
            self._change(data)

    def undo(self) -> bool:
        """Take back the last change. Return False if there is none."""
        if not self._earlier:
            return False
        self._now = self._earlier.pop()
        return True

    def problems(self, folder: Path, import_tools: ImportTools) -> list[Problem]:
        """Return the draft's problems, and those that saving it would newly cause in other files.

        This may be called from any thread.
        """
        folder = folder.absolute()
        path = self.path
        if not path.is_relative_to(folder):
            # One of the two may have been reached through a symlink.
            folder = resolve_path(folder, ".")
            path = resolve_path(path.parent, ".") / path.name
        if not path.is_relative_to(folder):
            raise WorkbenchError(f"{self.path} is outside the workspace {folder}. Move it there.")
        return problems_if_written(folder, path, self.text, import_tools, partial(problems_of, folder))

    def agent(self) -> Agent | None:
        """Return the draft as an agent, with its graph's edges written out and its invalid values left out.

        The result is None for a tool definition, and for a graph that cannot be drawn.
        """
        data = self.data
        if "implementation" in data:
            return None
        document = Document(self.path)
        agent = build(Agent, data | {"name": data.get("name") or self.path.stem}, document)
        if agent.graph is None:
            return agent
        graph = _drawable(expand(agent.graph, document))
        if graph is None:
            return None
        return agent.model_copy(update={"graph": graph})

    def save(self, folder: Path, import_tools: ImportTools, *, overwrite: bool = False) -> None:
        """Check the draft and write its file atomically. After an error, the draft and the file are as they were.

        Raises DefinitionError if the draft has errors, and ChangedOutside if something else has changed the file and
        `overwrite` is not set.
        """
        if errors := [problem for problem in self.problems(folder, import_tools) if problem.severity == "error"]:
            raise DefinitionError(errors)
        found = _bytes_of(self.path)
        if found != self._stored and not overwrite:
            if found is None:
                event = "deleted"
            elif self._stored is None:
                event = "created"
            else:
                event = "changed"
            raise ChangedOutside(f"{self.path} was {event} by something else meanwhile, so nothing was saved.")
        text = self.text
        data = encoded_like(self._stored or b"", text)
        if data != found:
            target = resolve_path(self.path.parent, f"./{self.path.name}")
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                replace_file(target, data)
            except OSError as error:
                raise StoreError(f"{self.path} cannot be written: {error.strerror}. It is as it was.") from None
        self._stored = data
        self._stored_text = text
        self._now = self._now._replace(source=DefinitionText(self.path, text))

    def _change(self, data: Json) -> None:
        try:
            data = to_json(data)
        except ValueError as error:
            raise WorkbenchError(f"A definition cannot hold this value: {error}.") from None
        data = DefinitionText(self.path, self.text).with_aliases_followed(data)
        version = self._now._replace(data=data, text=self._now.source.rewritten(data))
        if version != self._now:
            self._earlier.append(self._now)
            self._now = version


def _drawable(graph: Graph) -> Graph | None:
    """Add the nodes that only edges name, so that those edges can be seen and put right.

    Return None if an id is empty, reserved or used twice.
    """
    ids = [node.id for node in graph.nodes]
    edges = graph.edges or []
    named = [edge.source for edge in edges if edge.source != START] + [edge.to for edge in edges if edge.to != END]
    if len(set(ids)) < len(ids) or {"", START, END} & {*ids, *named}:
        return None
    missing = [Node(id=name) for name in dict.fromkeys(named) if name not in ids]
    return graph.model_copy(update={"nodes": [*graph.nodes, *missing]})


def _require_format(path: Path) -> None:
    if path.suffix.lower() not in DEFINITION_SUFFIXES:
        raise WorkbenchError(f"{path} is not a definition. Its name must end in {', '.join(DEFINITION_SUFFIXES)}.")


def _bytes_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise StoreError(f"{path} cannot be read: {error.strerror}.") from None


def _decodes_to(stored: bytes, text: str) -> bool:
    try:
        return decode_text(stored) == text
    except ValueError:
        return False


def _holds(holder: Json, key: str | int) -> bool:
    if isinstance(key, int):
        return isinstance(holder, list) and -len(holder) <= key < len(holder)
    return isinstance(holder, dict) and key in holder


def _at(data: Json, where: Where) -> Json:
    for key in where:
        if not _holds(data, key):
            return None
        data = data[key]
    return data


def _with(holder: Json, where: Where, value: Json) -> Json:
    """Return `holder` with the value set at `where`. Anything in the way that is of the wrong kind is replaced."""
    if not where:
        return value
    key = where[0]
    inner = _with(_at(holder, (key,)), where[1:], value)
    if isinstance(key, str):
        mapping = holder if isinstance(holder, dict) else {}
        return mapping | {key: inner}
    items = holder if isinstance(holder, list) else []
    if _holds(items, key):
        items[key] = inner
    elif key == len(items):
        items.append(inner)
    else:
        raise WorkbenchError(f"There is no item {key} in a list of {len(items)}.")
    return items
