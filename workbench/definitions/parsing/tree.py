"""Builds a document from a parser's events. It does not recurse, so no file can overflow the stack."""

from dataclasses import dataclass, replace

from workbench.definitions.parsing.document import Document, Spot, Where
from workbench.definitions.problems import Problem
from workbench.values import MAX_DEPTH, Json

_VALUE_SIZE = 16
_MAX_SIZE = 16_000_000
TOO_DEEP = f"The data is nested more than {MAX_DEPTH} levels deep. Flatten it."
QUOTE_TEMPLATE = 'YAML reads an unquoted {{...}} as a mapping. Quote the whole value, as in "{{input}}".'


class Unreadable(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass(slots=True)
class Item:
    value: Json
    spot: Spot
    size: int = _VALUE_SIZE
    """With every alias written out."""
    height: int = 0
    is_merge_key: bool = False


@dataclass(slots=True)
class _Open:
    item: Item
    key: Item | None = None
    merged: tuple[tuple[int, Item], ...] = ()
    """Each mapping that `<<` brings in, after how many of the written keys."""


class TreeBuilder:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._open: list[_Open] = []
        self._size = 0

    def begin(self, container: Json, line: int) -> None:
        if len(self._open) >= MAX_DEPTH:
            raise Unreadable(TOO_DEEP, line)
        self._size += _VALUE_SIZE
        self._open.append(_Open(Item(container, Spot(line), height=1)))

    def end(self) -> Item:
        closed = self._open.pop()
        item = closed.item
        if closed.merged:
            _merge(item, closed.merged)
        self._attach(item)
        return item

    def scalar(self, value: Json, spot: Spot, is_merge_key: bool = False) -> Item:
        item = Item(value, spot, _VALUE_SIZE + (len(value) if isinstance(value, str) else 0), 0, is_merge_key)
        self._count(item)
        self._attach(item)
        return item

    def alias(self, item: Item, line: int) -> None:
        if len(self._open) + item.height > MAX_DEPTH:
            raise Unreadable(TOO_DEEP, line)
        copy = replace(item, spot=replace(item.spot, line=line))
        self._count(copy)
        self._attach(copy)

    def _count(self, item: Item) -> None:
        self._size += item.size
        if self._size > _MAX_SIZE:
            message = "The data is too large once it is read and its aliases are expanded. Split the file."
            raise Unreadable(message, item.spot.line)

    def _attach(self, item: Item) -> None:
        if not self._open:
            self._document.data, self._document.root = item.value, item.spot
            return
        parent = self._open[-1]
        holder = parent.item
        holder.size += item.size
        holder.height = max(holder.height, item.height + 1)
        if isinstance(holder.value, list):
            holder.spot.children[len(holder.value)] = item.spot
            holder.value.append(item.value)
        elif parent.key is None:
            parent.key = item
        else:
            self._put(parent, parent.key, item)
            parent.key = None

    def _put(self, parent: _Open, key: Item, item: Item) -> None:
        holder, name = parent.item, _key_text(key)
        if key.is_merge_key:
            sources = [item]
            if isinstance(item.value, list):
                sources = [Item(value, item.spot.children[index]) for index, value in enumerate(item.value)]
            if not all(isinstance(source.value, dict) for source in sources):
                raise Unreadable("'<<' merges mappings only, as in '<<: *shared'.", key.spot.line)
            parent.merged += tuple((len(holder.value), source) for source in sources)
        elif key.height:
            self._report(self._where()[:-1], QUOTE_TEMPLATE, key.spot.line)
            holder.spot.rejected, self._document.intact = True, False
        elif name in holder.value:
            message = f"The key {name!r} is repeated; it is also on line {holder.spot.children[name].line}. Keep one."
            self._report(self._where(), message, key.spot.line)
        else:
            item.spot.line = key.spot.line
            holder.value[name], holder.spot.children[name] = item.value, item.spot

    def _where(self) -> Where:
        return tuple(_key_text(level.key) if level.key else len(level.item.value) for level in self._open)

    def _report(self, where: Where, message: str, line: int) -> None:
        field = ".".join(map(str, where)) or None
        self._document.problems.append(Problem("error", str(self._document.path), line, field, message))


def _merge(item: Item, merged: tuple[tuple[int, Item], ...]) -> None:
    """Merged keys stand where their `<<` does. A written key wins, and after it the earlier source."""
    written, order, done = list(item.value), [], 0
    for place, source in merged:
        order += [*written[done:place], *source.value]
        done = place
        for key in [key for key in source.value if key not in item.value]:
            item.value[key], item.spot.children[key] = source.value[key], source.spot.children[key]
    item.value = {key: item.value[key] for key in (*order, *written[done:])}


def _key_text(key: Item) -> str:
    return key.value if isinstance(key.value, str) else key.spot.spelling or ""
