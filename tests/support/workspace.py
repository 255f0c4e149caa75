"""A throwaway workspace, with the installed command and a local model server at hand."""

import asyncio
import contextlib
import inspect
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from unittest.mock import patch

import tomlkit

from tests.support import fake_openai, fake_responses
from tests.support.fake_anthropic import FakeAnthropic
from workbench import Workbench

COMMAND = shutil.which("workbench", path=Path(sys.executable).parent)

PROBES = '''
import asyncio
from pathlib import Path

from workbench import ToolContext, tool

ROOT = Path(__file__).parents[2]


def note(name):
    with (ROOT / "marks").open("a") as file:
        file.write(name + "\\n")


async def hold(name, seconds, until):
    note(name)
    await asyncio.sleep(seconds)
    while until and not (ROOT / until).exists():
        await asyncio.sleep(0.01)
    return name


@tool
async def mark(name: str, seconds: float = 0, until: str = "") -> str:
    """Note the name, wait for some time or for a file to appear, and return the name."""
    return await hold(name, seconds, until)


@tool(acts=True)
async def send(name: str, seconds: float = 0, until: str = "") -> str:
    """Like mark, but it changes the world."""
    return await hold(name, seconds, until)


@tool
async def fail(name: str, times: int = 1000, seconds: float = 0, until: str = "") -> str:
    """Like mark, but it raises the first few times."""
    await hold(name, seconds, until)
    if (ROOT / "marks").read_text().splitlines().count(name) <= times:
        raise ValueError(f"{name} broke")
    return name


@tool
async def echo(value: object) -> object:
    """Return the value."""
    return value


@tool
async def whereabouts(context: ToolContext) -> dict:
    """Return the tool's context."""
    return vars(context)
'''

# An input token costs 1 micro and an output token 5, so a call's worst case is a little over 5,000.
TIER = """
[models.{name}]
base_url = "{url}"{more}
max_output_tokens = 1000
price = {{ input = 1, output = 5, cache_read = 0.1, cache_write = 1.25 }}
"""

# What `Workspace.provider` can be: the stand-in, and the keys that point a tier at its API.
PROVIDERS = {
    "anthropic": (FakeAnthropic, {}),
    "openai": (fake_openai.FakeOpenAI, {"provider": "openai", "model": "local"}),
    "responses": (fake_responses.FakeResponses, {"provider": "openai", "model": "local", "api": "responses"}),
}


class Workspace:
    def __init__(self, root):
        self.root, self.dir = root, root / "agents"
        self.provider = "anthropic"
        self.database = None
        """The URL of the PostgreSQL database that holds the runs, if one does."""
        self.temporal = None
        self._cluster = {"database_env": "TEAM_DATABASE"}
        self.stack = contextlib.ExitStack()
        self.env = os.environ | {"HOME": str(root), "TMPDIR": str(root)}
        self.write("tools/probes.py", PROBES)

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = textwrap.dedent(content) if isinstance(content, str) else json.dumps(content)
        if self.database and name == "workbench.toml" and "[cluster]" not in text:
            text += "\n" + tomlkit.dumps({"cluster": self._cluster})
        path.write_text(text, "utf-8")
        return path

    def use_postgres(self, url):
        """Keep the runs in this database from now on, whatever settings are written later."""
        self.database = self.env["TEAM_DATABASE"] = url
        self.stack.enter_context(patch.dict(os.environ, TEAM_DATABASE=url))
        self._rewrite_cluster()

    def use_temporal(self, address, **keys):
        """Leave the runs to workers. `keys` are further ones for `[cluster]`."""
        self.temporal = address
        self._cluster = {"database_env": "TEAM_DATABASE", "temporal": address, **keys}
        self._rewrite_cluster()

    def _rewrite_cluster(self):
        settings = self.dir / "workbench.toml"
        self.write("workbench.toml", settings.read_text().partition("[cluster]")[0] if settings.exists() else "")

    def define(self, name, **keys):
        return self.write(f"{name}.json", keys)

    def agent(self, name, **keys):
        """Its system prompt is its name in capitals, which rules can match."""
        return self.define(name, system_prompt=name.upper(), **keys)

    def graph(self, name, flow=None, *nodes, **keys):
        return self.define(name, graph={"nodes": list(nodes)} | ({"flow": flow} if flow else {}), **keys)

    def question(self, name, *options, **config):
        config = {"question": f"{name}?"} | ({"options": list(options)} if options else {}) | config
        return self.define(name, implementation="ask_human", config=config)

    def script(self, **turns):
        """Each agent's turns, whatever its message."""
        return self.write("scripts/script.json", {name: [{"turns": each}] for name, each in turns.items()})

    def serve(self, *rules, settings=""):
        """Point every tier at a local server of `self.provider` that follows these rules."""
        server, keys = PROVIDERS[self.provider]
        self.api = self.stack.enter_context(server(list(rules)))
        more = "".join(f'\n{key} = "{value}"' for key, value in keys.items())
        tiers = "".join(TIER.format(name=name, url=self.api.url, more=more) for name in ("fast", "default", "best"))
        self.write("workbench.toml", f"{settings}\n{tiers}")

    def tier(self, **keys):
        """Replace the settings with these keys of the default tier."""
        keys = PROVIDERS[self.provider][1] | keys
        self.write("workbench.toml", tomlkit.dumps({"models": {"default": keys}}))

    def calls(self, agent=""):
        """The bodies of the model calls that an agent has made so far, in the form of the Messages API."""
        made = [request.body for request in self.api.requests if request.path == "/v1/messages"]
        for path, api in (("/v1/chat/completions", fake_openai), ("/v1/responses", fake_responses)):
            made += [api.as_blocks(request.body) for request in self.api.requests if request.path == path]
        return [body for body in made if agent.upper() in json.dumps(body.get("system", ""))]

    def billed(self):
        return sum(request.usage["input_tokens"] + 5 * request.usage["output_tokens"] for request in self.api.requests)

    def marks(self):
        path = self.root / "marks"
        return path.read_text().splitlines() if path.exists() else []

    def release(self, name):
        """Let the probes that wait `until` this name go on."""
        (self.root / name).touch()

    def open(self, person=None):
        return Workbench.open(self.dir, person=person)

    def sql(self, statement, *parameters):
        if self.database:
            from tests.support.postgres import Postgres

            return Postgres.sql(self.database, statement, *parameters)
        with contextlib.closing(sqlite3.connect(self.dir / ".workbench" / "runs.db")) as db, db:
            return db.execute(statement, parameters).fetchall()

    def start(self, *args, **options):
        options = {"stdin": subprocess.DEVNULL, "cwd": self.root, "env": self.env, "text": True} | options
        process = self.stack.enter_context(subprocess.Popen([COMMAND, *map(str, args)], **options))
        self.stack.callback(process.kill)
        return process

    def cli(self, *args, code=0, stdin=""):
        options = {"cwd": self.root, "env": self.env, "capture_output": True, "timeout": 120}
        done = subprocess.run([COMMAND, *map(str, args)], input=stdin, encoding="utf-8", **options)
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *args, code=0):
        return json.loads(self.cli(*args, "--json", code=code).stdout)


def rule(agent, reply, times=None, **when):
    """The local API's reply to an agent; plain text stands for `{"text": ...}`."""
    reply = {"text": reply} if isinstance(reply, str) else reply
    return {"when": {"system": agent.upper(), **when}, "reply": reply} | ({"times": times} if times else {})


def call(tool, /, **arguments):
    return {"name": tool, "input": arguments}


def probe(id, ref="mark", *, seconds=0, until="", times=None, **keys):
    arguments = {"name": id, "seconds": seconds, "until": until} | ({} if times is None else {"times": times})
    return {"id": id, "ref": ref, "input": arguments, **keys}


async def statuses(bench, result):
    return {step["path"]: step["status"] for step in await bench.steps(result.run_id)}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return found


async def until(condition, seconds=60):
    """`wait_for`, for a condition that the running event loop must bring about. It may be a coroutine function."""
    async with asyncio.timeout(seconds):
        while not (found := await value if inspect.isawaitable(value := condition()) else value):
            await asyncio.sleep(0.01)
    return found
