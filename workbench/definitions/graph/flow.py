"""Parses flow text: arrows between node ids, and `fanout` declarations."""

import re
from dataclasses import dataclass, field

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
    edges: list[tuple[int, JsonObject]] = field(default_factory=list)
    """Each with the index of its line, like everything else here."""
    mentions: dict[str, int] = field(default_factory=dict)
    fanouts: dict[str, tuple[int, JsonObject]] = field(default_factory=dict)
    errors: list[tuple[int, str]] = field(default_factory=list)
    doubtful: set[str] = field(default_factory=set)
    """Names on lines with errors, which may not be nodes at all, or may lack their declaration."""

    @property
    def order(self) -> list[str]:
        """The nodes as they first stand left of an arrow, then the rest as they first appear."""
        listed = dict.fromkeys([*(edge["from"] for _, edge in self.edges), *self.mentions])
        return [node for node in listed if node not in (START, END)]


class _Mistake(Exception):
    pass


def parse_flow(text: str) -> Flow:
    flow = Flow()
    for index, source in enumerate(text.split("\n")):
        try:
            _Line(flow, index, source).parse()
        except _Mistake as mistake:
            flow.errors.append((index, f"{mistake} In: {source.strip()[:120]}"))
            flow.doubtful.update(_ID.findall(source))
    return flow


class _Line:
    def __init__(self, flow: Flow, index: int, source: str) -> None:
        self._flow, self._index, self._source = flow, index, source
        self._at = 0

    def parse(self) -> None:
        if self._done():
            return
        sources = self._ids()
        if len(sources) == 1 and not self._source.startswith("=>", self._at) and self._take("="):
            self._fanout(sources[0])
            return
        while True:
            guard, targets = self._arrow(), self._ids()
            if len(self._flow.edges) + len(sources) * len(targets) > _MAX_EDGES:
                raise _Mistake(f"The flow has more than {_MAX_EDGES:,} edges. Split the graph.")
            self._flow.edges += [(self._index, {"from": a, "to": b, **guard}) for a in sources for b in targets]
            sources = targets
            if self._done():
                return

    def _ids(self) -> list[str]:
        ids = [self._need(_ID, "a node id")]
        while self._take(","):
            ids.append(self._need(_ID, "a node id"))
        for node in ids:
            self._flow.mentions.setdefault(node, self._index)
        return ids

    def _arrow(self) -> JsonObject:
        guard = {}
        if self._take("?"):
            if self._take("("):
                guard["condition"] = self._condition()
            else:
                guard["route"] = self._string() or self._need(_ROUTE, "a route or a (condition) after '?'").strip()
        if not self._take("->"):
            raise self._expected("an arrow (->, ?route-> or ?(condition)->)")
        return guard

    def _condition(self) -> str:
        start, depth = self._at, 1
        while found := _CONDITION_PART.match(self._source, self._at):
            self._at = found.end()
            depth += (found[0] == "(") - (found[0] == ")")
            if not depth:
                return self._source[start : found.start()].strip()
        raise _Mistake("The condition is not closed. Check its quotes, and end it with ')->'.")

    def _fanout(self, node: str) -> None:
        if not (self._take("fanout") and self._take("(")):
            raise self._expected('fanout(ref, over="...")')
        keys: JsonObject = {"ref": self._string() or self._need(_ID, "the agent or tool to run for each item")}
        while self._take(",") and not self._source[self._at :].lstrip().startswith(")"):
            key = snake_case(self._need(_ID, "a setting such as over"))
            if key not in _FANOUT_KEYS:
                raise _Mistake(f"fanout takes {', '.join(_FANOUT_KEYS)}, not {key!r}.{suggest(key, _FANOUT_KEYS)}")
            if key in keys:
                raise _Mistake(f"{key!r} is repeated.")
            if not self._take("="):
                raise self._expected(f"'=' after {key}")
            value = self._string() or self._need(_ID, f"a value for {key}")
            keys[key] = int(value) if key == "concurrency" and re.fullmatch(r"-?[0-9]{1,9}", value) else value
        if not self._take(")"):
            raise self._expected("',' or ')'")
        if not self._done():
            raise self._expected("the end of the line")
        if "over" not in keys:
            raise _Mistake('fanout needs over="...", the list to work through.')
        if node in (START, END):
            raise _Mistake(f"{node} cannot be a node id.")
        if node in self._flow.fanouts:
            raise _Mistake(f"{node!r} is declared twice.")
        self._flow.fanouts[node] = (self._index, keys)

    def _string(self) -> str | None:
        quoted = self._match(_STRING)
        return quoted and re.sub(r"""\\(["'\\])""", r"\1", quoted[1:-1])

    def _done(self) -> bool:
        if found := _SPACE.match(self._source, self._at):
            self._at = found.end()
        return self._at == len(self._source)

    def _take(self, text: str) -> bool:
        if self._done() or not self._source.startswith(text, self._at):
            return False
        self._at += len(text)
        return True

    def _match(self, pattern: re.Pattern[str]) -> str | None:
        if self._done() or not (found := pattern.match(self._source, self._at)):
            return None
        self._at = found.end()
        return found[0]

    def _need(self, pattern: re.Pattern[str], what: str) -> str:
        if (text := self._match(pattern)) is None:
            raise self._expected(what)
        return text

    def _expected(self, what: str) -> _Mistake:
        found = "the end of the line" if self._done() else repr(self._source[self._at : self._at + 20])
        return _Mistake(f"Expected {what}, but found {found}.")
