"""The routes that read and write definitions."""

import json
import os
import re
from pathlib import Path
from typing import Literal, TypeAlias

from starlette.requests import Request
from starlette.responses import Response

from workbench.definitions.builtins import BUILTINS
from workbench.definitions.catalog import Catalog
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.parsing.yaml_writing import as_yaml
from workbench.definitions.problems import Problem
from workbench.definitions.saving import write_atomically
from workbench.errors import NotFound
from workbench.server.callers import Caller
from workbench.server.wire import Refusal, invalid, read_object, reply
from workbench.threads import in_thread
from workbench.values import Json, JsonObject

Kind: TypeAlias = Literal["agent", "tool"]

_COMMANDS = ("run_command", "mcp", "remote")
_NAMES_A_COMMAND = re.compile(rf"implementation\W+({'|'.join(_COMMANDS)})\b")
_TELLING_KEYS = {"system_prompt", "graph", "implementation"}
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")


async def list_definitions(kind: Kind, caller: Caller, _request: Request) -> Response:
    def read_all() -> list[JsonObject]:
        return [_shown(data) for name in caller.catalog.files if (data := _written(caller.catalog, kind, name))]

    return reply(await in_thread(read_all))


async def show_agent(caller: Caller, request: Request) -> Response:
    name = request.path_params["name"]
    if data := await in_thread(_written, caller.catalog, "agent", name):
        return reply(data)
    raise NotFound(f"There is no well-formed agent named {name!r}.")


async def save_definition(kind: Kind, caller: Caller, request: Request) -> Response:
    if not caller.is_admin:
        raise Refusal(403, "Writing definitions takes the role `admin`, under [people] in workbench.toml.")
    data = await read_object(request)
    _require_postable(kind, data)
    async with caller.service.saving:
        catalog = await caller.bench.inspector.catalog()
        path = await in_thread(_place, catalog, kind, data["name"])
        text = await in_thread(_text, await in_thread(_unmasked, data, path), path.suffix.lower())
        problems = await caller.bench.inspector.check_draft(path, text)
        errors = [problem for problem in problems if problem.severity == "error"]
        if errors:
            raise invalid("definition", [_fault(problem, catalog.folder, path) for problem in errors])
        await in_thread(write_atomically, path, text)
    return reply(_shown(data), 200 if data["name"] in catalog.files else 201)


def _kind_of(data: JsonObject) -> Kind:
    return "tool" if "implementation" in data else "agent"


def _written(catalog: Catalog, kind: Kind, name: str) -> JsonObject | None:
    """The definition as its file has it, if it is well formed, of this kind, and starts no command."""
    path = catalog.files.get(name)
    if path is None or path.suffix == ".py" or name not in (catalog.agents if kind == "agent" else catalog.tools):
        return None
    document = read_document(path)
    data = document.data
    if not isinstance(data, dict) or _kind_of(data) != kind or data.get("implementation") in _COMMANDS:
        return None
    return {"name": name} | data | ({"system_prompt": document.body} if document.body else {})


def _replaceable(path: Path, kind: Kind, name: str) -> bool:
    """A broken file is too, unless what can be read of it shows a command, the other kind, or no definition at all."""
    if path.suffix == ".py":
        return False
    document = read_document(path)
    if not isinstance(data := document.data, dict):
        try:
            return not _NAMES_A_COMMAND.search(path.read_text(errors="replace"))
        except OSError:
            return False
    meant = path.stem == name or bool(document.body or _TELLING_KEYS & data.keys())
    return meant and _kind_of(data) == kind and data.get("implementation") not in _COMMANDS


def _private_config(data: Json) -> JsonObject:
    """What a definition fixes for a Python tool may well be a key."""
    if not isinstance(data, dict) or _kind_of(data) != "tool" or str(data["implementation"]) in BUILTINS:
        return {}
    return config if isinstance(config := data.get("config"), dict) else {}


def _shown(data: JsonObject) -> JsonObject:
    return data | {"config": dict.fromkeys(config)} if (config := _private_config(data)) else data


def _unmasked(data: JsonObject, path: Path) -> JsonObject:
    """A value that comes back as it was shown keeps what the file has."""
    stored: Json = read_document(path).data if path.exists() else None
    posted = _private_config(data)
    kept = {key: value for key, value in _private_config(stored).items() if posted.get(key, value) is None}
    kept = {key: value for key, value in kept.items() if value is not None}
    if kept and stored["implementation"] != data["implementation"]:
        advice = "A hidden value is not handed to another implementation. Give the value, or leave the key out."
        raise invalid("definition", [(f"config.{key}", advice) for key in kept])
    return data | {"config": posted | kept} if kept else data


def _require_postable(kind: Kind, data: JsonObject) -> None:
    if data.get("implementation") in _COMMANDS:
        raise Refusal(403, f"A definition that uses {data['implementation']} cannot be written over HTTP. Use a file.")
    if _kind_of(data) != kind:
        advice = "Only a tool has this key: post it to /api/tools." if kind == "agent" else "A tool needs this key."
        raise invalid("definition", [("implementation", advice)])
    if not (isinstance(data.get("name"), str) and _NAME.fullmatch(data["name"])):
        advice = "Give a name of 1 to 100 letters, digits, '_', '-' and '.' that does not start with '-' or '.'."
        raise invalid("definition", [("name", advice)])


def _place(catalog: Catalog, kind: Kind, name: str) -> Path:
    """The file that defines the name now, or else a new one."""
    path = catalog.files.get(name)
    if path is None:
        path = catalog.folder / f"{name}.yaml"
        reason = f"{path.name} exists, and holds something else." if os.path.lexists(path) else None
    elif not (_written(catalog, kind, name) or _replaceable(path, kind, name)):
        reason = f"{path.name} has this name, and is no {kind} definition that can be replaced over HTTP."
    else:
        linked = path.is_symlink() or not path.resolve().is_relative_to(catalog.folder)
        reason = f"{path.name} has this name, and is reached through a symlink." if linked else None
    if reason:
        raise invalid("definition", [("name", f"{reason} Choose another name, or edit the file.")])
    return path


def _text(data: JsonObject, suffix: str) -> str:
    if suffix == ".json":
        return json.dumps(data, ensure_ascii=False, indent=2) + "\n"
    if suffix != ".md":
        return as_yaml(data)
    front = dict(data)
    body = front.pop("system_prompt") if isinstance(data.get("system_prompt"), str) else ""
    return f"---\n{as_yaml(front)}---\n{body}\n"


def _fault(problem: Problem, folder: Path, path: Path) -> tuple[str, str]:
    """A fault that the definition would cause in another file belongs to none of its own fields."""
    field, message = (problem.field or "", problem.message) if problem.file == str(path) else ("", str(problem))
    return field, message.replace(f"{folder}/", "")
