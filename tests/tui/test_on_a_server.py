"""The TUI against a server."""

import contextlib

from tests.server.conftest import PEOPLE, Server
from tests.support.workspace import until
from tests.tui.driving import opened
from workbench.api.connect import Server as Address


async def test_colleagues_share_an_inbox_and_an_answer_outlasts_a_dropped_connection(ws, bench):
    ws.write("workbench.toml", PEOPLE + 'roles = ["manager"]')
    ws.question("gate", "send", "drop")
    ws.graph("job", None, {"id": "gate"}, shared_with="manager")
    async with contextlib.AsyncExitStack() as stack:
        server = Server(bench, stack)
        await server.start()
        line = await server.line()
        paused = await (await server.connect("one")).run("job", "It looks odd")
        secret, _ = await bench.acting_as("boss").issue_token()
        await (await server.connect("two")).presence(paused.pending[0].token)
        async with opened(Address(line.url, secret)) as user:
            await user.press("a")
            await user.sees("gate?", "also open by two")
            line.cut()
            await user.sees("reconnecting")
            await user.press("1")
            await user.sees("1 answer to send")
            line.is_cut = False
            await user.stops_seeing("reconnecting")
            await user.sees("done")
            await user.press("escape", "N")
            await user.sees("needs the workspace's files")
        [answered] = await until(bench.answered)
    assert (answered.reply["by"], answered.reply["answer"]) == ("boss", "send")
