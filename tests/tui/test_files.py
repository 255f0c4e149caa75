"""Attaching files, and looking at a run's files."""

from pathlib import Path

import pytest

from tests.support.sample_files import image
from tests.tui.driving import opened, write
from workbench import Attachment, Workbench


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my shot.png").write_bytes(image())
    write(
        tmp_path / "agents",
        {
            "aide/aide.yaml": "system_prompt: Help.",
            "aide/data/samples.yaml": "{agent: aide, script: ../scripts/aide.yaml, inputs: [Hello]}",
            "aide/scripts/aide.yaml": "aide: [{turns: [{text: I see it}, {text: Still there}]}]",
            "job.yaml": "graph: {nodes: [{id: write_file, input: {path: reply.md, content: Dear Ana}}]}",
        },
    )
    return tmp_path / "agents"


async def attached(folder):
    async with Workbench.open(folder) as bench:
        return [[file["name"] for file in await bench.files(run.run_id)] for run in await bench.runs()]


async def test_a_runs_files_are_previewed_saved_and_copied_but_a_program_is_not_opened(folder):
    async with Workbench.open(folder) as bench:
        await bench.run("job", "x", attach=["my shot.png", Attachment("../[b]run.exe", b"MZ\0\0")])
    async with opened(folder) as user:
        await user.sees("write_file")
        await user.press("F")
        await user.sees("Dear Ana", "my shot.png", "../[b]run.exe")
        await user.press("j")
        await user.sees("40 by 30 pixels", "▀▀▀")
        await user.press("y")
        await user.sees("Copied")
        assert Path(user.app.clipboard).read_bytes() == image()
        await user.press("j", "enter")
        await user.sees("Only images")
        await user.press("s", "enter")
        await user.until(Path("[b]run.exe").exists)


async def test_the_run_dialog_attaches_files_and_a_rerun_has_them_though_they_are_gone(folder):
    async with opened(folder, demo=True) as user:
        await user.press("1", "g", "n")
        await user.sees("Attach")
        await user.click_in_dialog("paths of files")
        await user.type("my shot.pn")
        await user.press("enter")
        await user.sees("There is no file")
        await user.type("g")
        await user.press("enter")
        await user.sees("I see it")
        Path("my shot.png").unlink()
        await user.press("R")
        await user.sees("Attach again: my shot.png")
        await user.press("enter")
        await user.until(lambda: len(user.app.session.runs.rows) == 2)
    assert await attached(folder) == [["my shot.png"]] * 2


async def test_a_file_goes_with_one_message_of_a_chat(folder):
    async with opened(folder, demo=True) as user:
        await user.press("1", "g", "c", "ctrl+t")
        await user.sees("Which files")
        await user.type("'my shot.png'")
        await user.press("enter")
        await user.sees("With the next message: my shot.png")
        await user.press("enter")
        await user.sees("I see it", "[my shot.png]")
        await user.until(lambda: user.app.session.status == "done")
        await user.type("And?")
        await user.press("enter")
        await user.sees("Still there")
    assert await attached(folder) == [[], ["my shot.png"]]
