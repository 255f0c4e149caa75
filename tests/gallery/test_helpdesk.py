from email import message_from_bytes, policy
from pathlib import Path

from tests.support.gallery import example
from workbench import Workbench


def outbox(folder):
    return [message_from_bytes(file.read_bytes(), policy=policy.default) for file in folder.glob("data/outbox/*")]


async def test_in_the_demo_a_mail_with_a_screenshot_becomes_a_reviewed_reply(ws):
    [review] = ws.json("demo", "helpdesk", code=3)["pending"]
    assert "E-204" in review["draft"]

    [workspace] = Path(ws.root).glob("workbench-demo-*/agents")
    async with Workbench.open(workspace) as bench:
        assert sorted(question.options[0] for question in await bench.pending()) == ["reply", "send", "send"]
        steps = (await bench.state(review["run_id"])).steps
        assert [[file["name"] for file in steps[node].detail["attached"]] for node in ("sort", "write")] == [
            ["screen.png"]
        ] * 2
        await bench.answer(review["token"], "send", value="Olá Ana,\n\nOne quarter at a time.")
    [reply] = outbox(workspace / "helpdesk")
    assert (reply["To"], reply["Subject"]) == ("Ana Ruiz <ana@cafe-ruiz.example>", "Re: Export will not work")
    assert reply["In-Reply-To"] == "<export@cafe-ruiz.example>"
    assert reply.get_content() == "Olá Ana,\n\nOne quarter at a time.\n"


async def test_nothing_is_sent_without_a_person_and_a_sender_adds_no_header(tmp_path):
    async with example(tmp_path, "helpdesk") as desk:
        mail = desk.inputs[0] | {"subject": "Hi\nBcc: all@example.com"}
        again = await desk.answer(await desk.run(mail), "reply", "redo")
        assert outbox(desk.folder) == []
        await desk.answer(again, "send")
        [reply] = outbox(desk.folder)
        assert (reply["Bcc"], reply["Subject"]) == (None, "Re: Hi Bcc: all@example.com")
