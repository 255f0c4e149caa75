import os
import re

import pytest

from workbench.errors import ToolError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
async def test_text_is_read_in_common_encodings(site, encoding):
    site.write("a.txt", "one\ncafé\nthree".encode(encoding))
    assert await site.call("read_file", path="a.txt", start_line=2, end_line=2) == "café\n"
    assert await site.call("search_files", pattern="^one|é$") == "a.txt:1: one\na.txt:2: café"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["hi\n", "café", "1. Привет мир\n", "BMW,Audi\n", "\x1b[31mred\x1b[0m\n"])
async def test_short_and_odd_text_is_read_in_every_unicode_form(site, text, encoding, mark):
    site.write("a.txt", (mark + text).encode(encoding))
    assert await site.call("read_file", path="a.txt") == text


async def test_utf_16_that_starts_with_another_script_needs_its_byte_order_mark(site):
    site.write("a.txt", "Привет мир\n".encode("utf-16"))
    assert await site.call("read_file", path="a.txt") == "Привет мир\n"


@pytest.mark.parametrize("start", ["", "日本語\n", "plain\n" * 3000], ids=["alone", "after UTF-8", "far down"])
async def test_windows_1252_is_read_wherever_it_turns_up(site, start):
    site.write("a.txt", start.encode() + "café €5\n".encode("cp1252"))
    assert await site.call("read_file", path="a.txt") == start + "café €5\n"


async def test_following_the_notes_reads_a_long_file_whole(site):
    text = "".join(f"line {number}\n" for number in range(20_000))
    site.write("a.txt", text)
    read, start = "", 1
    while note := re.search(
        r"\n\[Cut .*=(\d+)\.]$", part := await site.call("read_file", path="a.txt", start_line=start)
    ):
        assert len(part) < 41_000
        read, start = read + part[: note.start()], int(note[1])
    assert start > 1 and read + part == text


async def test_a_huge_line_is_cut(site):
    site.write("a.txt", "x" * 2_500_000 + "needle\nnext")
    assert "Cut within line 1" in (await site.call("read_file", path="a.txt"))[40_000:40_100]
    assert await site.call("read_file", path="a.txt", start_line=2) == "next"
    assert re.fullmatch("a.txt:1: …x{394}needle", await site.call("search_files", pattern="needle"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": "gone"}, "does not exist"),
        ({"path": "."}, "is a folder"),
        ({"path": "pipe"}, "pipe, socket or device"),
        ({"path": "image"}, "binary"),
        ({"path": "loop"}, "symbolic links"),
        ({"path": "a\0"}, "NUL"),
        ({"path": "a" * 5000}, "too long"),
        ({"path": "a.txt/b"}, "is a file"),
        ({"path": "a.txt", "start_line": 5}, "ends at line 1"),
        ({"path": "a.txt", "start_line": 2, "end_line": 1}, "comes before"),
    ],
)
async def test_what_cannot_be_read_says_why(site, arguments, message):
    site.write("a.txt")
    site.write("image", bytes(range(256)) + b"text")
    os.mkfifo(site.workspace / "pipe")
    (site.workspace / "loop").symlink_to("loop")
    with pytest.raises(ToolError, match=message):
        await site.call("read_file", **arguments)
    assert await site.call("search_files", pattern="text") == "a.txt:1: text"


@pytest.mark.parametrize(
    ("arguments", "listed"),
    [
        ({}, ["a/b/c.md", "a/d.md", "a/e.txt", "z.md"]),
        ({"glob": "*.md"}, ["a/b/c.md", "a/d.md", "z.md"]),
        ({"glob": "a/*.md"}, ["a/d.md"]),
        ({"glob": "a/**/*.md"}, ["a/b/c.md", "a/d.md"]),
        ({"path": "a", "glob": "b/*"}, ["a/b/c.md"]),
        ({"path": "z.md"}, ["z.md"]),
    ],
)
async def test_listing(site, arguments, listed):
    for name in ("z.md", "a/e.txt", "a/d.md", "a/b/c.md", ".hidden.md", ".cache/f.md"):
        site.write(name)
    assert await site.call("list_files", **arguments) == listed


async def test_too_many_files_is_an_error(site, monkeypatch):
    monkeypatch.setattr("workbench.tools.builtin.files.MAX_LISTED", 1)
    site.write("a")
    site.write("b")
    with pytest.raises(ToolError, match="narrower"):
        await site.call("list_files")


async def test_a_search_says_when_there_is_more(site):
    site.write("a.txt", "hit\n" * 3)
    assert "Cut after 2 matches" in await site.call("search_files", pattern="hit", max_results=2)
    assert "Cut" not in await site.call("search_files", pattern="hit", max_results=3)


@pytest.mark.parametrize(
    ("pattern", "message"), [("(", "not a valid"), ("(a|aa)+$", "too long"), ("(a{9999}){9999}", "too large")]
)
async def test_bad_patterns_are_refused(site, monkeypatch, pattern, message):
    monkeypatch.setattr("workbench.tools.builtin.search.MATCH_SECONDS", 0.05)
    site.write("a.txt", "a" * 80 + "!")
    with pytest.raises(ToolError, match=message):
        await site.call("search_files", pattern=pattern)


async def test_writing_creates_folders_and_keeps_a_files_mode(site):
    path = site.policy.output_dir / "deep/a.md"
    result = await site.call("write_file", path="deep/a.md", content="é")
    assert result == {"path": str(path), "mime_type": "text/markdown", "bytes_written": 2}
    path.chmod(0o700)
    await site.call("write_file", path="deep/a.md", content="new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o700)


async def test_a_failed_write_leaves_the_old_file(site, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    await site.call("write_file", path="a.txt", content="old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="No space"):
        await site.call("write_file", path="a.txt", content="new")
    assert [path.read_text() for path in site.policy.output_dir.iterdir()] == ["old"]


@pytest.mark.parametrize("path", ["", ".", "new/"])
async def test_a_folder_cannot_be_written(site, path):
    with pytest.raises(ToolError, match="is a folder"):
        await site.call("write_file", path=path, content="x")
