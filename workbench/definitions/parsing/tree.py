"""Builds a document from a parser's events. It does not recurse, so no file can overflow the stack."""

from dataclasses import dataclass, replace

from workbench.definitions.parsing.document import Document, Location, Where
from workbench.definitions.problems import Problem
from workbench.values import MAX_DEPTH, Json

_VALUE_SIZE = 16
_MAX_SIZE = 16_000_000
TOO_DEEP = f"The data is nested more than {MAX_DEPTH} levels deep. Flatten it."
QUOTE_TEMPLATE = 'YAML reads an unquoted {{...}} as a mapping. Quote the whole value, as in "{{input}}".'


class Unreadable(Exception):
    """The file cannot be parsed. `line` says where, if that is known."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass(slots=True)
class ParsedValue:
    """A value that has been read, with its location and what is needed to limit its size."""

    value: Json
    location: Location
    size: int = _VALUE_SIZE
    """Roughly how many bytes it takes with every alias expanded."""
    height: int = 0
    """How many levels of lists and mappings it has, so 0 for a scalar."""
    is_merge_key: bool = False


@dataclass(slots=True)
class _OpenContainer:
    """A list or mapping whose end has not been read yet."""

    parsed: ParsedValue
    key: ParsedValue | None = None
    """The key of a mapping that is waiting for its value."""
    merged: tuple[tuple[int, ParsedValue], ...] = ()
    """Each mapping that `<<` brings in, with the number of keys that were written before it."""


class TreeBuilder:
    """Fills in a document's data and locations as a parser reports each value."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._open: list[_OpenContainer] = []
        self._size = 0

    def begin(self, container: Json, line: int) -> None:
        """Start a list or mapping. `container` is the empty one to fill."""
        if len(self._open) >= MAX_DEPTH:
            raise Unreadable(TOO_DEEP, line)
        self._size += _VALUE_SIZE
        self._open.append(_OpenContainer(ParsedValue(container, Location(line), height=1)))

    def end(self) -> ParsedValue:
        """Finish the innermost list or mapping, and return it."""
        closed = self._open.pop()
        parsed = closed.parsed
        if closed.merged:
            _merge(parsed, closed.merged)
        self._attach(parsed)
        return parsed

    def scalar(self, value: Json, location: Location, is_merge_key: bool = False) -> ParsedValue:
        """Add a key, or a value that is neither a list nor a mapping, and return it."""
        parsed = ParsedValue(value, location, is_merge_key=is_merge_key)
        if isinstance(value, str):
            parsed.size += len(value)
        self._count(parsed)
        self._attach(parsed)
        return parsed

    def alias(self, parsed: ParsedValue, line: int) -> None:
        """Add a value that was read earlier once more, on this line."""
        if len(self._open) + parsed.height > MAX_DEPTH:
            raise Unreadable(TOO_DEEP, line)
        copy = replace(parsed, location=replace(parsed.location, line=line))
        self._count(copy)
        self._attach(copy)

    def _count(self, parsed: ParsedValue) -> None:
        self._size += parsed.size
        if self._size > _MAX_SIZE:
            message = "The data is too large once it is read and its aliases are expanded. Split the file."
            raise Unreadable(message, parsed.location.line)

    def _attach(self, parsed: ParsedValue) -> None:
        if not self._open:
            self._document.data = parsed.value
            self._document.root = parsed.location
            return
        parent = self._open[-1]
        holder = parent.parsed
        holder.size += parsed.size
        holder.height = max(holder.height, parsed.height + 1)
        if isinstance(holder.value, list):
            holder.location.children[len(holder.value)] = parsed.location
            holder.value.append(parsed.value)
        elif parent.key is None:
            parent.key = parsed
        else:
            self._put(parent, parent.key, parsed)
            parent.key = None

    def _put(self, parent: _OpenContainer, key: ParsedValue, parsed: ParsedValue) -> None:
        holder = parent.parsed
        name = _key_text(key)
        if key.is_merge_key:
            sources = [parsed]
            if isinstance(parsed.value, list):
                sources = [
                    ParsedValue(value, parsed.location.children[index]) for index, value in enumerate(parsed.value)
                ]
            if not all(isinstance(source.value, dict) for source in sources):
                raise Unreadable("'<<' merges mappings only, as in '<<: *shared'.", key.location.line)
            parent.merged += tuple((len(holder.value), source) for source in sources)
        elif key.height > 0:  # A mapping as a key is what YAML makes of an unquoted {{template}}.
            self._report(self._where()[:-1], QUOTE_TEMPLATE, key.location.line)
            holder.location.rejected = True
            self._document.intact = False
        elif name in holder.value:
            message = (
                f"The key {name!r} is repeated; it is also on line {holder.location.children[name].line}. Keep one."
            )
            self._report(self._where(), message, key.location.line)
        else:
            parsed.location.line = key.location.line
            holder.value[name] = parsed.value
            holder.location.children[name] = parsed.location

    def _where(self) -> Where:
        return tuple(_key_text(level.key) if level.key else len(level.parsed.value) for level in self._open)

    def _report(self, where: Where, message: str, line: int) -> None:
        field = ".".join(map(str, where)) or None
        self._document.problems.append(Problem("error", str(self._document.path), line, field, message))


def _merge(parsed: ParsedValue, merged: tuple[tuple[int, ParsedValue], ...]) -> None:
    """Add merged keys where their `<<` stands. A written key wins, and after it the earlier source."""
    written = list(parsed.value)
    order: list[str] = []
    placed = 0
    for position, source in merged:
        order += [*written[placed:position], *source.value]
        placed = position
        for key in source.value:
            if key not in parsed.value:
                parsed.value[key] = source.value[key]
                parsed.location.children[key] = source.location.children[key]
    order += written[placed:]
    parsed.value = {key: parsed.value[key] for key in order}


def _key_text(key: ParsedValue) -> str:
    if isinstance(key.value, str):
        return key.value
    return key.location.spelling or ""
