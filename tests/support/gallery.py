"""One bundled example, alone in a throwaway workspace.

    async with example(tmp_path, "triage") as triage:
        result = await triage.run(triage.inputs[0])       # scripted, with no waiting
        result = await triage.run_on_sdk(triage.inputs[0])  # the same replies, from a local Messages API

`script` is plain data, so a test can put bad answers in it before a run.
"""

import contextlib
import json
import re

from tests.support.fake_anthropic import ApiError, FakeAnthropic, blocks, text_of
from workbench import Workbench
from workbench.api.examples import examples_in, write_examples
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.settings import BUILT_IN_TIERS
from workbench.engine.agent.prompts import model_configs_of


@contextlib.asynccontextmanager
async def example(root, name):
    workspace = root / "agents"
    write_examples(workspace, [name])
    async with Workbench.open(workspace) as bench:
        yield Example(workspace, bench)


class Example:
    def __init__(self, workspace, bench):
        [samples] = examples_in(workspace)
        self.workspace, self.bench, self.folder = workspace, bench, workspace / samples.name
        self.agent, self.inputs = samples.agent, samples.inputs
        # Through JSON, so that what YAML anchors share can be changed in one place alone.
        self.script = json.loads(json.dumps(read_document(samples.script).data))
        for cases in self.script.values():
            for case in cases:
                for turn in case["turns"]:
                    turn.pop("duration", None)

    def say(self, speaker, *turns):
        """Replace a speaker's replies, whatever its message. Plain text stands for `{"text": ...}`."""
        self.script[speaker] = [{"turns": [{"text": turn} if isinstance(turn, str) else turn for turn in turns]}]

    async def run(self, input, *, agent=None, **options):
        script = self.workspace.parent / "script.json"
        script.write_text(json.dumps(self.script), "utf-8")
        return await self.bench.run(agent or self.agent, input, script=script, **options)

    async def run_on_sdk(self, input, *answers):
        """`answers` go to the run's questions in turn. The requests are in `self.api.requests` afterwards."""
        with ScriptedApi(self.script, await self._speakers()) as self.api:
            tiers = "".join(f'[models.{tier}]\nbase_url = "{self.api.url}"\n' for tier in BUILT_IN_TIERS)
            (self.workspace / "workbench.toml").write_text(tiers)
            async with Workbench.open(self.workspace) as bench:
                return await _answer(bench, await bench.run(self.agent, input), answers)

    async def answer(self, result, *answers):
        """Answer a paused run's questions in turn."""
        return await _answer(self.bench, result, answers)

    async def steps(self, result):
        """By path."""
        return {step["path"]: step for step in await self.bench.steps(result.run_id)}

    async def tool(self, name, /, **arguments):
        """What one of the example's Python tools returns for these arguments."""
        python = (await self.bench._resources.environment()).python
        return await python.call(name, arguments, None)

    async def _speakers(self):
        catalog = (await self.bench._resources.environment()).catalog
        return [speaker for name in catalog.reach(self.agent) for _, speaker in model_configs_of(catalog, name)]


class ScriptedApi(FakeAnthropic):
    """A rule for each turn of a script. Its `user` is the case's regular expression, not a substring."""

    def __init__(self, script, speakers):
        super().__init__(
            [
                {"when": {"system": speaker.system, "user": case.get("when", ""), "turn": place}, "reply": _reply(turn)}
                for speaker in speakers
                for case in script.get(speaker.name, script.get(speaker.name.rpartition("/")[2], []))
                for place, turn in enumerate(turn for turn in case["turns"] if "when" not in turn)
            ]
        )

    def match(self, body):
        system, messages = text_of(body.get("system")), body["messages"]
        message = blocks(messages[0]["content"])[-1]["text"]  # any recalled notes come before it
        turn = sum(each["role"] == "assistant" for each in messages)
        for index, rule in enumerate(self.rules):
            when = rule["when"]
            if (when["system"], when["turn"]) == (system, turn) and re.search(when["user"], message):
                return index, rule["reply"]
        raise ApiError(f"The script has no turn {turn + 1} for {system[:60]!r} on {message[:200]!r}")


def _reply(turn):
    names = {"text": "text", "output": "json", "reasoning": "thinking"}
    reply = {name: turn[key] for key, name in names.items() if key in turn}
    calls = [{"name": call["tool"], "input": call.get("input", {})} for call in turn.get("calls", [])]
    usage = {key: count for key, count in turn.get("usage", {}).items() if key in ("input_tokens", "output_tokens")}
    return reply | {"tools": calls, "usage": usage, "chunk_size": 400}


async def _answer(bench, result, answers):
    for answer in answers:
        assert result.pending, f"no question is open for {answer!r}: {result.status} {result.error}"
        result = await bench.answer(result.pending[0].token, answer)
    return result
