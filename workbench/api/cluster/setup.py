"""The store of a workspace whose settings have `[cluster]`: opening it, preparing it and moving runs into it."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from workbench.definitions.settings import SETTINGS_FILE, Cluster
from workbench.definitions.workspace import cluster_of, resolve_path, state_folder
from workbench.errors import Conflict, NotFound, WorkbenchError
from workbench.store.protocol import Store
from workbench.store.sqlite.export import exporting
from workbench.store.sqlite.locks import is_in_use
from workbench.store.sqlite.store import SqliteStore
from workbench.threads import in_thread

if TYPE_CHECKING:
    from workbench.api.cluster.dispatch import Dispatch


class Prepared(NamedTuple):
    """Where the store is, and whether it had to be made or brought up to date."""

    database: str
    changed: bool


class Imported(NamedTuple):
    """How many runs were copied, from which file and into which database."""

    runs: int
    source: Path
    database: str


async def open_store(cluster: Cluster, home: Path, *, only_queues: bool) -> "tuple[Store, Dispatch | None]":
    """Open the cluster's store, and the link to its workers if it has any."""
    _require_extra()
    from workbench.api.cluster.dispatch import Dispatch
    from workbench.store.postgres.store import PostgresStore

    store = await PostgresStore.open(cluster, home, only_queues=only_queues)
    return store, Dispatch(cluster, store) if cluster.temporal else None


def prepare_store(workspace: Path) -> Prepared:
    """Make the store in the cluster's database, or bring it up to date. Doing so again changes nothing."""
    cluster = _require_cluster(workspace)
    from workbench.store.postgres import setup

    return Prepared(*setup.initialise(cluster))


async def import_store(workspace: Path, source: str | None) -> Imported:
    """Copy a SQLite store into the cluster's empty one. `source` is its state folder, or else the workspace's."""
    cluster = _require_cluster(workspace)
    from workbench.store.postgres import setup

    home = state_folder(workspace) if source is None else resolve_path(Path(), source)
    if home.name == "runs.db":
        home = home.parent
    if not (home / "runs.db").is_file():
        raise NotFound(
            f"There is no runs.db in {home}. Name the state folder that has it: `workbench store import DIR`."
        )
    await _require_at_rest(home)

    def copy() -> Imported:
        with exporting(home) as export:
            database, runs = setup.import_store(cluster, export, home / "output")
        return Imported(runs, home / "runs.db", database)

    return await in_thread(copy)


async def _require_at_rest(home: Path) -> None:
    """Opening the store also brings it up to today's format."""
    store = await SqliteStore.open(home)
    try:
        await store.require_sound()
    finally:
        await store.close()
    if is_in_use(home):
        raise Conflict(
            f"The store in {home} is in use, as by a server or a TUI, and its runs would go on in both stores. "
            "Stop every workbench that uses that folder, and import again."
        )


def _require_cluster(workspace: Path) -> Cluster:
    cluster = cluster_of(workspace)
    if cluster is None:
        raise WorkbenchError(
            f"{workspace / SETTINGS_FILE} has no [cluster] table, so runs are kept in SQLite, which needs no setting "
            'up. To use PostgreSQL, add [cluster] with database_env = "NAME", and put its URL in that variable.'
        )
    _require_extra()
    return cluster


def _require_extra() -> None:
    if not (find_spec("psycopg") and find_spec("temporalio")):
        raise WorkbenchError(
            "[cluster] needs the extra `cluster`. In your clone of workbench: pip install '.[cluster]'"
        )
