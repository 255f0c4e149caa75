"""The inbox as a mail client: drafts, forms, approvals, marks and the hold."""

import json
import sys

import pytest

from tests.tui.driving import opened, run_headless, write
from tests.tui.test_inbox import all_done, asker, outputs
from workbench import Attachment, Workbench
from workbench.tui.preferences import preferences_file, read_preferences

DRAFT = "Hello,\nit ships on Monday."
FILES = {
    "reply.yaml": f"""
        graph:
          nodes:
            - {{id: write, value: {json.dumps(DRAFT)}}}
            - id: review
              ref: ask_human
              input:
                question: Send this?
                options: [send, drop]
                context: "{{{{run.input}}}}"
                draft: "{{{{input}}}}"
            - {{id: why, ref: ask_human, input: {{question: 'Why drop it?', options: [spam, twice]}}}}
            - {{id: sent, value: "{{{{input}}}}"}}
          flow: |
            START -> write -> review
            review ?send-> sent
            review ?drop-> why
    """,
    "save.yaml": "{implementation: write_file, config: {root: notes}, approval: true}",
    "scribe.yaml": "graph: {nodes: [{id: save, input: {path: rules.txt, content: '{{input}}'}}]}",
    "notes/rules.txt": "one\ntwo\n",
}


@pytest.fixture
def folder(folder):
    write(folder, FILES)
    return folder


@pytest.fixture
def long_hold():
    preferences_file().write_text("undo = 600")


async def mails(folder, *subjects):
    texts = [f"From: Ana Ruiz <ana@example.com>\nSubject: {subject}\n\nWhere is my parcel?" for subject in subjects]
    return await run_headless(folder, "reply", *texts, script=None)


async def pending(folder):
    async with Workbench.open(folder) as bench:
        return await bench.pending()


def use_editor(monkeypatch, folder, code):
    (folder.parent / "editor.py").write_text(f"import sys, pathlib\nfile = pathlib.Path(sys.argv[-1])\n{code}")
    monkeypatch.setenv("VISUAL", f"{sys.executable} {folder.parent / 'editor.py'}")


async def test_a_draft_is_edited_explained_sent_and_shown_as_a_diff(folder):
    runs = await mails(folder, "Late parcel")
    async with opened(folder) as user:
        await user.press("a")
        await user.sees("Where is my parcel?", "it ships on Monday.", within="#questions")
        assert user.text("#questions").count("it ships") == 1
        await user.press("e", "ctrl+o")
        await user.paste("Olá,\nInês")
        await user.press("escape")
        await user.sees("finish your edit")
        assert "Inês" not in user.text("#questions")
        await user.press("e", "enter", "m", *"Sign", "enter")
        await user.sees("edited by you", "Inês", "Your feedback", within="#questions")
        await user.press("1")
        await all_done(user)
        await user.press("H")
        await user.sees("send Late parcel", "+ Inês", "Sign", within="#questions")
        await user.press("enter")
        await user.sees("Edited by ines", "+ Inês", within="#detail")
        await user.press("H", "f")
        await user.sees("Answer drop", "with the same edit")
        await user.press("3")
        await user.sees("fork of", "Why drop it?")
    expected = {"answer": "send", "value": f"{DRAFT}\nOlá,\nInês", "edited": True, "feedback": "Sign"}
    assert await outputs(folder, *runs) == [expected]


async def test_an_answer_is_taken_back_with_its_edit_and_quitting_sends_what_is_held(folder, long_hold):
    first, second = await mails(folder, "First", "Second")
    async with opened(folder) as user:
        await user.sees("First", within="#questions")
        await user.press("a", "e", "!", "enter", "2")
        await user.sees("✓ drop, edited · First", "u undo", "1 waiting", within="#header")
        assert len(await pending(folder)) == 2
        await user.press("u")
        await user.sees("1 of 2", "Monday.!", within="#questions")
        await user.press("a", "1", "q")
        await user.until(lambda: user.app.return_code == 0)
    assert (await outputs(folder, first))[0]["value"] == f"{DRAFT}!"
    assert [question.run_id for question in await pending(folder)] == [second.run_id]


async def test_an_answer_is_recorded_when_the_app_is_ended_during_its_hold(folder, long_hold):
    await mails(folder, "First")
    async with opened(folder) as user:
        await user.sees("First", within="#questions")
        await user.press("a", "1")
        await user.sees("u undo")
    assert await pending(folder) == []


async def test_what_was_typed_is_kept_if_someone_else_answers_during_the_hold(folder, long_hold):
    [run] = await mails(folder, "First")
    async with opened(folder) as user, Workbench.open(folder, person="bo") as elsewhere:
        await user.sees("First", within="#questions")
        await user.press("a", "e", *"PS", "enter", "1")
        await user.sees("u undo")
        await elsewhere.answer(run.pending[0].token, "send")
        await user.press("q")
        await user.sees("was not sent", "bo")
        user.app.clear_notifications()
        await user.press("H", "y")
        await user.sees("not sent First", "Monday.PS", within="#questions")
        assert user.app.clipboard == f"{DRAFT}PS"


async def test_filtered_rows_are_marked_and_take_one_answer_but_approvals_do_not(folder):
    await mails(folder, "Win a prize", "Late parcel", "Prize inside")
    await run_headless(folder, "scribe", "three", script=None)
    async with opened(folder) as user:
        await user.press("5", "G", "space")
        await user.sees("one at a time")
        await user.press("/", *"prize", "enter")
        await user.sees("1 of 2", within="#questions")
        await user.press("space")
        await user.sees("Subject: Prize inside", within="#questions")
        await user.press("space", "a", "1")
        await user.sees("Answer “send” to 2 marked questions?", "Win a prize", "Prize inside")
        await user.press("escape")
        await user.sees("2 marked", "4 waiting")
        await user.press("1", "enter")
        await user.sees("send · 2 questions", "recorded", "No question matches")
        await user.press("escape")
        await user.sees("Late parcel", "1 of 2")
    assert ["Late parcel" in question.context for question in await pending(folder)] == [True, False]


async def test_a_follow_up_comes_next_and_then_the_place_is_regained(folder):
    await mails(folder, "First", "Second", "Third", "Fourth")
    async with opened(folder) as user:
        await user.press("5", "j")
        await user.sees("Subject: Second")
        await user.press("a", "2")
        await user.sees("↳ Why drop it?", "Subject: Third")
        await user.press("a", "1")
        await user.sees("1 spam", "Subject: Second")
        await user.press("a", "1")
        await user.sees("Subject: Fourth")


async def test_a_form_keeps_a_value_that_breaks_its_schema(folder):
    schema = {"type": "object", "properties": {"amount": {"type": "number", "maximum": 50}}, "required": ["amount"]}
    asker(folder, json.dumps({"question": "How much?", "schema": schema}))
    runs = await run_headless(folder, "poll", "x")
    async with opened(folder) as user:
        await user.sees("How much?", within="#questions")
        await user.press("a", "1", *"400", "enter")
        await user.sees("does not fit the form", "50")
        await user.press("backspace", "enter")
        await all_done(user)
    assert (await outputs(folder, *runs))[0]["value"] == {"amount": 40}


async def test_an_approval_shows_its_diff_says_what_is_cut_and_keeps_an_edit_within_the_walls(folder):
    await run_headless(folder, "scribe", "one\n" + "more\n" * 40 + "last\n", script=None)
    async with opened(folder, (80, 24)) as user:
        await user.press("a")
        await user.sees("rules.txt", "more lines · pagedown")
        await user.press("pagedown")
        await user.sees("+ more")
        await user.press("pagedown", "pagedown")
        await user.sees("+ last")
        await user.press(*["pagedown"] * 6)
        await user.settled()
        assert "more lines" not in user.text()
        await user.press("e", "home", *"../", "enter")
        await user.sees("outside", "../rules.txt")
        await user.press("backspace", "backspace", "backspace", *"new-", "enter")
        await user.sees("edited by you", "new-rules.txt")
        await user.press("1")
        await all_done(user)
    assert (folder / "notes/rules.txt").read_text() == "one\ntwo\n"
    assert (folder / "notes/new-rules.txt").read_text().endswith("more\nlast\n")


async def test_a_denial_carries_its_reason(folder):
    [run] = await run_headless(folder, "scribe", "three", script=None)
    async with opened(folder) as user, Workbench.open(folder) as bench:
        await user.sees("Allow save", within="#questions")
        await user.press("a", "m", *"Stale", "enter", "2")
        await user.sees("failed", within="#header")
        assert "Stale" in (await bench.result(run.run_id)).error.message


async def test_an_editor_that_fails_loses_nothing(folder, monkeypatch):
    use_editor(monkeypatch, folder, "file.write_text(file.read_text() + ' Sorry.\\n')\nsys.exit(3)")
    runs = await mails(folder, "First")
    async with opened(folder) as user:
        await user.sees("First", within="#questions")
        await user.press("a", "ctrl+g")
        await user.sees("ended with the code 3", "Monday. Sorry.")
        await user.press("enter", "1")
        await all_done(user)
    assert (await outputs(folder, *runs))[0]["value"] == f"{DRAFT} Sorry."


async def test_typing_at_a_text_question_runs_no_shortcuts_and_starts_from_its_draft(folder, monkeypatch):
    use_editor(monkeypatch, folder, "file.write_text(file.read_text() + '\\nBye\\n')")
    write(folder, {"note.yaml": "graph: {nodes: [{id: put, ref: ask_human, input: {question: Note, draft: 'Re: '}}]}"})
    runs = await run_headless(folder, "note", "x", script=None)
    async with opened(folder) as user:
        await user.press("5")
        await user.sees("Re:", within="#questions")
        await user.type("quite a nice 1")
        await user.press("ctrl+g")
        await user.sees("Bye")
        await user.press("enter")
        await all_done(user)
    assert (await outputs(folder, *runs))[0]["answer"] == "Re: quite a nice 1\nBye"


async def test_answering_a_chats_approval_keeps_the_chat_while_others_wait(folder):
    calling = "{calls: [{tool: save, input: {path: a.txt, content: hi}}]}"
    files = {
        "aide/aide.yaml": "{system_prompt: Help., tools: [save]}",
        "aide/data/samples.yaml": "{agent: aide, script: ../scripts/aide.yaml, inputs: [Save it]}",
        "aide/scripts/aide.yaml": f"aide: [{{turns: [{calling}, {{text: It is saved.}}]}}]",
    }
    write(folder, files)
    await mails(folder, "Older")
    async with opened(folder, demo=True, agent="aide") as user:
        await user.press("c", "down", "enter")
        await user.sees("2 waiting", "Press enter to edit it")
        await user.press("enter")
        await user.sees("1 approve", within="#questions")
        await user.press("1")
        await user.sees("It is saved.", within="#chat")


@pytest.mark.parametrize("written", ["-1", "true", "'soon'", "nan"])
def test_a_hold_that_makes_no_sense_is_reported(written):
    preferences_file().write_text(f"undo = {written}")
    preferences = read_preferences([])
    assert preferences.undo == 5
    assert "undo is a number of seconds" in preferences.problems[0]


async def test_an_audit_hides_the_guess_and_says_so(folder):
    audited = """
        graph:
          nodes:
            - {id: sort, value: {kind: bug, confidence: 0.93}, route_on: kind, min_confidence: auto}
            - {id: ask, ref: which}
            - {id: fix, value: fixed}
          flow: |
            sort ?bug-> fix
            sort ?else-> ask
    """
    write(folder, {"audited.yaml": audited})
    await run_headless(folder, "audited", "It looks odd", script=None)
    async with opened(folder) as user:
        await user.press("a")
        await user.sees("It looks odd", "guess is hidden", within="#questions")
        assert "0.93" not in await user.settled()


async def test_a_question_names_the_files_of_its_run(folder):
    files = [Attachment("screen [b].txt", b"one"), Attachment("log.txt", b"two")]
    await run_headless(folder, "reply", "Where is it?", script=None, attach=files)
    async with opened(folder, (80, 24)) as user:
        await user.press("a")
        await user.sees("[screen [b].txt]", "[log.txt]", within="#questions")
