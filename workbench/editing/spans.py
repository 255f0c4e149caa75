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
    kind: Literal["scalar", "mapping", "list", "alias"]
    start: int
    """After any anchor or tag."""
    end: int
    style: str = ""
    """A scalar's quote or block mark, or `flow` for a collection in brackets."""
    text: str = ""
    """What a scalar says."""
    anchor: str | None = None
    """The one that it has, or that an alias names."""
    parts: list["Span"] = field(default_factory=list)
    """A list's items, or a mapping's keys and values in turn."""
    outer: int = 0
    """Where its anchor or tag starts."""

    @property
    def is_block(self) -> bool:
        return self.kind in ("mapping", "list") and not self.style

    @property
    def is_merge_key(self) -> bool:
        return self.text == "<<" and not self.style


def yaml_spans(text: str) -> Span | None:
    """None if the text holds no value."""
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
                span.kind, span.style, span.text = "scalar", event.style or "", event.value
                span.start = min(span.start, end)
                if span.style in ("|", ">"):
                    written = text[span.start : end]
                    keeps_blank_lines = "+" in written.split(maxsplit=1)[0]
                    span.end = span.start + len(written.removesuffix("\n") if keeps_blank_lines else written.rstrip())
            elif isinstance(event, yaml.CollectionStartEvent):
                span.kind = "mapping" if isinstance(event, yaml.MappingStartEvent) else "list"
                span.style = "flow" if event.flow_style else ""
                stack.append(span)
                if span.is_block and span.kind == "mapping":
                    # An anchor that follows on the line of the first key belongs to that key.
                    span.start = end
    root = next(iter(stack[0].parts), None)
    return root if root and root.kind != "scalar" else None


def json_spans(text: str) -> Span:
    """The text must be valid."""
    stack = [Span("list", 0, 0)]
    for found in _JSON_TOKEN.finditer(text):
        token = found[0]
        if token in "}]":
            stack.pop().end = found.end()
            continue
        span = Span("scalar", found.start(), found.end(), outer=found.start())
        stack[-1].parts.append(span)
        if token in "{[":
            span.kind, span.style = "mapping" if token == "{" else "list", "flow"
            stack.append(span)
        elif token[0] == '"':
            span.style, span.text = '"', json.loads(token)
    return stack[0].parts[0]
