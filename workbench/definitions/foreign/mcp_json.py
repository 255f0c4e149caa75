"""Turns each server of a `.mcp.json` into the data of a tool definition."""

import re
from collections.abc import Collection, Iterator

from workbench.definitions.builtins import MCP
from workbench.definitions.foreign.keys import MCP_PREFIX, mistyped, warn_left_out, warn_of_keys
from workbench.definitions.parsing.document import Document, Location
from workbench.values import Json, JsonObject

_SERVERS = "mcpServers"
_KEYS = ("type", "command", "args", "env", "url", "headers", "timeout", "description", "disabled")
_TRANSPORTS = (None, "stdio", "http", "streamable-http", "streamableHttp")
# In this format only `${NAME}` and `${NAME:-default}` are variables.
_VARIABLE_OR_DOLLAR = re.compile(r"(\$\{[A-Za-z_][A-Za-z0-9_]*(?::-[^}]*)?\})|\$")
_SHORTEST_MILLISECONDS = 1000


def server_definitions(file: Document, taken: Collection[str]) -> Iterator[tuple[str, Document]]:
    """Yield each server's name, and a document that defines it. Problems of no one server are the file's.

    A subagent is often named after the server that it uses, so a server whose name is `taken` gets a prefix.
    """
    servers = file.data.get(_SERVERS) if isinstance(file.data, dict) else None
    if not isinstance(servers, dict):
        file.report((), f'Expected a list of MCP servers, as in {{"{_SERVERS}": {{"NAME": {{"command": "..."}}}}}}.')
        return
    for name, server in servers.items():
        where = (_SERVERS, name)
        if not isinstance(server, dict):
            file.report(where, "Expected an object with a 'command' or a 'url'.")
        elif server.get("type") not in _TRANSPORTS:
            reason = f"Its type is {server['type']!r}, and workbench speaks only 'stdio' and 'http'."
            warn_left_out(file, (*where, "type"), [name], reason)
        elif server.get("disabled") is not True:
            document = Document(file.path, file.text, root=_located(name, file.location(where)))
            free_name = MCP_PREFIX + name if name in taken else name
            document.data = _definition(document, server) | {"name": free_name}
            yield free_name, document


def _located(name: str, server: Location) -> Location:
    """Give the server's keys the places that they have in a definition, so that problems name what was written."""
    field = f"{_SERVERS}.{name}"
    config = Location(server.line, dict(server.children), written_as=field)
    return Location(server.line, {**server.children, "config": config}, written_as=field)


def _definition(document: Document, server: JsonObject) -> JsonObject:
    lacking = []
    for key in server:
        if key not in _KEYS and (meant := mistyped(key, _KEYS)):
            document.reject((key,), f"Unknown key {key[:80]!r}. Did you mean {meant!r}?")
        elif key not in _KEYS:
            lacking.append(key)
    warn_of_keys(document, lacking)

    config = {key: _escaped(server[key]) for key in ("url", "env", "headers") if server.get(key)}
    arguments = server.get("args") or []
    if not isinstance(arguments, list):
        document.reject(("args",), 'Expected a list, as in ["one", "two"].')
        arguments = []
    if server.get("command"):
        config["command"] = _escaped([server["command"], *arguments])
    if isinstance(timeout := server.get("timeout"), int | float) and timeout >= _SHORTEST_MILLISECONDS:
        config["timeout"] = timeout / 1000
    elif timeout is not None:
        warn_left_out(document, ("timeout",), ["timeout"], "Give it in milliseconds, and at least 1000.")
    return {"implementation": MCP.name, "description": server.get("description"), "config": config}


def _escaped(value: Json) -> Json:
    """Double each dollar sign that starts no variable, which is how a definition writes the sign itself."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    if isinstance(value, str):
        return _VARIABLE_OR_DOLLAR.sub(lambda found: found[1] or "$$", value)
    return value
