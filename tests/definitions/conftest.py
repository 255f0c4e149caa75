import json
import textwrap

import pytest

from workbench.definitions.catalog import load_catalog
from workbench.definitions.signature import Signature, ToolFile

TEXT = {"type": "string"}
SIGNATURES = (
    Signature("echo", "Echoes", {"type": "object", "properties": {"value": {}}, "additionalProperties": False}),
    Signature(
        "send",
        "Sends",
        {"type": "object", "properties": {"to": TEXT, "body": TEXT}, "required": ["to", "body"]},
        acts=True,
        roles=("clerk",),
        line=7,
    ),
)


class Folder:
    """A workspace whose `tools/probes.py` is taken to define `echo` and `send`."""

    def __init__(self, path):
        self.path = path
        self.tool_files = {"probes.py": ToolFile(SIGNATURES)}
        self.write("tools/probes.py", "")

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            text = textwrap.dedent(content).lstrip("\n") if isinstance(content, str) else json.dumps(content, indent=1)
            content = text.encode()
        path.write_bytes(content)
        return path

    def load(self):
        return load_catalog(self.path, lambda path: self.tool_files[path.name])

    def places(self):
        return [(problem.line, problem.field) for problem in self.load().problems()]

    def only_problem(self):
        [problem] = self.load().problems()
        return problem


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "agents")
