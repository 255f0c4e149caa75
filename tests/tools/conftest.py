from dataclasses import replace

import pytest

from workbench.definitions.models import Tool
from workbench.tools.builtin.calling import call_builtin, preflight_problem
from workbench.tools.builtin.paths import PathPolicy


class Site:
    """A workspace in which to call the built-ins."""

    def __init__(self, workspace):
        self.workspace = workspace
        workspace.mkdir()
        home = workspace / ".workbench"
        self.policy = PathPolicy(workspace, home, home / "output" / "run", ())

    def change(self, **fields):
        self.policy = replace(self.policy, **fields)

    def write(self, name, content="text\n"):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def tool(self, name, config):
        if name == "run_command":
            config = {"cwd": None, "timeout": 60, "network": True, "allow_options": False} | config
        return Tool(name="mine", description="", implementation=name, builtin=True, parameters={}, config=config)

    async def call(self, name, config=None, **arguments):
        return await call_builtin(self.tool(name, config or {}), arguments, self.policy)

    def preflight_problem(self, name, **config):
        return preflight_problem(self.tool(name, config), self.workspace, self.policy.allowed)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "agents")
