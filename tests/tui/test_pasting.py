"""A paste keeps its lines and its characters."""

from tests.tui.driving import opened, write
from workbench import Workbench

PASTED = "Olá Ana,\n\n\tit ships today 👩‍👩‍👧 \u202bשלום\u202c \x1b[2J\n-- \nInês"


async def first_input(user, folder):
    await user.until(lambda: user.app.session.runs.rows, "the run")
    async with Workbench.open(folder) as bench:
        return (await bench.header(user.app.session.runs.rows[0].run_id))["input"]


async def test_a_paste_in_the_chat_is_sent_whole_and_drawn_safely(folder):
    files = {
        "talk/talk.yaml": "system_prompt: Talk.",
        "talk/data/samples.yaml": "{agent: talk, script: ../scripts/talk.yaml, inputs: [Hello]}",
        "talk/scripts/talk.yaml": "talk: [{turns: [{text: Noted.}]}]",
    }
    write(folder, files)
    async with opened(folder, demo=True, agent="talk") as user:
        await user.press("c")
        await user.paste(PASTED)
        await user.sees("Olá Ana,", "Inês", within="#chat")
        assert not set("\x1b\u202b") & set(user.text())
        await user.press("up", "!", "down", "end", "ctrl+o", "P", "S", "enter")
        assert await first_input(user, folder) == PASTED.replace("-- ", "-- !") + "\nPS"


async def test_a_paste_in_the_run_dialog_is_the_input(folder):
    async with opened(folder, demo=True, agent="desk") as user:
        await user.press("n")
        await user.sees("The script knows")
        await user.paste(PASTED)
        await user.press("enter")
        assert await first_input(user, folder) == PASTED


async def test_a_filter_takes_pasted_lines_as_words(folder):
    async with opened(folder) as user:
        await user.press("2", "/")
        await user.paste("two\nwords")
        await user.sees("two words", within="#runs")
