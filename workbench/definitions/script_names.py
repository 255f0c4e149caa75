"""Finds the names in a script that stand for nothing. A mistyped tool's name would let the real tool act."""

from workbench.definitions.catalog import Catalog
from workbench.definitions.script import Script
from workbench.definitions.servers import is_server, server_of
from workbench.errors import suggest


def unknown_names(script: Script, catalog: Catalog) -> list[str]:
    """Return a warning for each name of the script that is no agent, judge or tool of the workspace."""
    known = {*catalog.agents, *catalog.tools}
    for role in ("judge", "compaction"):
        known |= {role, *(f"{agent}/{role}" for agent in catalog.agents)}
    servers = [name for name, tool in catalog.tools.items() if is_server(tool)]
    return [
        f"The script has replies for {name!r}, but no agent or tool has that name.{suggest(name, known)}"
        for name in script
        if name not in known and server_of(name, servers) is None
    ]
