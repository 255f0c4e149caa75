"""Adds the functions that a program gives as `tools=` to what a workspace defines."""

from collections.abc import Iterable
from pathlib import Path

from workbench.definitions.builtins import BUILTINS, MCP
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.loading import Source, Sources
from workbench.definitions.servers import server_of
from workbench.definitions.signature import Signature

GIVEN_FILE = "<tools given in Python>"
"""Stands where the name of a tool's file would."""


def add_given_tools(workspace: Path, sources: Sources, given: Iterable[Signature]) -> None:
    """Define each tool that the workspace lacks, or cannot import. Any other keeps its definition."""
    servers = {source.name for source in sources.definitions if source.content.implementation == MCP.name}
    for signature in given:
        name = signature.name
        sources.functions = [source for source in sources.functions if source.name != name or source.content]
        is_defined = name in BUILTINS or any(source.name == name for source in sources.named)
        if not is_defined and not server_of(name, servers):
            sources.functions.append(Source(name, Document(workspace / GIVEN_FILE), signature))
