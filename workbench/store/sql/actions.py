"""The side effects that each family of runs has had. A family is a run and all its forks, named by the first run."""

from collections.abc import Collection

from workbench.store.protocol import Action, Actions, EarlierAction
from workbench.store.sql.database import Database, Transaction, still_there

_FAMILY = """
WITH RECURSIVE line(id, forked_from) AS (
    SELECT id, forked_from FROM runs WHERE id = ?
    UNION SELECT runs.id, runs.forked_from FROM runs JOIN line ON runs.id = line.forked_from
)
SELECT id FROM line WHERE forked_from IS NULL
"""
_WITH_ARGUMENTS = "SELECT run_id FROM actions WHERE family = ? AND tool = ? AND arguments = ?"
_AT_PATH = "SELECT run_id FROM actions WHERE family = ? AND path = ? AND tool = ?"


class SqlActions(Actions):
    """Reads and writes the table `actions`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def claim(self, action: Action, despite: Collection[str]) -> list[EarlierAction]:
        def record(db: Transaction) -> list[EarlierAction]:
            db.fence(action.run_id)
            (family,) = still_there(db.execute(_FAMILY, (action.run_id,)))
            db.lock("family", family)
            same_arguments = {run_id: False for (run_id,) in db.execute(_AT_PATH, (family, action.path, action.tool))}
            for arguments in action.arguments:
                rows = db.execute(_WITH_ARGUMENTS, (family, action.tool, arguments))
                same_arguments.update({run_id: True for (run_id,) in rows})
            others = sorted(same_arguments.keys() - {action.run_id, *despite})
            if not others:
                db.executemany(
                    "INSERT INTO actions VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                    [(family, action.path, action.tool, action.run_id, each) for each in action.arguments],
                )
            return [EarlierAction(run_id, same_arguments[run_id]) for run_id in others]

        return await self._database.write(record)

    def release(self, run_id: str, path: str) -> None:
        def delete(db: Transaction) -> None:
            db.fence(run_id)
            sql = f"DELETE FROM actions WHERE family = ({_FAMILY}) AND path = ? AND run_id = ?"
            db.execute(sql, (run_id, path, run_id))

        self._database.write_later(delete)
