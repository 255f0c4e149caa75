"""Where each value of a YAML or JSON text begins and ends."""

import json
import re
from dataclasses import dataclass, field
from typing import Literal

import yaml

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]"]+')
_ANCHOR_AND_TAG = re.compile(r"(?:[&!][^\s,\[\]{}]*(?:\s+|#.*)*)*")


@dataclass
class Span:
    """The place of one value in a text, as offsets, with the spans of the values inside it."""

    kind: Literal["scalar", "mapping", "list", "alias"]
    start: int
    """Where the value starts, after any anchor or tag."""
    end: int
    style: str = ""
    """A scalar's quote or block mark, or `flow` for a collection in brackets."""
    text: str = ""
    """A scalar's value as text."""
    anchor: str | None = None
    """The name of the value's anchor, or of the anchor that an alias refers to."""
    parts: list["Span"] = field(default_factory=list)
    """A list's items, or a mapping's keys and values in turn."""
    outer: int = 0
    """Where its anchor or tag starts."""

    @property
    def keys(self) -> list["Span"]:
        """The keys of a mapping."""
        return self.parts[::2]

    @property
    def values(self) -> list["Span"]:
        """The values of a mapping, or the items of a list."""
        return self.parts[1::2] if self.kind == "mapping" else self.parts

    @property
    def is_block(self) -> bool:
        """Whether this is a collection that is written with indentation, not in brackets."""
        return self.kind in ("mapping", "list") and not self.style

    @property
    def is_text_block(self) -> bool:
        """Whether this is text that is written on the lines after `|` or `>`."""
        return self.style in ("|", ">")

    @property
    def is_merge_key(self) -> bool:
        """Whether this is YAML's `<<`, which brings in the keys of another mapping."""
        return self.text == "<<" and not self.style


def yaml_spans(text: str) -> Span | None:
    """Return the span of a YAML text's top collection, or None if it has none."""
    stack = [Span("list", 0, 0)]
    for event in yaml.parse(text, _Loader):
        assert event.start_mark and event.end_mark
        outer, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            closed.end = closed.parts[-1].end if closed.is_block else end
        elif isinstance(event, yaml.NodeEvent):
            bare = _ANCHOR_AND_TAG.match(text, outer)
            span = Span("alias", bare.end() if bare else outer, end, anchor=event.anchor, outer=outer)
            stack[-1].parts.append(span)
            if isinstance(event, yaml.ScalarEvent):
                span.kind = "scalar"
                span.style = event.style or ""
                span.text = event.value
                span.start = min(span.start, end)
                if span.is_text_block:
                    span.end = span.start + _block_scalar_length(text[span.start : end])
            elif isinstance(event, yaml.CollectionStartEvent):
                span.kind = "mapping" if isinstance(event, yaml.MappingStartEvent) else "list"
                span.style = "flow" if event.flow_style else ""
                stack.append(span)
                if span.is_block and span.kind == "mapping":
                    # An anchor that follows on the line of the first key belongs to that key.
                    span.start = end
    root = next(iter(stack[0].parts), None)
    if root is None or root.kind == "scalar":
        return None
    return root


def _block_scalar_length(written: str) -> int:
    """Measure a `|` or `>` block without the blank lines after it, unless a `+` makes them part of its value."""
    header = written.split(maxsplit=1)[0]
    if "+" in header:
        return len(written.removesuffix("\n"))
    return len(written.rstrip())


def json_spans(text: str) -> Span:
    """Return the span of a JSON text's top value. The text must be valid JSON."""
    stack = [Span("list", 0, 0)]
    for found in _JSON_TOKEN.finditer(text):
        token = found[0]
        if token in "}]":
            stack.pop().end = found.end()
            continue
        span = Span("scalar", found.start(), found.end(), outer=found.start())
        stack[-1].parts.append(span)
        if token in "{[":
            span.kind = "mapping" if token == "{" else "list"
            span.style = "flow"
            stack.append(span)
        elif token[0] == '"':
            span.style = '"'
            span.text = json.loads(token)
    return stack[0].parts[0]
