"""Stopping a reply, queueing a message and approving a call, all inside a chat."""

import pytest

from tests.tui.driving import opened, write
from workbench import Workbench

AIDE = {
    "aide/aide.yaml": "{system_prompt: Help., tools: [save]}",
    "aide/save.yaml": "{implementation: write_file, approval: true}",
    "aide/data/samples.yaml": "{agent: aide, script: ../scripts/aide.yaml, inputs: [Hello]}",
    "aide/scripts/aide.yaml": """
        aide:
          - when: ramble
            turns: [{text: "Opening words, and then a great many more of them, one after another.", duration: 20}]
          - when: save
            turns:
              - calls: [{tool: save, input: {path: a.txt, content: Dear Ada}}]
              - text: That is settled.
              - text: Second reply.
              - {text: Third reply., usage: {input_tokens: 249000, output_tokens: 1000}}
    """,
}


@pytest.fixture(autouse=True)
def aide(folder):
    write(folder, AIDE)


async def say(user, text):
    await user.type(text)
    await user.press("enter")


async def test_escape_stops_a_reply_and_gives_back_what_was_queued(folder):
    async with opened(folder, demo=True, agent="aide") as user:
        await user.press("ctrl+n")
        await say(user, "ramble")
        await user.sees("Opening", "esc stop")
        await say(user, "and also")
        await user.sees("queued ❯ and also", within="#chat")
        await user.press("escape")
        await user.sees("⊗ cancelled", within="#header")
        await user.sees("Opening", "Stopped", "and also", within="#chat")
        assert "queued" not in user.text("#chat")
        assert user.text().count("Cancelled by") == 1
        assert len(user.app.session.runs.rows) == 1
        await user.press("escape")
        await user.sees("3 Graph · aide")


@pytest.mark.parametrize(("key", "answer"), [("ctrl+y", "approve"), ("ctrl+x", "deny")])
async def test_a_call_is_decided_in_the_chat_and_the_queue_follows_in_order(folder, key, answer):
    async with opened(folder, (80, 24), demo=True, agent="aide") as user:
        await user.press("ctrl+n")
        await say(user, "save it")
        await user.sees("Dear Ada", "ctrl+y approve", within="#chat")
        await say(user, "1 more thing")
        await say(user, "last")
        await user.sees("queued ❯ 1 more thing", "queued ❯ last", within="#chat")
        await user.press(key)
        await user.sees("Third reply.", "3 messages", "context ██░░░░░░ 25% of 1M", within="#chat")
        assert user.app.main.pane is user.app.main.chat
    async with Workbench.open(folder, person="ines") as bench:
        assert [(await bench.header(run.run_id))["input"] for run in await bench.runs()] == [
            "last",
            "1 more thing",
            "save it",
        ]
    assert len(list(folder.parent.rglob("a.txt"))) == (answer == "approve")


async def test_a_conversation_goes_on_with_the_script_that_a_command_gave_it(folder):
    write(folder, {"pal.yaml": "system_prompt: Chat.", "scripts/pal.yaml": "pal: [turns: [text: One., text: Two.]]"})
    async with Workbench.open(folder, person="ines") as bench:
        await bench.run("pal", "Hello", conversation="talk", script=folder / "scripts/pal.yaml")
    async with opened(folder, agent="pal") as user:
        await user.press("c")
        await user.sees("One.", within="#chat")
        await say(user, "And then?")
        await user.sees("Two.", within="#chat")
