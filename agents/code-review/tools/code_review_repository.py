"""Clones the change under review, and shows models its committed files and nothing else."""

import re
import shutil
from pathlib import Path

from code_review_git import build_sample, git
from pydantic import BaseModel

from workbench import ToolContext, ToolError, tool

EXAMPLE = Path(__file__).parents[1]
SAMPLE = EXAMPLE / "data" / "sample"
LONGEST_DIFF = 200_000
LONGEST_RESULT = 40_000


class Change(BaseModel):
    diff: str
    files: list[str]
    folder: Path
    tests: str


@tool
def code_review_diff(range: str, repository: str, tests: str, context: ToolContext) -> Change:
    """Checks out the end of BASE..BRANCH, and gives what has changed since the branch left its base."""
    source = EXAMPLE / Path(repository).expanduser()
    if source == SAMPLE:
        source = build_sample(SAMPLE, context.output_dir / "sample")
    base, head = _commits(source, range.strip())
    clone = _clone_of(context)
    shutil.rmtree(clone, ignore_errors=True)
    git(context.output_dir, "clone", "--shared", "--no-checkout", "--", str(source), str(clone))
    git(clone, "checkout", "--detach", head)
    diff = git(clone, "diff", f"{base}...{head}")
    if not diff:
        raise ToolError(f"{range!r} changes nothing. Is the base first, and the work committed?")
    if len(diff) > LONGEST_DIFF:
        raise ToolError(f"The diff has {len(diff):,} characters, and the limit is {LONGEST_DIFF:,}. Review a part.")
    files = git(clone, "diff", "--name-only", f"{base}...{head}").splitlines()
    return Change(diff=diff, files=files, folder=clone, tests=tests)


@tool
def code_review_read(file: str, context: ToolContext, start_line: int = 1) -> str:
    """Reads a file as it is after the change, with line numbers. `file` is its path from the top of the repository."""
    lines = committed_lines(file, context)
    if lines is None:
        raise ToolError(f"The repository has no file {file!r}.")
    numbered = "\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1) if number >= start_line)
    return _bounded(numbered, "Read on with start_line.") or f"The file has {len(lines)} lines."


@tool
def code_review_search(pattern: str, context: ToolContext) -> str:
    """Searches the repository, as it is after the change, for an extended regular expression. Gives file:line:text."""
    found = git(_clone_of(context), "grep", "--cached", "-InE", "-e", pattern, ok=(0, 1))
    return _bounded(found, "Use a narrower pattern.") or "No line matches."


def committed_lines(file: str, context: ToolContext) -> list[str] | None:
    """From git and not from the disk, so that neither a path nor a symlink can lead out of the repository."""
    clone = _clone_of(context)
    if not file or file not in git(clone, "ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0"):
        return None
    return git(clone, "cat-file", "blob", f"HEAD:{file}").removesuffix("\n").split("\n")


def _clone_of(context: ToolContext) -> Path:
    return context.output_dir / "checkout"


def _commits(repository: Path, range: str) -> list[str]:
    ends = re.fullmatch(r"(\w\S*?)\.\.\.?(\w\S*)", range)
    names = ends.groups() if ends else ()
    commits = [git(repository, "rev-parse", "-q", "--verify", f"{name}^{{commit}}", ok=(0, 1)) for name in names]
    if not commits or not all(commits):
        branches = git(repository, "for-each-ref", "--count=20", "--format=%(refname:short)", "refs/heads").split()
        raise ToolError(f"{range!r} is not a range here. Write BASE..BRANCH, with names from: {', '.join(branches)}.")
    return [commit.strip() for commit in commits]


def _bounded(text: str, advice: str) -> str:
    return text if len(text) <= LONGEST_RESULT else f"{text[:LONGEST_RESULT]}\n[Cut here. {advice}]"
