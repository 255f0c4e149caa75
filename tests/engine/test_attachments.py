import hashlib
import io
import json
from pathlib import Path

import pytest
from PIL import Image
from pypdf import PdfReader

from tests.support.file_rules import files_sent
from tests.support.sample_files import image, noise, scan
from tests.support.workspace import PROVIDERS, call, rule, wait_for
from workbench import Attachment, WorkbenchError
from workbench.evals.recording import record_exam
from workbench.evals.tasks import find_tasks

RED, BLUE = image("red"), image("blue")
SHOT = Attachment("shot.png", RED)
ALL = "{{run.attachments}}"
TOOLS = '''
from workbench import Attachment, ToolContext, tool
from tests.support.sample_files import image


@tool
def chart(colour: str) -> Attachment:
    """Draws."""
    return Attachment("chart.png", image(colour))


@tool
async def sizes(context: ToolContext) -> dict:
    """Measures."""
    return {file.name: len(file.data) for file in context.attachments}
'''

every_provider = pytest.mark.parametrize("provider", PROVIDERS)


@pytest.fixture(autouse=True)
def agents(ws):
    ws.write("tools/drawing.py", TOOLS)
    ws.agent("seer")


def seen(ws, agent="seer"):
    return [files_sent(body) for body in ws.calls(agent)]


@every_provider
async def test_each_kind_of_file_reaches_the_model_in_its_own_way(ws, bench, provider):
    ws.provider = provider
    ws.serve(rule("seer", "ok"))
    files = [
        Attachment("photo.jpg", RED),
        Attachment("letter", scan()),
        Attachment("log.txt", "Größe".encode("utf-16")),
        Attachment("fake.png", b"\x89PNG\r\n\x1a\n torn"),
        Attachment("locked.pdf", scan(password="secret")),
        Attachment("sheet.xlsx", b"PK\x03\x04\0\0"),
    ]
    result = await bench.run("seer", attach=files, budget=0.1)
    assert (result.output, seen(ws)) == ("ok", [[RED, scan()]]), result.error
    text = json.dumps(ws.calls()[0], ensure_ascii=False)
    assert all(words in text for words in ("Größe", "it is damaged", "needs a password", "sheet.xlsx"))


@every_provider
async def test_tools_show_the_model_images_and_scanned_pages(ws, bench, provider):
    ws.provider = provider
    ws.agent("seer", tools=["read_file", "read_pdf", "chart"])
    ws.write("data/a.png", "").write_bytes(RED)
    ws.write("data/b.pdf", "").write_bytes(scan(3))
    calls = [call("read_file", path="data/a.png"), call("read_pdf", path="data/b.pdf", pages="2-")]
    ws.serve(rule("seer", {"tools": [*calls, call("chart", colour="blue")]}, turn=0), rule("seer", "ok"))
    result = await bench.run("seer", "Look")
    assert result.output == "ok", result.error
    red, pages, blue = seen(ws)[1]
    assert (red, len(PdfReader(io.BytesIO(pages)).pages), blue) == (RED, 2, BLUE)


async def test_a_model_without_sight_goes_on_without_a_tools_image_but_not_without_the_callers(ws, bench):
    ws.provider = "openai"
    ws.agent("seer", tools=["chart"])
    ws.serve(rule("seer", {"tools": [call("chart", colour="blue")]}, turn=0), rule("seer", "ok"))
    ws.api.quirks.add("text_only")
    assert (await bench.run("seer", "Draw")).output == "ok"
    assert "not a multimodal" in (await bench.run("seer", "Look", attach=[SHOT])).error.message


async def test_files_are_made_to_fit_what_providers_take_and_the_originals_are_kept(ws, bench):
    ws.serve(rule("seer", "ok"))
    originals = [image(size=(9000, 300)), image(format="TIFF"), noise((1200, 1200)), scan(101, password="")]
    result = await bench.run("seer", attach=[Attachment(f"{n}", data) for n, data in enumerate(originals)])
    assert result.output == "ok", result.error
    assert Image.open(io.BytesIO(seen(ws)[0][0])).width == 2000
    assert (
        await bench.read_files(result.run_id, [file["path"] for file in await bench.files(result.run_id)]) == originals
    )


async def test_a_conversation_keeps_its_files_until_a_call_has_no_room_for_the_oldest(ws, bench):
    ws.serve(rule("seer", {"thinking": "Hm.", "text": "ok"}))
    first = await bench.run("seer", "One", attach=[SHOT])
    await bench.run("seer", "Two", conversation=first.conversation_id)
    many = [Attachment(f"{n}.png", BLUE) for n in range(100)]
    last = await bench.run("seer", "Three", attach=many, conversation=first.conversation_id)
    assert (last.output, seen(ws)) == ("ok", [[RED], [RED], [BLUE] * 100]), last.error
    assert ws.sql("SELECT count(*) FROM blobs") == [(2,)]


async def test_only_a_node_that_asks_gets_files_and_they_last_through_a_pause_a_fork_and_prune(ws, bench):
    ws.agent("blind")
    ws.question("gate", "go")
    ws.graph("inner", None, {"id": "seer", "attach": ALL})
    ws.graph("job", None, {"id": "blind"}, {"id": "gate"}, {"id": "inner", "attach": "{{run.attachments[1]}}"})
    ws.serve(rule("", "ok"))
    paused = await bench.run("job", "Look", attach=[SHOT, Attachment("b.png", BLUE)])
    await bench.prune(0)
    async with ws.open() as other:
        await other.answer(paused.pending[0].token, "go")
        fork = await other.fork(paused.run_id, "inner/seer")
    assert (fork.status, seen(ws, "blind"), seen(ws)) == ("done", [[]], [[BLUE], [BLUE]])
    await bench.prune(0)
    assert ws.sql("SELECT count(*) FROM blobs") == [(0,)]


async def test_a_fork_does_not_copy_an_answer_that_was_about_other_files(ws, bench):
    ws.serve(rule("seer", "ok"))
    nodes = [{"id": "seer", "attach": "a.png"}, {"id": "last", "value": 1}]
    ws.graph("job", None, *nodes)
    first = await bench.run("job", "Look", attach=[Attachment("a.png", RED), Attachment("b.png", BLUE)])
    await bench.fork(first.run_id, "last")
    ws.graph("job", None, nodes[0] | {"attach": "b.png"}, nodes[1])
    await bench.fork(first.run_id, "last")
    assert seen(ws) == [[RED], [BLUE]]


async def test_a_hash_from_another_run_leads_to_nothing(ws, bench):
    ws.graph("job", None, {"id": "seer", "attach": "{{input}}"})
    ws.serve(rule("seer", "ok"))
    await bench.run("seer", "Mine", attach=[SHOT])
    stolen = {
        "name": "shot.png",
        "mime_type": "image/png",
        "bytes": len(RED),
        "sha256": hashlib.sha256(RED).hexdigest(),
    }
    result = await bench.run("job", stolen)
    assert (result.error.kind, len(ws.calls()), await bench.files(result.run_id)) == ("template", 1, [])
    for path in (stolen["sha256"], "attachments/shot.png", "../../runs.db"):
        with pytest.raises(WorkbenchError, match="has no file"):
            await bench.read_files(result.run_id, [path])


async def test_the_cache_tells_files_apart_and_never_gives_one_that_was_pruned(ws, bench):
    ws.agent("seer", cache=True)
    draw = {"id": "chart", "input": {"colour": "{{input}}"}, "cache": True}
    ws.graph("job", None, draw, {"id": "seer", "input": "Look", "attach": "{{input}}"})
    ws.serve(rule("seer", "ok"))
    results = [await bench.run("job", colour) for colour in ("red", "blue", "red")]
    assert seen(ws) == [[RED], [BLUE]]
    assert await bench.read_files(results[2].run_id, ["attachments/chart.png"]) == [RED]
    await bench.prune(0)
    again = await bench.run("job", "red")
    assert await bench.read_files(again.run_id, ["attachments/chart.png"]) == [RED]


async def test_a_tool_reads_its_own_items_file_and_the_cache_knows(ws, bench):
    ws.graph("job", None, {"id": "sizes", "cache": True})
    result = await bench.batch("job", ["x", "x"], attach=[Attachment("a", b"1"), Attachment("a", b"22")], concurrency=1)
    assert result.output == [{"a": 1}, {"a": 2}]


async def test_a_judge_sees_what_the_agent_saw(ws, bench):
    ws.agent("seer", evaluators=[{"judge": "JUDGE it"}])
    ws.serve(rule("judge", {"json": {"route": "pass", "feedback": "Fine."}}), rule("seer", "ok"))
    await bench.run("seer", "Look", attach=[SHOT])
    assert seen(ws, "judge") == [[RED]]


async def test_an_agent_that_is_sent_back_is_not_given_its_files_twice(ws, bench):
    flow = "START -> seer -> check\ncheck ?(visits < 2)-> seer\ncheck ?else-> END"
    ws.graph("job", flow, {"id": "seer", "attach": ALL}, {"id": "check", "value": "Again"})
    ws.serve(rule("seer", "ok"))
    await bench.run("job", "Look", attach=[SHOT])
    assert seen(ws) == [[RED], [RED]]


async def test_a_cap_reserves_for_an_images_pixels_and_not_its_bytes(ws, bench):
    ws.provider = "openai"
    ws.serve(rule("seer", "ok"))
    photo = [Attachment("photo.png", noise((800, 800)))]
    assert (await bench.run("seer", "Look", attach=photo, budget=0.02)).status == "done"
    assert (await bench.run("seer", "Look", attach=photo, budget=0.001)).status == "stopped"
    assert len(ws.calls()) == 1


async def test_pages_count_towards_the_window(ws, bench):
    ws.serve(rule("seer", "ok"))
    ws.tier(base_url=ws.api.url, model="claude-sonnet-5-6", context_window=8000)
    results = [await bench.run("seer", "Look", attach=[Attachment("a.pdf", scan(pages))]) for pages in (1, 10)]
    assert (results[0].output, results[1].error.kind, len(ws.calls())) == ("ok", "context", 1)


async def test_a_changed_file_is_found_by_verify_is_never_sent_and_can_be_mended(ws, bench):
    ws.question("gate", "go")
    ws.graph("job", None, {"id": "gate"}, {"id": "seer", "attach": ALL})
    ws.serve(rule("seer", "ok"))
    paused = await bench.run("job", "Look", attach=[SHOT])
    ws.sql("UPDATE blobs SET data = ?", BLUE)
    assert "'shot.png' was changed" in (await bench.verify())[0]["problem"]
    assert "'shot.png' was changed" in (await bench.answer(paused.pending[0].token, "go")).error.message
    await bench.run("job", "Again", attach=[SHOT])
    assert ((await bench.resume(paused.run_id)).status, seen(ws)) == ("done", [[RED]])


async def test_what_cannot_be_attached_is_refused_before_anything_is_stored(ws, bench):
    ws.serve()
    with (huge := ws.root / "huge.bin").open("wb") as file:
        file.truncate(100 * 1024 * 1024)
    for files, message in [
        ([SHOT, huge], "huge.bin.*limit of 25 MB"),
        ([SHOT] * 101, "limit is 100"),
        ([ws.root / "gone.png"], "gone.png"),
        ([ws.root], "is a folder"),
        ("shot.png", "list"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            await bench.run("seer", "Look", attach=files)
    assert (await bench.runs(), ws.sql("SELECT count(*) FROM blobs")) == ([], [(0,)])


async def test_check_refuses_attach_on_a_tool(ws, bench):
    ws.graph("job", None, {"id": "sizes", "attach": ALL})
    [problem] = await bench.check("job")
    assert "ToolContext" in problem.message


def test_the_command_fetches_every_file_under_a_safe_name_of_its_own(ws):
    names = ["../../evil.txt", "C:\\x\\EVIL.txt", "\x1b[2J\u202e.bashrc", "..", "-rf", "é" * 300 + ".txt"]
    ws.write("tools/hostile.py", f"""
        from workbench import Attachment, tool

        @tool
        def hostile() -> list[Attachment]:
            return [Attachment(name, name.encode()) for name in {names!r}]
    """)  # fmt: skip
    ws.graph("job", None, {"id": "hostile"}, {"id": "write_file", "input": {"path": "a/b.md", "content": "Hi"}})
    run = ws.json("run", "job", "x")["run_id"]
    assert "\x1b" not in ws.cli("files", run, "--to", "out").stdout
    saved = sorted(path.read_text() for path in (ws.root / "out/attachments").iterdir())
    assert (saved, (ws.root / "out/a/b.md").read_text()) == (sorted(names), "Hi")
    (ws.root / "out/a/b.md").write_text("My own edit")
    assert "there already" in ws.cli("files", run, "--to", "out", code=2).stderr


async def test_a_link_in_the_output_folder_is_not_a_file_of_the_run(ws, bench):
    ws.graph("job", None, {"id": "write_file", "input": {"path": "a.md", "content": "Hi"}})
    result = await bench.run("job", "x")
    Path(result.output["path"]).with_name("link").symlink_to(ws.write("data/secret", "hush"))
    assert [file["path"] for file in await bench.files(result.run_id)] == ["a.md"]


def test_a_run_that_was_killed_sends_the_same_file_again_though_it_is_gone(ws):
    ws.serve(rule("seer", {"text": "late", "delay": 60}, times=1), rule("seer", "ok"))
    (ws.root / "a.png").write_bytes(RED)
    process = ws.start("run", "seer", "Look", "--attach", "a.png")
    wait_for(lambda: ws.api.uses[0])
    process.kill()
    process.wait()
    (ws.root / "a.png").unlink()
    [(run,)] = ws.sql("SELECT id FROM runs")
    assert (ws.json("resume", run)["output"], seen(ws)) == ("ok", [[RED], [RED]])


def test_a_batch_of_a_folder_gives_each_item_its_name_and_its_file(ws):
    ws.serve(rule("seer", "ok"))
    for name, data in {"b.png": BLUE, "a.png": RED, ".hidden": b"x"}.items():
        ws.write(f"data/in/{name}", "").write_bytes(data)
    result = ws.json("batch", "seer", ws.dir / "data/in", "--concurrency", "1")
    assert (result["input"], seen(ws)) == (["a.png", "b.png"], [[RED], [BLUE]])


async def test_an_exam_that_is_made_from_a_run_has_its_files(ws, bench):
    ws.graph("job", None, {"id": "sizes"})
    result = await bench.run("job", "x", attach=[Attachment("../a.txt", b"four")])
    recording = await record_exam(bench, result.run_id)
    [task] = find_tasks(await bench.catalog(), bench.home, recording.name)
    assert [path.read_bytes() for path in task.attachments] == [b"four"]
