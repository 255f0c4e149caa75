import asyncio
import os
import select
import socket
import sys

import pytest

from workbench.errors import ToolError, ToolTimeout


def python(code, **config):
    return {"command": [sys.executable, "-c", code], **config}


async def test_arguments_and_stdin_stay_text(site):
    code = "import os, sys; print(sys.argv[1:], sys.stdin.read(), os.getcwd()); sys.exit('bad')"
    result = await site.call("run_command", python(code), args=["$HOME; *"], stdin="é")
    stdout = f"['$HOME; *'] é {site.workspace}\n"
    assert result == {"exit_code": 1, "stdout": stdout, "stderr": "bad\n", "route": "fail"}


async def test_stdin_may_be_absent_or_unread(site):
    assert (await site.call("run_command", {"command": ["cat"]}))["route"] == "pass"
    assert (await site.call("run_command", {"command": ["true"]}, stdin="x" * 1_000_000))["route"] == "pass"


async def test_options_need_permission(site):
    site.write("say", '#!/bin/sh\necho "$1"').chmod(0o755)
    with pytest.raises(ToolError, match="takes no options"):
        await site.call("run_command", {"command": ["./say"]}, args=["-x"])
    result = await site.call("run_command", {"command": ["./say"], "allow_options": True}, args=["-x"])
    assert result["stdout"] == "-x\n"


@pytest.mark.parametrize(("program", "args", "message"), [("no-such", [], "not found"), ("echo", ["\0"], "null")])
async def test_a_command_that_cannot_start_says_why(site, program, args, message):
    with pytest.raises(ToolError, match=message):
        await site.call("run_command", {"command": [program]}, args=args)


async def test_long_output_keeps_both_ends(site):
    stdout = (await site.call("run_command", python("print('start' + 'x' * 3_000_000 + 'end')")))["stdout"]
    assert stdout.startswith("start") and stdout.endswith("end\n") and "left out" in stdout and len(stdout) < 21_000


async def test_secrets_are_withheld(site, monkeypatch):
    names = ["ANTHROPIC_API_KEY", "GH_TOKEN", "db_password", "LOCAL_MODEL", "TOKENIZERS_PARALLELISM"]
    for name in names:
        monkeypatch.setenv(name, "made-up")
    site.change(secrets=("LOCAL_MODEL",))
    result = await site.call("run_command", python("import os, sys; print(*os.environ.keys() & sys.argv)"), args=names)
    assert result["stdout"] == "TOKENIZERS_PARALLELISM\n"


async def test_a_password_is_withheld_whatever_its_variable_is_called(site, monkeypatch):
    withheld = {
        "DATABASE_URL": "postgres://app:hunter/2@db/shop",
        "CACHE": "redis://:hunter2@cache:6379",
        "ERRORS_TO": "https://0123456789abcdef0123@errors.example/1",
        "ORDERS": "app:hunter2@tcp(db:3306)/shop",
        "LEDGER": "Server=db;Uid=app;Pwd=hunter2;",
        "JAVA_OPTS": "-Xmx1g -Ddb.password=hunter2",
        "ACCOUNT": '{"user": "app", "password": "hunter2"}',
        "HEADERS": "Authorization=Bearer 0123456789abcdef",
        "IDENTITY": "-----BEGIN OPENSSH PRIVATE KEY-----",
        "MYSQL_PWD": "hunter2",
        "SHOP_API_KEY": "made-up-0123456789",
        "COPY": "-k made-up-0123456789",
    }
    kept = {
        "SHOP_URL": "https://shop.example:8443/a@b",
        "REPOSITORY": "ssh://git@code.example/shop",
        "OLDPWD": "/home/sam",
        "TOOL_FOLDERS": "/opt/secret:/opt/token:/bin",
        "SSH_AUTH_SOCK": "/run/agent",
    }
    for name, value in (withheld | kept).items():
        monkeypatch.setenv(name, value)
    listing = python("import os, sys; print(*os.environ.keys() & sys.argv)")
    assert set((await site.call("run_command", listing, args=[*withheld, *kept]))["stdout"].split()) == set(kept)


@pytest.mark.parametrize("ending", ["exit", "timeout", "cancel"])
async def test_background_processes_end_with_the_command(site, ending):
    os.mkfifo(site.workspace / "alive")
    script = "exec 3>alive; sleep 100 & echo begun; echo >&3" + ("" if ending == "exit" else "; wait")
    config = {"command": ["sh", "-c", script], "timeout": 1 if ending == "timeout" else 60}
    call = asyncio.create_task(site.call("run_command", config))
    with await asyncio.to_thread((site.workspace / "alive").open) as alive:
        await asyncio.to_thread(alive.readline)
        if ending == "exit":
            assert (await call)["stdout"] == "begun\n"
        elif ending == "timeout":
            with pytest.raises(ToolTimeout, match="so far:\nbegun"):
                await call
        else:
            call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call
        # The pipe ends only when every process that holds it is gone.
        assert await asyncio.wait_for(asyncio.to_thread(alive.read), 30) == ""


async def test_a_cancel_while_the_command_starts_ends_its_background_processes(site):
    os.mkfifo(site.workspace / "alive")
    alive = os.open(site.workspace / "alive", os.O_RDONLY | os.O_NONBLOCK)
    script = "exec 3>alive; (sleep 5; echo survived >&3) & echo begun >&3; wait"
    call = asyncio.create_task(site.call("run_command", {"command": ["sh", "-c", script]}))
    # Each wait blocks the loop, so the command gets ahead while its pipes are still being connected.
    while not select.select([alive], [], [], 0.1)[0]:
        await asyncio.sleep(0)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    os.set_blocking(alive, True)
    with os.fdopen(alive) as pipe:
        assert pipe.read() == "begun\n"


async def test_network_false_cuts_the_command_off(site):
    if reason := site.preflight_problem("run_command", command=["true"], network=False):
        pytest.skip(reason)
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; print('ran'); socket.create_connection({server.getsockname()}, 10)"
        results = [await site.call("run_command", python(code, network=network)) for network in (True, False)]
    assert [(result["stdout"], result["route"]) for result in results] == [("ran\n", "pass"), ("ran\n", "fail")]


async def test_what_cannot_be_honoured_is_refused(site, monkeypatch):
    assert "workbench allow" in site.preflight_problem("run_command", command=["true"], cwd="..")
    assert "not a folder" in site.preflight_problem("run_command", command=["true"], cwd="gone")
    monkeypatch.setattr("workbench.tools.builtin.command.offline_wrapper", lambda: None)
    assert "cannot be enforced" in site.preflight_problem("run_command", command=["true"], network=False)
    with pytest.raises(ToolError, match="cannot be enforced"):
        await site.call("run_command", {"command": ["true"], "network": False})
