"""Which exams a change to a graph would break."""

from pathlib import Path

from workbench.definitions.exam_files import exam_files, node_of
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.workspace import state_folder
from workbench.editing import renaming
from workbench.values import Json


def exams_naming(folder: Path, graph: str, node: str) -> list[Path]:
    """The exam files with a task for the graph that expects something of the node, or answers it."""
    return [
        file
        for file in exam_files(folder, state_folder(folder))
        if isinstance(tasks := read_document(file).data, list) and any(_names(task, graph, node) for task in tasks)
    ]


def _names(task: Json, graph: str, node: str) -> bool:
    if not isinstance(task, dict) or task.get("agent") != graph:
        return False
    answers, expect = task.get("answers"), task.get("expect")
    if isinstance(answers, dict) and any(node_of(path) == node for path in answers):
        return True
    lines = [line for line in expect if isinstance(line, str)] if isinstance(expect, list) else []
    return any(renaming.in_expression(line, node, f"{node}_") != line for line in lines)
