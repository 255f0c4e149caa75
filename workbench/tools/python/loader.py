"""Loads the functions marked with `@tool`, and calls them."""

import asyncio
import inspect
import re
import secrets
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import PydanticUserError

from workbench.definitions.models import Tool
from workbench.definitions.problems import Problem
from workbench.definitions.signature import Signature, ToolFile
from workbench.errors import ToolError, ToolTimeout, UnusableResult, raise_if_shortage
from workbench.threads import in_thread
from workbench.tools.file_results import WithFiles, holds_attachments, take_attachments
from workbench.tools.python.decorator import MARK, ToolContext, Traits
from workbench.tools.python.hints import Hints
from workbench.tools.python.importing import Package
from workbench.tools.python.printing import PrintsToStderr
from workbench.tools.python.search_path import import_advice
from workbench.values import Json, JsonObject, clean_text, to_json

# A pattern rather than a parse, because the file may not be valid Python.
_MARKED = re.compile(r"^[ \t]*@(?:\w+\.)?tool\b.*?^[ \t]*(?:async[ \t]+)?def[ \t]+(\w+)", re.MULTILINE | re.DOTALL)


class PythonTools:
    """This holds the Python tools of one workspace, from one reading of its files."""

    def __init__(self, given: "Mapping[str, Function] | None" = None) -> None:
        self._given = given or {}
        self._packages: dict[Path, Package] = {}
        self._functions: dict[str, Function] = {}
        weakref.finalize(self, _discard, self._packages)

    def import_file(self, path: Path) -> ToolFile:
        """Import a file and keep its tools. A failure is returned as a problem, not raised."""
        path = path.absolute()
        functions: list[Function] = []
        line = None
        try:
            with PrintsToStderr():
                for function in _marked(self._package_for(path).load(path)):
                    line = _first_line(function)
                    functions.append(Function(function, path))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise_if_shortage(error)
            return ToolFile((), _problem(error, path, line), apparent_names(path))
        self._functions |= {function.signature.name: function for function in functions}
        return ToolFile(tuple(function.signature for function in functions))

    def given_for(self, tool: Tool) -> "Function | None":
        """Return the function that the program gave for a tool, or for the built-in or function behind it."""
        return self._given.get(tool.name) or self._given.get(tool.implementation)

    def digest(self, tool: Tool) -> str:
        """Return a digest of all the code in the folder that the tool was loaded from."""
        if given := self.given_for(tool):
            return given.identity
        return self._packages[self._functions[tool.implementation].path.parent].digest

    def takes_context(self, tool: Tool) -> bool:
        """Say whether the tool is a function with a `ToolContext` parameter."""
        function = self.given_for(tool) or (None if tool.builtin else self._functions.get(tool.implementation))
        return bool(function and function.hints.context_names)

    async def call_given(self, tool: Tool, arguments: JsonObject, context: Callable[[], ToolContext]) -> Json:
        """Like `call`, for a tool that has a `given_for`. What the workspace's own function refuses is refused."""
        given = self.given_for(tool)
        assert given
        if tool.builtin:
            return await given.call(arguments, context)
        if own := self._functions.get(tool.implementation):
            own.hints.convert(arguments | tool.config)
        stands_for_function = given.signature.name == tool.implementation
        return await given.call(arguments | tool.config if stands_for_function else arguments, context)

    async def call(self, name: str, arguments: JsonObject, context: Callable[[], ToolContext]) -> Json:
        """Call a tool and return its result as JSON, or as `WithFiles`. Whatever it raises becomes a `ToolError`."""
        function = self._functions.get(name)
        if function is None:
            raise ToolError(f"The Python tool {name!r} is not loaded: its file is gone or broken. Run workbench check.")
        return await function.call(arguments, context)

    def _package_for(self, path: Path) -> Package:
        if path.parent not in self._packages:
            self._packages[path.parent] = Package(path.parent)
        return self._packages[path.parent]


def _discard(packages: dict[Path, Package]) -> None:
    for package in packages.values():
        package.discard()


class Function:
    """A Python function as a tool: one in the file at `path`, or one that a program has given under a name."""

    def __init__(self, target: Callable[..., Any], path: Path, given_as: str | None = None) -> None:
        self.identity = secrets.token_hex(16)
        """Stands for the code of a given function, which no file holds, so that no other shares its cached results."""
        self.target = target
        self.path = path
        self.is_async = inspect.iscoroutinefunction(target)
        self.hints = Hints(target, allow_any_arguments=given_as is not None)
        traits = _traits_of(target)
        self.signature = Signature(
            name=given_as or target.__name__,
            description=inspect.getdoc(target.func if isinstance(target, partial) else target) or "",
            parameters=self.hints.parameters,
            returns=self.hints.returns,
            acts=traits.acts,
            idempotent=traits.idempotent,
            roles=traits.roles,
            line=_first_line(target),
        )

    async def call(self, arguments: JsonObject, context: Callable[[], ToolContext]) -> Json:
        """Call the function, on a thread unless it is async. Whatever it raises becomes a `ToolError`."""
        contexts = {parameter: context() for parameter in self.hints.context_names}
        with PrintsToStderr():
            try:
                values = self.hints.convert(arguments) | contexts
                if self.is_async:
                    return await _converted(await self.target(**values))
                result = await in_thread(self._call_blocking, values)
                if inspect.isawaitable(result):
                    return await _converted(await result)
                return result
            except (ToolError, asyncio.CancelledError, GeneratorExit):
                raise
            except BaseException as error:
                raise self._failure(error) from error

    def _call_blocking(self, values: dict[str, Any]) -> Any:
        try:
            with PrintsToStderr():  # again, because a call that is abandoned goes on after its caller has left
                result = self.target(**values)
        except ToolError:
            raise
        except BaseException as error:  # On a worker thread even a KeyboardInterrupt is the tool's own doing.
            raise self._failure(error) from error
        if inspect.isawaitable(result):  # A plain decorator around an async function hands back its coroutine.
            return result
        return _as_json(result)

    def _failure(self, error: BaseException) -> ToolError:
        own = _places_in(self.path.parent, error)
        file, line = own[-1] if own else (self.path, self.signature.line)
        message = f"{summary_of(error)} ({file.name}:{line}){import_advice(error, self.path)}"
        # Few libraries derive their time-outs from TimeoutError. After one, an action may have gone through.
        if any("Timeout" in kind.__name__ for kind in type(error).__mro__):
            return ToolTimeout(message)
        return ToolError(message)


def _marked(module: ModuleType) -> Iterator[Callable[..., Any]]:
    """Yield each tool once, without those that a sibling file defines and so registers itself."""
    for value in {id(value): value for value in vars(module).values()}.values():
        if isinstance(inspect.getattr_static(value, MARK, None), Traits):
            home = value.__module__
            if home == module.__name__ or home.rpartition(".")[0] != module.__package__:
                yield value


def _traits_of(function: Callable[..., Any]) -> Traits:
    traits = getattr(function.func if isinstance(function, partial) else function, MARK, None)
    return traits if isinstance(traits, Traits) else Traits(acts=False, idempotent=False, roles=())


def _first_line(function: Callable[..., Any]) -> int:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code.co_firstlineno if code else 1


async def _converted(result: object) -> Json | WithFiles:
    """Convert an async tool's result. To open an image or a PDF takes too long for the event loop."""
    return await in_thread(_as_json, result) if holds_attachments(result) else _as_json(result)


def _as_json(result: object) -> Json | WithFiles:
    try:
        return take_attachments(result) if holds_attachments(result) else to_json(result)
    except ValueError as error:
        raise UnusableResult(f"The tool ran, but its result cannot be used: {error}.") from None


def _places_in(folder: Path, error: BaseException) -> list[tuple[Path, int]]:
    """Return the files and lines in the folder that the error passed through, the innermost last."""
    places = [(Path(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((Path(error.filename), error.lineno))
    return [(file, line) for file, line in places if file.is_relative_to(folder)]


def summary_of(error: BaseException) -> str:
    """Say in one line what went wrong in a user's code."""
    if isinstance(error, PydanticUserError):
        return f"A type hint has no JSON form. {error.message.splitlines()[0]}"
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    if not text:
        return type(error).__name__
    return clean_text(f"{type(error).__name__}: {text}")


def _problem(error: BaseException, path: Path, line: int | None) -> Problem:
    own = _places_in(path.parent, error)
    line = next((number for file, number in reversed(own) if file == path), line)
    message = summary_of(error)
    if own:
        innermost_file, innermost_line = own[-1]
        if innermost_file != path:
            message += f" ({innermost_file.name}:{innermost_line})"
    return Problem("error", str(path), line, None, message + import_advice(error, path))


def apparent_names(path: Path) -> tuple[str, ...]:
    """Return the names of the tools that a file seems to define, for a file that cannot be imported."""
    try:
        return tuple(_MARKED.findall(path.read_text("utf-8", errors="replace")))
    except OSError:
        return ()
