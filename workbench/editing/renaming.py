"""Gives a node another id in the expressions, templates and flow text that name it, and finds exams that do."""

import json
import re
from pathlib import Path

from workbench.definitions.exam_files import exam_files, node_of
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.workspace import state_folder
from workbench.errors import WorkbenchError
from workbench.values import Json

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_FIELD = re.compile(r"\w[\w-]*")
# `nodes.ID` or `nodes['ID']`. A quoted string is matched too, so that what it contains is skipped.
_NODE_REFERENCE = re.compile(
    rf"(?P<nodes>(?<![\w.-])nodes\s*)(?:(?P<dot>\??\.\s*)(?P<field>{_FIELD.pattern})|\[\s*(?P<key>{_STRING})\s*\])"
    rf"|{_STRING}"
)
_PLACEHOLDER = re.compile(rf"\{{\{{(?:{_STRING}|.)*?\}}\}}", re.DOTALL)
_FLOW_ID = re.compile(r"(?:[\w.]|-(?!>))+")
# A comment, a condition, a route, a fan-out or an id. Comments and routes are matched only to be skipped.
_FLOW_PART = re.compile(
    rf"#.*|(?P<condition>\?\s*\((?:{_STRING}|.)*?\)\s*->)|\?(?:{_STRING}|.)*?->"
    rf"|(?P<fanout>=\s*fanout\s*\((?:{_STRING}|[^)\n])*\))|(?P<id>{_FLOW_ID.pattern})"
)
_OVER = re.compile(rf"(\bover\s*=\s*)({_STRING}|{_FLOW_ID.pattern})")


def in_expression(text: str, old: str, new: str) -> str:
    """Return the expression with each reference to the node `old` changed to `new`."""

    def renamed(found: re.Match[str]) -> str:
        quoted = found["key"]
        node = quoted[1:-1] if quoted else found["field"]
        if node != old:
            return found[0]
        if found["field"] and _FIELD.fullmatch(new):
            return found["nodes"] + found["dot"] + new
        quote = quoted[0] if quoted else "'"
        escaped = new.replace("\\", "\\\\").replace(quote, "\\" + quote)
        return f"{found['nodes']}[{quote}{escaped}{quote}]"

    return _NODE_REFERENCE.sub(renamed, text)


def in_template(template: Json, old: str, new: str) -> Json:
    """Return the template with the node renamed in each of its `{{...}}` placeholders."""
    if isinstance(template, dict):
        return {key: in_template(item, old, new) for key, item in template.items()}
    if isinstance(template, list):
        return [in_template(item, old, new) for item in template]
    if isinstance(template, str):
        return _PLACEHOLDER.sub(lambda found: in_expression(found[0], old, new), template)
    return template


def in_flow(text: str, old: str, new: str) -> str:
    """Return the flow text with the node renamed. Raises WorkbenchError if flow text cannot hold the new id."""
    if not _FLOW_ID.fullmatch(new):
        raise WorkbenchError(f"Flow text cannot name {new!r}. Use letters, digits, '_', '-' and '.'.")

    def over(found: re.Match[str]) -> str:
        lead, expression = found.groups()
        if expression[0] in "\"'":
            expression = re.sub(r"""\\(["'\\])""", r"\1", expression[1:-1])
        changed = in_expression(expression, old, new)
        if changed == expression:
            return found[0]
        return f"{lead}{json.dumps(changed, ensure_ascii=False)}"

    def renamed(found: re.Match[str]) -> str:
        if found["condition"]:
            return in_expression(found[0], old, new)
        if found["fanout"]:
            return _OVER.sub(over, found[0])
        return new if found["id"] == old else found[0]

    return _FLOW_PART.sub(renamed, text)


def exams_naming(folder: Path, graph: str, node: str) -> list[Path]:
    """Return the exam files that renaming a node would break, because a task expects something of it or answers it."""
    files = []
    for file in exam_files(folder, state_folder(folder)):
        tasks = read_document(file).data
        if isinstance(tasks, list) and any(_task_names(task, graph, node) for task in tasks):
            files.append(file)
    return files


def _task_names(task: Json, graph: str, node: str) -> bool:
    if not isinstance(task, dict) or task.get("agent") != graph:
        return False
    answers = task.get("answers")
    if isinstance(answers, dict) and any(node_of(path) == node for path in answers):
        return True
    expectations = task.get("expect")
    if not isinstance(expectations, list):
        return False
    # An expression names the node if renaming the node would change it.
    return any(isinstance(line, str) and in_expression(line, node, f"{node}_") != line for line in expectations)
