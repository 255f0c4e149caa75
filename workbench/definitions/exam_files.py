"""Where a workspace's exams are."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from workbench.definitions.parsing.scan import SKIPPED_FOLDERS

EXAMS = "exams"
_SUFFIXES = (".yaml", ".yml", ".json")


def exam_files(workspace: Path, home: Path) -> Iterator[Path]:
    seen = {os.path.realpath(home)}
    passed_over = SKIPPED_FOLDERS - {EXAMS}
    for place, folders, files in os.walk(workspace, followlinks=True):
        seen.add(os.path.realpath(place))
        visible = (name for name in sorted(folders) if name[0] != "." and name not in passed_over)
        folders[:] = [name for name in visible if os.path.realpath(Path(place, name)) not in seen]
        if EXAMS in Path(place).relative_to(workspace).parts:
            yield from (Path(place, f) for f in sorted(files) if f[0] != "." and f.lower().endswith(_SUFFIXES))


def node_of(path: str) -> str:
    """The node of the task's graph in which the step of an answer lies."""
    return re.split(r"[/#\[]", path)[0]
