"""Where a workspace's exams are."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from workbench.definitions.parsing.scan import SKIPPED_FOLDERS

EXAMS = "exams"
_SUFFIXES = (".yaml", ".yml", ".json")


def exam_files(workspace: Path, home: Path) -> Iterator[Path]:
    """Yield the files in every `exams/` folder of the workspace, apart from any in the state folder `home`."""
    seen = {os.path.realpath(home)}
    skipped = SKIPPED_FOLDERS - {EXAMS}
    for folder, subfolders, files in os.walk(workspace, followlinks=True):
        seen.add(os.path.realpath(folder))
        visible = [name for name in sorted(subfolders) if not name.startswith(".") and name not in skipped]
        subfolders[:] = [name for name in visible if os.path.realpath(Path(folder, name)) not in seen]
        if EXAMS in Path(folder).relative_to(workspace).parts:
            for name in sorted(files):
                if not name.startswith(".") and name.lower().endswith(_SUFFIXES):
                    yield Path(folder, name)


def node_of(path: str) -> str:
    """Return the id of the outermost node in a step's path, such as `draft` in `draft#2/ask`."""
    return re.split(r"[/#\[]", path)[0]
