"""Checks the settings of the tools that call another server, and names the tools of an MCP server."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias
from urllib.parse import urlsplit

from workbench.definitions.builtins import MCP, REMOTE, HttpConfig, McpConfig, RemoteConfig, builtin_of
from workbench.definitions.http import placeholder_fault
from workbench.definitions.models import Tool
from workbench.definitions.parsing.document import Document
from workbench.definitions.variables import is_variable_name, without_variables

CONNECTION_KEYS = ("command", "url", "env", "headers", "token_env")
"""These settings may hold secrets, so they go into `Tool.connection`, which no run stores."""
COMMAND_VARIABLES = "command_variables"
"""This key of `Tool.connection` says that `command` may hold variables, as it may in a `.mcp.json`."""
AS_TASK = "as_task"
"""This key marks, in a run's list of a server's tools, one that the server runs only as a task."""
HOPS_HEADER = "Workbench-Hops"
"""This header counts the `remote` calls that led to a request, so that a cycle of them ends."""
UNNAMED = "(first argument)"
"""This key holds a bare value for an MCP tool until the server has said what its parameters are called."""

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_Keys: TypeAlias = tuple[str, ...]


def is_mcp(tool: Tool) -> bool:
    """Say whether the tool is an MCP server or one of a server's tools."""
    return builtin_of(tool) is MCP


def is_remote(tool: Tool) -> bool:
    """Say whether the tool calls an agent on another server."""
    return builtin_of(tool) is REMOTE


def is_server(tool: Tool) -> bool:
    """Say whether the tool stands for all the tools of an MCP server, and so cannot itself be called."""
    return is_mcp(tool) and "tool" not in tool.config


def defined_as(tool: Tool) -> str:
    """Return the name of the definition that says how to reach the tool's server."""
    return str(tool.config.get("server", tool.name))


def name_on_server(tool: Tool) -> str:
    """Return the name by which an MCP server knows this tool of its own."""
    return str(tool.config["tool"])


def server_of(name: str, servers: Iterable[str]) -> str | None:
    """Return the server that a name of the form `server.tool` starts with. Either part may hold dots of its own."""
    candidates = [server for server in servers if name.startswith(f"{server}.") and name != f"{server}."]
    return max(candidates, key=len, default=None)


def member(server: Tool, name: str) -> Tool:
    """Return the tool of an MCP server that is called as `name`, which has the form `server.tool`."""
    config = server.config | {"server": server.name, "tool": name.removeprefix(f"{server.name}.")}
    return server.model_copy(update={"name": name, "config": config})


def not_callable(server: str) -> str:
    """Return the message for a call of a whole MCP server."""
    return f"{server!r} is an MCP server. A node or a check calls one of its tools, as {server}.TOOL."


def is_web_address(url: str) -> bool:
    """Say whether the text is an http or https address with a host and a usable port."""
    try:
        parts = urlsplit(url)
        return url.isprintable() and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def url_fault(url: str, *, bare: bool) -> str | None:
    """Say what is wrong with a server's address, without quoting it, as it may hold a secret.

    A `bare` address may have no password, query or fragment.
    """
    if not is_web_address(url):
        return "The url must be an address that starts with http:// or https://."
    parts = urlsplit(url)
    if bare and ("@" in parts.netloc or parts.query or parts.fragment):
        return "The url must not hold a password or a query. Name the token's variable in 'token_env'."
    return None


def check_connection(config: HttpConfig | McpConfig | RemoteConfig, document: Document) -> None:
    """Report to the document what is wrong with the settings that say how to reach a server."""
    for keys, message in _faults(config, document):
        if not document.rejected(("config", *keys)):
            document.report(("config", *keys), message)


def _faults(config: HttpConfig | McpConfig | RemoteConfig, document: Document) -> Iterator[tuple[_Keys, str]]:
    texts: dict[_Keys, str] = {}
    if config.url is not None:
        texts[("url",)] = config.url
        if fault := _written_url_fault(config, config.url):
            yield ("url",), fault
    if not isinstance(config, HttpConfig) and config.token_env is not None and not is_variable_name(config.token_env):
        yield ("token_env",), "Give the name of the environment variable that holds the token, without a '$'."
    if not isinstance(config, RemoteConfig):
        for name, value in (config.headers or {}).items():
            texts["headers", name] = value
            if not HEADER_NAME.fullmatch(name):
                yield ("headers", name), f"{name!r} cannot be the name of a header. Use letters, digits and '-'."
    if isinstance(config, McpConfig):
        texts |= {("env", name): value for name, value in (config.env or {}).items()}
        yield from _transport_faults(config, document)
    for keys, text in texts.items():
        if "$" in without_variables(text):
            yield keys, "A '$' starts the name of an environment variable. Write '$$' for the sign itself."


def _written_url_fault(config: HttpConfig | McpConfig | RemoteConfig, url: str) -> str | None:
    if isinstance(config, HttpConfig) and (fault := placeholder_fault(url)):
        return fault
    if "$" in url:
        return None  # It is checked when its variables are read.
    return url_fault(url, bare=isinstance(config, RemoteConfig))


def _transport_faults(config: McpConfig, document: Document) -> Iterator[tuple[_Keys, str]]:
    """An MCP server is a program or an address, and each has settings of its own."""
    unclear = any(document.rejected(("config", key)) for key in ("command", "url"))
    if (config.command is None) == (config.url is None) and not unclear:
        yield (), "An MCP server has exactly one of 'command' (a program to start) and 'url'."
    elif config.url is not None and config.env:
        yield ("env",), "Only a 'command' has an environment. For a token, use 'token_env'."
    elif config.command and config.token_env:
        yield ("token_env",), "Only a 'url' is sent a token. Hand one to a command through 'env'."
    elif config.command and config.headers:
        yield ("headers",), "Only a 'url' is sent headers. Hand values to a command through 'env'."
