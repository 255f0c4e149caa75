"""Reads YAML, keeping the line of each value.

Only true, false, null and ordinary decimal numbers are read as anything but text, so `no` and `12:30` stay as written.
"""

import math
import re

import yaml

from workbench.definitions.parsing.document import Document, Location
from workbench.definitions.parsing.tree import QUOTE_TEMPLATE, TOO_DEEP, ParsedValue, TreeBuilder, Unreadable
from workbench.values import Json, clean_text

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, Json] = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99}|(?=\.[0-9]))(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_UNQUOTED_TEMPLATE = re.compile(r"""^[^"'#]*\{\{""")
_STANDARD_TAG = "tag:yaml.org,2002:"
_TAGS = {None, *(_STANDARD_TAG + name for name in ("str", "int", "float", "bool", "null", "map", "seq"))}


def read_yaml(document: Document, text: str) -> None:
    """Fill in the document from YAML text, or raise Unreadable."""
    try:
        _build(TreeBuilder(document), text)
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text.split("\n")) from None
    except yaml.reader.ReaderError as error:
        code = error.character
        line = text.count("\n", 0, max(text.find(chr(code)), 0)) + 1
        raise Unreadable(f"YAML cannot hold the control character U+{code:04X}. Remove it.", line) from None


def _build(tree: TreeBuilder, text: str) -> None:
    anchors: dict[str | None, ParsedValue] = {}
    open_anchors: list[str | None] = []
    started = False
    for event in yaml.parse(text, _Loader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if getattr(event, "tag", None) not in _TAGS:
            raise Unreadable("YAML reads a value that starts with '!' as a tag. Quote the whole value.", line)
        if isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = _add_scalar(tree, event, line)
        elif isinstance(event, yaml.CollectionStartEvent):
            tree.begin({} if isinstance(event, yaml.MappingStartEvent) else [], line)
            open_anchors.append(event.anchor)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchors[open_anchors.pop()] = tree.end()
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                message = f"*{event.anchor} names no complete anchor above it. If it is meant as text, quote it."
                raise Unreadable(message, line)
            tree.alias(anchors[event.anchor], line)
        elif isinstance(event, yaml.DocumentStartEvent):
            if started:
                rest = text.split("\n", line - 1)[-1]
                if rest.strip() == "---":  # A closing line of dashes starts a document, but an empty one.
                    return
                raise Unreadable("A second YAML document starts here. Give it a file of its own.", line)
            started = True


def _add_scalar(tree: TreeBuilder, event: yaml.ScalarEvent, line: int) -> ParsedValue:
    location = Location(line)
    if event.style == "|":
        location.block_line = line + 1
    if event.style or event.tag == _STANDARD_TAG + "str":
        return tree.scalar(clean_text(event.value), location)
    value = _unquoted_value(event.value)
    if not isinstance(value, str):
        location.spelling = event.value
    return tree.scalar(value, location, is_merge_key=value == "<<")


def _unquoted_value(text: str) -> Json:
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if not number:
        return text
    fraction, exponent = number.groups()
    if not fraction and not exponent:
        return int(text)
    if math.isfinite(float(text)):
        return float(text)
    return text


def _explained(error: yaml.MarkedYAMLError, lines: list[str]) -> Unreadable:
    problem = error.problem or ""
    mark = error.problem_mark
    if error.context_mark and (mark is None or "expected ':'" in problem or "end of stream" in problem):
        mark = error.context_mark
    index = min(mark.line if mark else 0, len(lines) - 1)
    source = lines[index]
    if "nesting depth" in problem:
        return Unreadable(TOO_DEEP, index + 1)
    if _UNQUOTED_TEMPLATE.match(source):
        return Unreadable(QUOTE_TEMPLATE, index + 1)
    if "mapping values are not allowed" in problem:
        hint = "YAML reads the ':' here as the end of a key. Quote the whole value, or correct the indentation."
    elif "\t" in source[: len(source) - len(source.lstrip())]:
        hint = "Indent with spaces, not tabs."
    elif "cannot start any token" in problem:
        hint = "Quote the whole value."
    else:
        begun = f" from line {error.context_mark.line + 1} on" if error.context_mark else ""
        hint = f"Check the indentation, quotes and brackets{begun}."
    return Unreadable(f"This is not valid YAML: {problem}. {hint}", index + 1)
