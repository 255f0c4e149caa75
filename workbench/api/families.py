"""A run and all its forks are one family, and any of them may be the one that finishes the work."""

from workbench.api.client import Client
from workbench.errors import NotFound
from workbench.records.enums import Status


async def finished_by(client: Client, run: str) -> str | None:
    """Return the id of a fork that has done the work which this run has not, if there is one.

    It is a fork of this run or of one of its originals, at any depth. A scripted fork does no real run's work.
    """
    summary = await client.summary(run)
    if summary.status == Status.DONE:
        return None
    line = [summary]
    while original := line[-1].forked_from:
        try:
            line.append(await client.summary(original))
        except NotFound:  # It is someone else's.
            break
    own_line = {member.run_id for member in line}
    unread = [member.run_id for member in line]
    while unread:
        for fork_id in await client.forks(unread.pop(0)):
            if fork_id in own_line:
                continue
            fork = await client.summary(fork_id)
            if fork.status == Status.DONE and (summary.scripted or not fork.scripted):
                return fork_id
            unread.append(fork_id)
    return None
