import pytest

from workbench.definitions.workspace import allow_folder, allowed_folders, find_workspace, state_folder
from workbench.errors import WorkbenchError


def test_the_flag_then_the_variable_then_the_nearest_folder(folder, tmp_path, monkeypatch):
    monkeypatch.delenv("WORKBENCH_DIR", raising=False)
    monkeypatch.delenv("WORKBENCH_HOME", raising=False)
    monkeypatch.chdir(folder.path / "tools")
    assert find_workspace(None) == folder.path
    monkeypatch.setenv("WORKBENCH_DIR", str(tmp_path))
    assert (find_workspace(None), find_workspace("..")) == (tmp_path, folder.path)
    with pytest.raises(WorkbenchError, match="workbench init"):
        find_workspace("missing")
    assert state_folder(folder.path) == folder.path / ".workbench"
    assert not state_folder(folder.path).exists()


@pytest.mark.parametrize("before", ["# mine\n[people.ines]\n", "allow = [\n  'data',  # mine\n]\n"])
def test_allowing_a_folder_keeps_comments(folder, tmp_path, before):
    settings = folder.write("workbench.toml", before)
    (other := tmp_path / 'o"ther').mkdir()
    assert [allow_folder(folder.path, path) for path in (other, other, folder.path / "tools")] == [True, False, False]
    assert "# mine" in settings.read_text()
    allowed = allowed_folders(folder.path, folder.load().settings)
    assert (allowed[0], allowed[-1]) == (folder.path, other)


def test_allowing_creates_the_settings(folder, tmp_path):
    assert allow_folder(folder.path, tmp_path)
    assert folder.load().settings.allow == [str(tmp_path)]


def test_broken_settings_are_left_alone(folder, tmp_path):
    settings = folder.write("workbench.toml", "allow = [")
    with pytest.raises(WorkbenchError, match=r"workbench\.toml:1"):
        allow_folder(folder.path, tmp_path)
    assert settings.read_text() == "allow = ["
