"""Whatever users and models write stays text."""

import json

import pytest

from tests.tui.driving import opened, run_headless, write
from workbench.tui.render.blocks import prose, value_blocks
from workbench.tui.render.wrapping import wrap

HOSTILE = "[/x] [@click=app.quit]a[/] \x1b[2J\x1b]0;pwned\x07 \x9b31m \u202e &#x202e; 漢字 👩‍👩‍👧\t<b>\r"
UNSAFE = set("\x1b\x07\x9b\u202e\r\t")


def lines_of(blocks, width=40):
    return [strip.text.rstrip() for block in blocks for strip in wrap(block, width)]


@pytest.mark.parametrize("text", [HOSTILE, HOSTILE + "x" * 5_000_000], ids=["controls", "5 MB line"])
async def test_no_view_crashes_or_passes_a_control_character_on(folder, text):
    turns = [{"reasoning": HOSTILE, "calls": [{"tool": "put", "input": {"context": text[:500_000]}}]}, {"text": text}]
    put = {"implementation": "ask_human", "config": {"question": HOSTILE, "options": [HOSTILE, "b"]}}
    files = {
        "odd/odd.json": {"description": HOSTILE, "system_prompt": HOSTILE, "tools": ["put"]},
        "odd/put.json": put,
        "odd/scripts/odd.json": {"odd": [{"turns": turns}]},
    }
    write(folder, {name: json.dumps(data) for name, data in files.items()})
    write(folder, {"[b]\x1b[2J.yaml": "{"})
    await run_headless(folder, "odd", text, script="odd/scripts/odd.json")
    async with opened(folder) as user:

        async def check(*keys, sees="[/x]"):
            await user.press(*keys)
            await user.sees(sees)
            assert not UNSAFE & set("".join(user.lines()))
            assert {strip.cell_length for strip in user.app.screen._compositor.render_strips()} == {140}

        await check(sees="1 waiting")
        await check("a", "1", sees="✓ done")
        await check("4", "j", "p", sees="Prompt of")
        await check("R", sees="New run")
        await check("escape")
        await check("c", sees="1 message")
        await check("escape", "1", "k", "n", sees="[2J.yaml")


def test_markdown_keeps_what_looks_like_html_and_makes_no_links():
    blocks = prose("# Title\n\nUse List<int> and [this](http://example.com).\nNext line\n\n```\na\n\nb\n```")
    assert lines_of(blocks, 60) == [
        "Title",
        "",
        "Use List<int> and this (http://example.com).",
        "Next line",
        "",
        "  a",
        "",
        "  b",
    ]
    assert not any(segment.style and segment.style.link for b in blocks for strip in wrap(b, 60) for segment in strip)


def test_a_growing_reply_keeps_its_earlier_blocks():
    text = "One.\n\n- a\n- b\n\nThree and"
    assert prose(text)[:-1] == prose(text + " more")[:-1]


def test_values_are_outlined_and_huge_ones_say_that_they_are_cut():
    assert lines_of(value_blocks({"kind": "bug", "seen": [1, {"n": None}]})) == [
        "kind  bug",
        "seen",
        "  • 1",
        "  • n  null",
    ]
    assert "more" in lines_of(value_blocks(list(range(5000)))[-1:])[0]
    assert "1 more character" in lines_of(value_blocks("x" * 100_001)[-1:])[0]
