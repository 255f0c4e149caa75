"""Gives a node another id in the expressions, templates and flow text that name it."""

import json
import re

from workbench.errors import WorkbenchError
from workbench.values import Json

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_FIELD = re.compile(r"\w[\w-]*")
_READING = re.compile(
    rf"(?P<nodes>(?<![\w.-])nodes\s*)(?:(?P<dot>\??\.\s*)(?P<field>{_FIELD.pattern})|\[\s*(?P<key>{_STRING})\s*\])"
    rf"|{_STRING}"
)
_PLACEHOLDER = re.compile(rf"\{{\{{(?:{_STRING}|.)*?\}}\}}", re.DOTALL)
_FLOW_ID = re.compile(r"(?:[\w.]|-(?!>))+")
_FLOW_PART = re.compile(
    rf"#.*|(?P<condition>\?\s*\((?:{_STRING}|.)*?\)\s*->)|\?(?:{_STRING}|.)*?->"
    rf"|(?P<fanout>=\s*fanout\s*\((?:{_STRING}|[^)\n])*\))|(?P<id>{_FLOW_ID.pattern})"
)
_OVER = re.compile(rf"(\bover\s*=\s*)({_STRING}|{_FLOW_ID.pattern})")


def in_expression(text: str, old: str, new: str) -> str:
    def renamed(found: re.Match[str]) -> str:
        if old not in (found["field"], found["key"] and found["key"][1:-1]):
            return found[0]
        if found["field"] and _FIELD.fullmatch(new):
            return found["nodes"] + found["dot"] + new
        quote = found["key"][0] if found["key"] else "'"
        escaped = new.replace("\\", "\\\\").replace(quote, "\\" + quote)
        return f"{found['nodes']}[{quote}{escaped}{quote}]"

    return _READING.sub(renamed, text)


def in_template(template: Json, old: str, new: str) -> Json:
    if isinstance(template, dict):
        return {key: in_template(item, old, new) for key, item in template.items()}
    if isinstance(template, list):
        return [in_template(item, old, new) for item in template]
    if isinstance(template, str):
        return _PLACEHOLDER.sub(lambda found: in_expression(found[0], old, new), template)
    return template


def in_flow(text: str, old: str, new: str) -> str:
    if not _FLOW_ID.fullmatch(new):
        raise WorkbenchError(f"Flow text cannot name {new!r}. Use letters, digits, '_', '-' and '.'.")

    def over(found: re.Match[str]) -> str:
        written = re.sub(r"""\\(["'\\])""", r"\1", found[2][1:-1]) if found[2][0] in "\"'" else found[2]
        changed = in_expression(written, old, new)
        return found[0] if changed == written else found[1] + json.dumps(changed, ensure_ascii=False)

    def renamed(found: re.Match[str]) -> str:
        if found["condition"]:
            return in_expression(found[0], old, new)
        if found["fanout"]:
            return _OVER.sub(over, found[0])
        return new if found["id"] == old else found[0]

    return _FLOW_PART.sub(renamed, text)
