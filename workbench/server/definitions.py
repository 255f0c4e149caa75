"""The routes that read and write definitions."""

import json
import os
import re
from pathlib import Path
from typing import Literal, TypeAlias

from starlette.requests import Request
from starlette.responses import Response

from workbench.definitions.builtins import RESERVED_NAMES
from workbench.definitions.catalog import Catalog
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.parsing.yaml_writing import as_yaml
from workbench.definitions.problems import Problem
from workbench.definitions.saving import write_atomically
from workbench.errors import NotFound
from workbench.server.callers import Caller
from workbench.server.masking import COMMANDS
from workbench.server.wire import HttpError, invalid, read_object, reply
from workbench.threads import in_thread
from workbench.values import Json, JsonObject

Kind: TypeAlias = Literal["agent", "tool"]

_NAMES_A_COMMAND = re.compile(rf"implementation\W+({'|'.join(COMMANDS)})\b")
_DEFINITION_KEYS = {"system_prompt", "graph", "implementation"}
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")


async def list_definitions(kind: Kind, caller: Caller, _request: Request) -> Response:
    """List the agents or the tools, as their files have them."""

    def read_all() -> list[JsonObject]:
        return [_masked(data) for name in caller.catalog.files if (data := _as_written(caller.catalog, kind, name))]

    return reply(await in_thread(read_all))


async def show_agent(caller: Caller, request: Request) -> Response:
    """Show one agent, as its file has it."""
    name = request.path_params["name"]
    if data := await in_thread(_as_written, caller.catalog, "agent", name):
        return reply(data)
    raise NotFound(f"There is no well-formed agent named {name!r}.")


async def save_definition(kind: Kind, caller: Caller, request: Request) -> Response:
    """Add or replace a definition, for an admin, unless `check` would find an error in it."""
    if not caller.is_admin:
        raise HttpError(403, "Writing definitions takes the role `admin`, under [people] in workbench.toml.")
    data = await read_object(request)
    _require_postable(kind, data)
    async with caller.service.saving:
        catalog = await caller.client.catalog()
        path = await in_thread(_file_for, catalog, kind, data["name"])
        unmasked = await in_thread(_unmasked, data, path)
        text = await in_thread(_file_text, unmasked, path.suffix.lower())
        problems = await caller.client.check_draft(path, text)
        errors = [problem for problem in problems if problem.severity == "error"]
        if errors:
            raise invalid("definition", [_fault(problem, catalog.folder, path) for problem in errors])
        await in_thread(write_atomically, path, text)
    return reply(_masked(data), 200 if data["name"] in catalog.files else 201)


def _kind_of(data: JsonObject) -> Kind:
    return "tool" if "implementation" in data else "agent"


def _as_written(catalog: Catalog, kind: Kind, name: str) -> JsonObject | None:
    """Return a definition as its file has it, if it is well formed, of this kind, and starts no command."""
    path = catalog.files.get(name)
    well_formed = catalog.agents if kind == "agent" else catalog.tools
    if path is None or path.suffix == ".py" or name not in well_formed:
        return None
    document = read_document(path)
    data = document.data
    if not isinstance(data, dict) or _kind_of(data) != kind or data.get("implementation") in COMMANDS:
        return None
    definition = {"name": name} | data
    if document.body:
        definition["system_prompt"] = document.body
    return definition


def _is_replaceable(path: Path, kind: Kind, name: str) -> bool:
    """Tell whether a file, even a broken one, may be overwritten.

    It may, unless what can be read of it shows a command, the other kind, or no definition at all.
    """
    if path.suffix == ".py":
        return False
    document = read_document(path)
    data = document.data
    if not isinstance(data, dict):
        try:
            return not _NAMES_A_COMMAND.search(path.read_text(errors="replace"))
        except OSError:
            return False
    is_a_definition = path.stem == name or bool(document.body or _DEFINITION_KEYS & data.keys())
    return is_a_definition and _kind_of(data) == kind and data.get("implementation") not in COMMANDS


def _private_config(data: Json) -> JsonObject:
    """Return the settings that a definition fixes for a Python tool, which may be secrets."""
    if not isinstance(data, dict) or _kind_of(data) != "tool" or str(data["implementation"]) in RESERVED_NAMES:
        return {}
    config = data.get("config")
    return config if isinstance(config, dict) else {}


def _masked(data: JsonObject) -> JsonObject:
    """Replace the value of each private setting with null."""
    if config := _private_config(data):
        return data | {"config": dict.fromkeys(config)}
    return data


def _unmasked(data: JsonObject, path: Path) -> JsonObject:
    """Put back the file's value of each private setting that was posted as null, which is how it was shown."""
    stored: Json = read_document(path).data if path.exists() else None
    posted = _private_config(data)
    still_masked = {key for key, value in posted.items() if value is None}
    kept = {key: value for key, value in _private_config(stored).items() if key in still_masked and value is not None}
    if not kept:
        return data
    if stored["implementation"] != data["implementation"]:
        advice = "A hidden value is not handed to another implementation. Give the value, or leave the key out."
        raise invalid("definition", [(f"config.{key}", advice) for key in kept])
    return data | {"config": posted | kept}


def _require_postable(kind: Kind, data: JsonObject) -> None:
    if data.get("implementation") in COMMANDS:
        raise HttpError(
            403, f"A definition that uses {data['implementation']} cannot be written over HTTP. Use a file."
        )
    if _kind_of(data) != kind:
        advice = "Only a tool has this key: post it to /api/tools." if kind == "agent" else "A tool needs this key."
        raise invalid("definition", [("implementation", advice)])
    if not (isinstance(data.get("name"), str) and _NAME.fullmatch(data["name"])):
        advice = "Give a name of 1 to 100 letters, digits, '_', '-' and '.' that does not start with '-' or '.'."
        raise invalid("definition", [("name", advice)])


def _file_for(catalog: Catalog, kind: Kind, name: str) -> Path:
    """Return the file that defines the name now, or else a new one."""
    path = catalog.files.get(name)
    if path is None:
        path = catalog.folder / f"{name}.yaml"
        if os.path.lexists(path):
            raise _name_taken(f"{path.name} exists, and holds something else.")
    elif catalog.is_included(path):
        raise _name_taken(f"{path.name} has this name, and is included, so it is never written.")
    elif not (_as_written(catalog, kind, name) or _is_replaceable(path, kind, name)):
        raise _name_taken(f"{path.name} has this name, and is no {kind} definition that can be replaced over HTTP.")
    elif path.is_symlink() or not path.resolve().is_relative_to(catalog.folder):
        raise _name_taken(f"{path.name} has this name, and is reached through a symlink.")
    return path


def _name_taken(reason: str) -> HttpError:
    return invalid("definition", [("name", f"{reason} Choose another name, or edit the file.")])


def _file_text(data: JsonObject, suffix: str) -> str:
    if suffix == ".json":
        return json.dumps(data, ensure_ascii=False, indent=2) + "\n"
    if suffix != ".md":
        return as_yaml(data)
    front = dict(data)
    body = front.pop("system_prompt") if isinstance(data.get("system_prompt"), str) else ""
    return f"---\n{as_yaml(front)}---\n{body}\n"


def _fault(problem: Problem, folder: Path, path: Path) -> tuple[str, str]:
    """Return the field and message of a problem. One in another file belongs to no field of this definition."""
    if problem.file == str(path):
        return problem.field or "", problem.message.replace(f"{folder}/", "")
    return "", str(problem).replace(f"{folder}/", "")
