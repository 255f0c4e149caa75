"""Imports the files of one `tools/` folder as a private package, straight from source.

`sys.path` is left alone. Instead these modules get an `__import__` of their own, which looks among their
siblings first. So `import helpers` means the right file in every folder, even inside a function.
"""

import builtins
import contextlib
import hashlib
import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from workbench.definitions.parsing.decoding import decode_text, encoding_of
from workbench.definitions.parsing.scan import code_below

_numbers = count()


class Package(Loader):
    """This is one reading of a folder. Its files share their helper modules."""

    def __init__(self, folder: Path) -> None:
        self.name = f"_workbench_tools_{next(_numbers)}"
        self._folder = folder
        self.digest = _digest(folder)
        """A digest of the code as it was when it was read. The files may have changed since."""
        _FINDER.packages[self.name] = self
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)

    def load(self, path: Path) -> ModuleType:
        """Import a file of the folder as a module of this package."""
        if "." in path.stem:
            raise ImportError(f"Python cannot import a file with a dot in its name; rename {path.name}")
        return import_module(f"{self.name}.{path.stem}")

    def discard(self) -> None:
        """Remove this package's modules from `sys.modules`."""
        for name in list(sys.modules):
            if name.partition(".")[0] == self.name:
                sys.modules.pop(name, None)

    def spec(self, name: str) -> ModuleSpec | None:
        """Return the spec of a module of this package, or None if the folder has no such module."""
        place = self._folder.joinpath(*name.split(".")[1:])
        if name != self.name:
            if (file := place.with_name(f"{place.name}.py")).is_file():
                return spec_from_file_location(name, file, loader=self)
            if (file := place / "__init__.py").is_file():
                return spec_from_file_location(name, file, loader=self, submodule_search_locations=[])
        return ModuleSpec(name, None, is_package=True) if place.is_dir() else None

    def exec_module(self, module: ModuleType) -> None:
        """Run a module's source, with an `__import__` that finds its siblings."""
        path = Path(str(module.__file__))
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self._import}
        data = path.read_bytes()
        source = data if encoding_of(data).startswith("utf-8") else decode_text(data)  # Python reads no UTF-16
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or not self._is_sibling(top, importer=(globals or {}).get("__name__")):
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        return builtins.__import__(name, {"__package__": self.name}, None, fromlist or (), 1)

    def _is_sibling(self, top: str, importer: str | None) -> bool:
        # A tool file is often named after the library that it wraps, and must not hide it.
        if top in sys.stdlib_module_names or top == "workbench" or importer == f"{self.name}.{top}":
            return False
        return (self._folder / f"{top}.py").is_file() or any((self._folder / top).glob("*.py"))


class _Finder(MetaPathFinder):
    """This finds the modules of these private packages, and has no say in any other import."""

    def __init__(self) -> None:
        self.packages: WeakValueDictionary[str, Package] = WeakValueDictionary()

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package = self.packages.get(fullname.partition(".")[0])
        return package.spec(fullname) if package else None


_FINDER = _Finder()


def _digest(folder: Path) -> str:
    total = hashlib.sha256()
    for file in code_below(folder):
        with contextlib.suppress(OSError):  # importing it will say what is wrong
            total.update(os.fsencode(file.relative_to(folder)) + hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()
