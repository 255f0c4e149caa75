import pytest

from workbench.errors import ToolError
from workbench.tools.builtin.paths import Narrowing

DOCS = {"root": "data/docs"}
WORKSPACE = {"root": "."}


@pytest.mark.parametrize("path", ["../secret.txt", "{data}/secret.txt", "link", "up/secret.txt", "../docs2/a.txt"])
async def test_no_path_leads_out_of_the_root(site, path):
    secret = site.write("data/secret.txt", "hidden")
    site.write("data/docs2/a.txt", "hidden")
    docs = site.write("data/docs/open.txt").parent
    (docs / "link").symlink_to(secret)
    (docs / "up").symlink_to(secret.parent)
    path = path.format(data=secret.parent)
    for name, more in [("read_file", {}), ("read_pdf", {}), ("list_files", {}), ("write_file", {"content": ""})]:
        with pytest.raises(ToolError, match="outside"):
            await site.call(name, DOCS, path=path, **more)
    assert await site.call("list_files", DOCS) == ["open.txt"]
    assert await site.call("search_files", DOCS, pattern="hidden") == "No matches."


@pytest.mark.parametrize("path", [".env", "data/.env.local", ".ENV", "alias", ".workbench/runs.db", "state/runs.db"])
async def test_env_files_and_state_are_closed(site, path):
    for name in (".env", "data/.env.local", ".workbench/runs.db"):
        site.write(name, "hidden")
    (site.workspace / "alias").symlink_to(".env")
    (site.workspace / "state").symlink_to(".workbench")
    with pytest.raises(ToolError, match="closed"):
        await site.call("read_file", path=path)
    assert await site.call("search_files", pattern="hidden") == "No matches."


@pytest.mark.parametrize("home", [".workbench", "state", "../state", ".."])
async def test_a_run_reads_its_own_output_and_no_other(site, home):
    other = site.write(f"{home}/output/other/a.txt")
    site.write("data/a.txt")
    site.change(home=site.workspace / home, output_dir=site.workspace / home / "output/run")
    written = await site.call("write_file", path="a.md", content="mine")
    assert await site.call("read_file", path=written["path"]) == "mine"
    assert await site.call("read_file", path="data/a.txt") == "text\n"
    for config, path in [({}, str(other)), ({"root": "data"}, written["path"])]:
        with pytest.raises(ToolError, match="refused"):
            await site.call("read_file", config, path=path)


@pytest.mark.parametrize(
    "path",
    [
        *("a.yaml", "deep/a.JSON", "a.md", "workbench.toml", "tools/a.py", "tools/data/a.py", "skills/data/SKILL.md"),
        *("scripts/a.txt", "exams/a.yaml", "data/../a.yml", "data/.git/config", "data/.env", ".workbench/runs.db"),
    ],
)
async def test_nothing_is_written_where_it_could_load(site, path):
    with pytest.raises(ToolError, match="refused"):
        await site.call("write_file", WORKSPACE, path=path, content="x")
    assert not list(site.workspace.iterdir())


@pytest.mark.parametrize("path", ["notes.txt", "data/a.yaml", "team/data/tools/a.py"])
async def test_data_and_plain_files_may_be_written(site, path):
    await site.call("write_file", WORKSPACE, path=path, content="x")
    assert (site.workspace / path).read_text() == "x"


async def test_a_folder_linked_into_the_workspace_is_guarded_too(site):
    shared = site.write("../common/a.yaml").parent.resolve()
    (site.workspace / "linked").symlink_to(shared)
    site.change(allowed=(shared,))
    with pytest.raises(ToolError, match="loads definitions"):
        await site.call("write_file", {"root": str(shared)}, path="a.yaml", content="x")


@pytest.mark.parametrize(
    ("narrowings", "admitted"),
    [
        ([(".", ("a",))], ["a/1", "a/2"]),
        ([("data", ("docs/b",))], ["b"]),
        ([(".", ("a", "b")), (".", ("a/2", "ab"))], ["a/2"]),
        ([(".", ("/",))], ["a/1", "a/2", "ab", "b"]),
        ([(".", ())], []),
        ([(".", ("",))], []),
    ],
)
async def test_every_narrowing_must_admit_a_path(site, narrowings, admitted):
    names = ["a/1", "a/2", "ab", "b"]
    for name in names:
        site.write(f"data/docs/{name}")
    site.change(narrowings=tuple(Narrowing(*each) for each in narrowings))
    assert await site.call("list_files", DOCS) == admitted
    assert (await site.call("search_files", DOCS, pattern="text")).count(":1:") == len(admitted)
    for name in set(names) - set(admitted):
        with pytest.raises(ToolError, match="this step may use"):
            await site.call("read_file", DOCS, path=name)


async def test_a_root_must_be_allowed_and_exist(site, monkeypatch):
    outside = site.write("../elsewhere/a.txt").parent.resolve()
    monkeypatch.setenv("HOME", str(outside.parent))
    assert f"workbench allow {outside}" in site.preflight_problem("read_file", root="~/elsewhere")
    with pytest.raises(ToolError, match="workbench allow"):
        await site.call("read_file", {"root": "../elsewhere"}, path="a.txt")
    site.change(allowed=(outside,))
    assert site.preflight_problem("read_file", root="../elsewhere") is None
    assert "not a folder" in site.preflight_problem("list_files", root="data/new")
    assert site.preflight_problem("write_file", root="data/new") is None
    assert site.preflight_problem("ask_human") is None
