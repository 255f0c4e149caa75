"""Parses flow text: arrows between node ids, and `fanout` declarations."""

import re
from dataclasses import dataclass, field
from itertools import product

from workbench.definitions.models import END, START
from workbench.definitions.parsing.validation import snake_case
from workbench.errors import suggest
from workbench.values import JsonObject

_SPACE = re.compile(r"\s*(?:#.*)?")
_ID = re.compile(r"(?:[\w.]|-(?!>))+")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_ROUTE = re.compile(r"(?:[^-#?,]|-(?!>))+")
_CONDITION_PART = re.compile(rf"""{_STRING.pattern}|[^"']""")
_FANOUT_KEYS = ("over", "into", "concurrency", "on_item_error")
_MAX_EDGES = 100_000


@dataclass
class Flow:
    """Holds what flow text declares. Each `int` here is the index of a line in that text."""

    edges: list[tuple[int, JsonObject]] = field(default_factory=list)
    mentions: dict[str, int] = field(default_factory=dict)
    """The first line on which each name stands."""
    fanouts: dict[str, tuple[int, JsonObject]] = field(default_factory=dict)
    errors: list[tuple[int, str]] = field(default_factory=list)
    doubtful: set[str] = field(default_factory=set)
    """Names on lines with errors, which may not be nodes at all, or may lack their declaration."""

    @property
    def order(self) -> list[str]:
        """List the nodes as they first stand left of an arrow, and then the rest as they first appear."""
        listed = dict.fromkeys([*(edge["from"] for _, edge in self.edges), *self.mentions])
        return [node for node in listed if node not in (START, END)]


class _FlowSyntaxError(Exception):
    """A line of flow text cannot be parsed."""


def parse_flow(text: str) -> Flow:
    """Parse flow text. A bad line raises nothing: it adds to the result's `errors`."""
    flow = Flow()
    for index, source in enumerate(text.split("\n")):
        try:
            _LineParser(flow, index, source).parse()
        except _FlowSyntaxError as error:
            flow.errors.append((index, f"{error} In: {source.strip()[:120]}"))
            flow.doubtful.update(_ID.findall(source))
    return flow


class _LineParser:
    """Parses one line, and adds what it declares to the flow."""

    def __init__(self, flow: Flow, index: int, source: str) -> None:
        self._flow = flow
        self._index = index
        self._source = source
        self._position = 0

    def parse(self) -> None:
        if self._at_end():
            return
        sources = self._ids()
        if len(sources) == 1 and not self._source.startswith("=>", self._position) and self._accept("="):
            self._fanout(sources[0])
            return
        while True:
            guard = self._arrow()
            targets = self._ids()
            if len(self._flow.edges) + len(sources) * len(targets) > _MAX_EDGES:
                raise _FlowSyntaxError(f"The flow has more than {_MAX_EDGES:,} edges. Split the graph.")
            for source, target in product(sources, targets):
                self._flow.edges.append((self._index, {"from": source, "to": target, **guard}))
            sources = targets
            if self._at_end():
                return

    def _ids(self) -> list[str]:
        ids = [self._require(_ID, "a node id")]
        while self._accept(","):
            ids.append(self._require(_ID, "a node id"))
        for node in ids:
            self._flow.mentions.setdefault(node, self._index)
        return ids

    def _arrow(self) -> JsonObject:
        guard = {}
        if self._accept("?"):
            if self._accept("("):
                guard["condition"] = self._condition()
            else:
                guard["route"] = self._string() or self._require(_ROUTE, "a route or a (condition) after '?'").strip()
        if not self._accept("->"):
            raise self._expected("an arrow (->, ?route-> or ?(condition)->)")
        return guard

    def _condition(self) -> str:
        start = self._position
        depth = 1
        while found := _CONDITION_PART.match(self._source, self._position):
            self._position = found.end()
            if found[0] == "(":
                depth += 1
            elif found[0] == ")":
                depth -= 1
            if depth == 0:
                return self._source[start : found.start()].strip()
        raise _FlowSyntaxError("The condition is not closed. Check its quotes, and end it with ')->'.")

    def _fanout(self, node: str) -> None:
        if not (self._accept("fanout") and self._accept("(")):
            raise self._expected('fanout(ref, over="...")')
        keys: JsonObject = {"ref": self._string() or self._require(_ID, "the agent or tool to run for each item")}
        while self._accept(",") and not self._source[self._position :].lstrip().startswith(")"):
            key = snake_case(self._require(_ID, "a setting such as over"))
            if key not in _FANOUT_KEYS:
                raise _FlowSyntaxError(
                    f"fanout takes {', '.join(_FANOUT_KEYS)}, not {key!r}.{suggest(key, _FANOUT_KEYS)}"
                )
            if key in keys:
                raise _FlowSyntaxError(f"{key!r} is repeated.")
            if not self._accept("="):
                raise self._expected(f"'=' after {key}")
            value = self._string() or self._require(_ID, f"a value for {key}")
            if key == "concurrency" and re.fullmatch(r"-?[0-9]{1,9}", value):
                keys[key] = int(value)
            else:
                keys[key] = value
        if not self._accept(")"):
            raise self._expected("',' or ')'")
        if not self._at_end():
            raise self._expected("the end of the line")
        if "over" not in keys:
            raise _FlowSyntaxError('fanout needs over="...", the list to work through.')
        if node in (START, END):
            raise _FlowSyntaxError(f"{node} cannot be a node id.")
        if node in self._flow.fanouts:
            raise _FlowSyntaxError(f"{node!r} is declared twice.")
        self._flow.fanouts[node] = (self._index, keys)

    def _string(self) -> str | None:
        quoted = self._match(_STRING)
        if quoted is None:
            return None
        return re.sub(r"""\\(["'\\])""", r"\1", quoted[1:-1])

    def _at_end(self) -> bool:
        """Skip spaces and any comment, and say whether that was the rest of the line."""
        if found := _SPACE.match(self._source, self._position):
            self._position = found.end()
        return self._position == len(self._source)

    def _accept(self, text: str) -> bool:
        if self._at_end() or not self._source.startswith(text, self._position):
            return False
        self._position += len(text)
        return True

    def _match(self, pattern: re.Pattern[str]) -> str | None:
        if self._at_end() or not (found := pattern.match(self._source, self._position)):
            return None
        self._position = found.end()
        return found[0]

    def _require(self, pattern: re.Pattern[str], what: str) -> str:
        if (text := self._match(pattern)) is None:
            raise self._expected(what)
        return text

    def _expected(self, what: str) -> _FlowSyntaxError:
        found = "the end of the line" if self._at_end() else repr(self._source[self._position : self._position + 20])
        return _FlowSyntaxError(f"Expected {what}, but found {found}.")
