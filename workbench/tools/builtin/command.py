"""The built-in tool `run_command`."""

import asyncio
import os
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import cast

from workbench.definitions.builtins import RUN_COMMAND
from workbench.definitions.models import Tool
from workbench.errors import ToolError, ToolTimeout
from workbench.threads import in_thread
from workbench.tools.builtin.isolation import child_environment, offline_wrapper
from workbench.tools.builtin.paths import PathPolicy, configured_path, not_allowed, real
from workbench.tools.builtin.text import MAX_CHARS
from workbench.values import JsonObject, clean_text

_KEPT_BYTES = MAX_CHARS // 4
"""This much is kept from each end of each output stream."""
_DRAIN_SECONDS = 1


def command_problem(tool: Tool, workspace: Path, allowed: tuple[Path, ...]) -> str | None:
    """Say why the command cannot run on this machine as it is configured, if there is a reason."""
    settings = RUN_COMMAND.settings(tool)
    cwd = _cwd(tool, workspace)
    if settings.cwd and (reason := not_allowed(tool, cwd, workspace, allowed)):
        return reason
    if not cwd.is_dir():
        return f"The tool {tool.name!r} runs in {cwd}, which is not a folder. Create it, or correct `cwd`."
    if not settings.network and offline_wrapper() is None:
        return (
            f"The tool {tool.name!r} has `network: false`, which cannot be enforced here: that takes `unshare` and "
            "unprivileged user namespaces on Linux, or `sandbox-exec` on macOS. Provide them, or remove the setting."
        )
    return None


async def run_command(tool: Tool, policy: PathPolicy, args: Sequence[str] = (), stdin: str = "") -> JsonObject:
    """Run the tool's command, and end its whole process group afterwards."""
    settings = RUN_COMMAND.settings(tool)
    argv, cwd = await in_thread(_prepare, tool, policy, args)
    try:
        transport, child = await _start(argv, cwd, child_environment(policy.secrets) | {"PWD": str(cwd)})
    except (OSError, ValueError) as error:
        raise ToolError(f"The command {settings.command[0]!r} could not be started: {error}.") from None
    try:
        feed = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        feed.write(clean_text(stdin).encode())
        feed.write_eof()
        in_time, _ = await asyncio.wait([child.exited], timeout=settings.timeout)
    finally:
        await _end(transport, child)
    stdout = child.stdout.text()
    stderr = child.stderr.text()
    if not in_time:
        message = f"The command was ended after its time-out of {settings.timeout:g}s."
        if stdout:
            message += f"\nstdout so far:\n{stdout}"
        if stderr:
            message += f"\nstderr so far:\n{stderr}"
        raise ToolTimeout(message)
    code = transport.get_returncode()
    return {"exit_code": code, "stdout": stdout, "stderr": stderr, "route": "pass" if code == 0 else "fail"}


def refuse_options(tool: Tool, arguments: JsonObject) -> None:
    """Raise `ToolError` if the caller gives an option, and the tool allows none."""
    for argument in arguments.get("args", ()):
        if argument.startswith("-") and not RUN_COMMAND.settings(tool).allow_options:
            raise ToolError(f"{argument!r} is refused: this tool takes no options. Write a file name as ./{argument}.")


def _cwd(tool: Tool, workspace: Path) -> Path:
    return real(configured_path(tool, workspace, RUN_COMMAND.settings(tool).cwd or "."))


def _prepare(tool: Tool, policy: PathPolicy, args: Sequence[str]) -> tuple[list[str], Path]:
    if reason := command_problem(tool, policy.workspace, policy.allowed):
        raise ToolError(reason)
    settings = RUN_COMMAND.settings(tool)
    refuse_options(tool, {"args": args})
    name, *fixed = settings.command
    # Not resolved: a virtual environment's python is a symlink, and must be started as one.
    wanted = str(configured_path(tool, policy.workspace, name)) if "/" in name else name
    program = shutil.which(wanted)
    if program is None:
        raise ToolError(
            f"The command {wanted!r} was not found, or is not executable. "
            f"Install it, or correct `command` in the tool {tool.name!r}."
        )
    argv = [str(Path(program).absolute()), *fixed, *args]
    if not settings.network and (wrapper := offline_wrapper()):
        argv = [*wrapper, *argv]
    return argv, _cwd(tool, policy.workspace)


async def _start(argv: list[str], cwd: Path, env: dict[str, str]) -> tuple[asyncio.SubprocessTransport, "_Child"]:
    loop = asyncio.get_running_loop()
    starting = loop.create_task(
        loop.subprocess_exec(_Child, *argv, stdin=PIPE, cwd=cwd, env=env, start_new_session=True)
    )
    try:
        # Cancelled here, asyncio would kill only the first process, and then wait for all the others.
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        with suppress(OSError, ValueError):
            await _end(*await starting)
        raise


async def _end(transport: asyncio.SubprocessTransport, child: "_Child") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(transport.get_pid(), signal.SIGKILL)
    try:
        # Bounded, as a process that left the group may hold the pipes open.
        await asyncio.wait([child.drained], timeout=_DRAIN_SECONDS)
    finally:
        transport.close()


class _Output:
    """This keeps the start and the end of a stream."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - 2 * _KEPT_BYTES) > 0:
            del self._kept[_KEPT_BYTES : _KEPT_BYTES + excess]
            self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[:_KEPT_BYTES] + gap + self._kept[_KEPT_BYTES:]).decode(errors="replace")


class _Child(asyncio.SubprocessProtocol):
    """This watches a process. `Process.wait` would also wait for pipes that a background process may hold open."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[None] = loop.create_future()
        self.drained: asyncio.Future[None] = loop.create_future()
        self.stdout = _Output()
        self.stderr = _Output()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        output = self.stdout if fd == 1 else self.stderr
        output.add(data)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)
