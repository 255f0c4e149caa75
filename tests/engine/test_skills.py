"""A skill's other files, and files that are included."""

import json

from tests.support.workspace import call, rule

INCLUDE = 'include = ["../.claude"]'


def skill(ws):
    ws.write("../.claude/skills/tone/SKILL.md", "---\nname: tone\ndescription: Style.\n---\nSee forms/memo.md.")
    return ws.write("../.claude/skills/tone/forms/memo.md", "Open with the decision.")


def results(ws, agent):
    return [json.dumps(block["content"]) for block in ws.calls(agent)[-1]["messages"][-1]["content"]]


async def test_only_an_agent_that_lists_a_skill_reads_its_files_and_no_others(ws, bench):
    memo = skill(ws)
    memo.with_name("link").symlink_to(ws.write("../private.txt", "Private."))
    ws.agent("writer", skills=["tone"])
    ws.agent("other", tools=["read_file"])
    ws.graph("both", "START -> writer -> other", {"id": "writer", "files": ["data"]})
    reads = [call("read_skill_tone", path=path) for path in ("forms/memo.md", "../../../private.txt", "forms/link")]
    ws.serve(
        rule("writer", {"tools": reads}, turn=0),
        rule("other", {"tools": [reads[0], call("read_file", path=str(memo))]}, turn=0),
        rule("", "ok"),
        settings=INCLUDE,
    )
    assert (await bench.run("both", "Go")).status == "done"
    first = json.dumps(ws.calls("writer")[0])
    assert "forms/link, forms/memo.md" in first and "the decision" not in first
    found, outside, linked = results(ws, "writer")
    assert "the decision" in found and "refused" in outside and "refused" in linked
    unknown, refused = results(ws, "other")
    assert "There is no tool" in unknown and "refused" in refused


async def test_a_cached_answer_follows_the_files_that_it_read(ws, bench):
    memo = skill(ws)
    ws.agent("writer", skills=["tone"], cache=True)
    read = call("read_skill_tone", path="forms/memo.md")
    ws.serve(rule("writer", {"tools": [read]}, turn=0), rule("writer", "ok"), settings=INCLUDE)
    counts = []
    for text in ("One.", "One.", "Two."):
        memo.write_text(text)
        await bench.run("writer", "Go")
        counts.append(len(ws.calls()))
    assert counts == [2, 2, 4]


async def test_no_tool_writes_what_is_included(ws, bench):
    memo = skill(ws)
    ws.write("workbench.toml", f'allow = [".."]\n{INCLUDE}')
    ws.define("save", implementation="write_file", config={"root": ".."})
    refused = await bench.run("save", {"path": str(memo), "content": "x"})
    assert "includes is never written" in refused.error.message and "decision" in memo.read_text()
    assert (await bench.run("save", {"path": "notes.md", "content": "x"})).status == "done"
