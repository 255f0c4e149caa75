import codecs

import pytest

from workbench.definitions.problems import DefinitionError
from workbench.display.drawing import diagram_of
from workbench.editing import ChangedOutside, Draft
from workbench.errors import WorkbenchError
from workbench.tools.python.loader import PythonTools


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
    ],
)
def test_saving_keeps_the_encoding_and_line_ends(tmp_path, draft_of, mark, encoding):
    draft = draft_of(mark + "---\r\n# é😀\nmax_steps: 1\r\n---\r\nHello\r\n".encode(encoding), "desk.md")
    draft.set(("max_steps",), 2)
    draft.set(("system_prompt",), "Hello\nyou")
    draft.save(tmp_path, PythonTools().import_file)
    assert draft.path.read_bytes() == mark + "---\r\n# é😀\nmax_steps: 2\r\n---\r\nHello\r\nyou\r\n".encode(encoding)
    assert not draft.changed


def test_saving_keeps_permissions_and_symlinks(tmp_path):
    real, folder = tmp_path / "real.yaml", tmp_path / "agents"
    real.write_text("max_steps: 1\n")
    real.chmod(0o640)
    folder.mkdir()
    (folder / "desk.yaml").symlink_to(real)
    draft = Draft.open(folder / "desk.yaml")
    draft.set(("max_steps",), 2)
    draft.save(folder, PythonTools().import_file)
    assert draft.path.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("max_steps: 2\n", 0o640)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["agents", "real.yaml"]


def test_an_invalid_draft_is_kept_but_not_saved(tmp_path, draft_of):
    draft = draft_of("maxSteps: 1\n")
    draft.set(("max_steps",), "many")
    with pytest.raises(DefinitionError) as refusal:
        draft.save(tmp_path, PythonTools().import_file)
    assert [(p.file, p.line, p.field) for p in refusal.value.problems] == [(str(draft.path), 1, "max_steps")]
    assert (draft.path.read_text(), draft.data) == ("maxSteps: 1\n", {"max_steps": "many"})


def test_a_rename_is_blamed_for_what_it_breaks_and_for_nothing_else(tmp_path, draft_of):
    (tmp_path / "boss.yaml").write_text("delegates: [desk]\n")
    (tmp_path / "broken.yaml").write_text("typo: 1\n")
    draft = draft_of("max_steps: 1\n")
    assert draft.problems(tmp_path, PythonTools().import_file) == []
    draft.set(("name",), "counter")
    assert [(p.file, p.field) for p in draft.problems(tmp_path, PythonTools().import_file)] == [
        (str(tmp_path / "boss.yaml"), "delegates.0")
    ]


def test_a_root_that_check_would_refuse_is_not_saved(ws):
    draft = Draft.new(ws.dir / "roam.yaml")
    draft.set((), {"implementation": "read_file", "config": {"root": ".."}})
    with pytest.raises(WorkbenchError, match="workbench allow"):
        draft.save(ws.dir, PythonTools().import_file)
    assert not draft.path.exists()


@pytest.mark.parametrize("event", ["changed", "deleted", "created"])
def test_a_file_changed_outside_is_overwritten_only_on_request(tmp_path, draft_of, event):
    draft = Draft.new(tmp_path / "desk.yaml") if event == "created" else draft_of("max_steps: 1\n")
    draft.set(("max_steps",), 2)
    if event == "deleted":
        draft.path.unlink()
    else:
        draft.path.write_text("max_steps: 3\n")
    with pytest.raises(ChangedOutside, match=event):
        draft.save(tmp_path, PythonTools().import_file)
    if event == "deleted":
        assert not draft.path.exists()
    else:
        assert draft.path.read_text() == "max_steps: 3\n"
    draft.save(tmp_path, PythonTools().import_file, overwrite=True)
    assert draft.path.read_text() == "max_steps: 2\n"


def test_undo_goes_back_past_a_save(tmp_path, draft_of):
    text = "graph:\n  nodes:\n    - {id: a, value: 1}\n    # about b\n    - {id: 'b', value: 2}  # B\n"
    noted = draft_of(text, "noted.yaml")
    noted.delete(("graph", "nodes", 1))
    noted.save(tmp_path, PythonTools().import_file)
    noted.undo()
    noted.set(("graph", "nodes", 0, "value"), 3)
    assert noted.text == text.replace("1", "3")
    noted.undo()
    noted.save(tmp_path, PythonTools().import_file)
    assert noted.path.read_text() == text

    draft = Draft.new(tmp_path / "sales" / "desk.json")
    for steps in (1, 2, 2):
        draft.set(("max_steps",), steps)
    draft.save(tmp_path, PythonTools().import_file)
    assert draft.undo()
    assert (draft.data, draft.changed) == ({"max_steps": 1}, True)
    draft.save(tmp_path, PythonTools().import_file)
    assert draft.path.read_text() == '{\n  "max_steps": 1\n}\n'
    assert [draft.undo(), draft.undo(), draft.data] == [True, False, {}]


@pytest.mark.parametrize(
    ("name", "text"), [("a.yaml", "a: [\n"), ("a.yaml", "- a\n"), ("a.json", "{,}"), ("a.md", "Hi"), ("a.txt", "a: 1")]
)
def test_what_cannot_be_parsed_is_not_opened(draft_of, name, text):
    with pytest.raises(WorkbenchError, match=name):
        draft_of(text, name)


def test_a_draft_with_errors_can_still_be_drawn(tmp_path, draft_of):
    agent = draft_of("max_steps: many\ngraph: {flow: a -> b}\n").agent()
    assert (agent.name, [(edge.source, edge.to) for edge in agent.graph.edges]) == ("desk", [("a", "b")])
    astray = draft_of("graph: {nodes: [{id: a}], edges: [{from: a, to: typo}]}\n").agent()
    assert [(link.id, link.target) for link in diagram_of(astray).links] == [(0, "typo")]
    assert draft_of("graph: {flow: a -> START}\n").agent() is None
    assert draft_of("implementation: recall\n").agent() is None
