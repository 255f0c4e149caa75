"""Runs git, and builds the sample's repository."""

import os
import shutil
import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str, ok: tuple[int, ...] = (0,)) -> str:
    if shutil.which("git") is None:
        raise RuntimeError("This example needs git, which was not found. Install it, and run again.")
    # No personal settings, hooks or GIT_DIR, so that git does the same for everyone.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", str(folder), "-c", "core.quotePath=false", *arguments]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
    if done.returncode not in ok:
        raise RuntimeError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace")


def build_sample(branches: Path, repository: Path) -> Path:
    """A branch for each folder. `main` holds the whole project, and each other folder the files that it changes."""
    shutil.rmtree(repository, ignore_errors=True)
    repository.mkdir()
    git(repository, "init")
    others = sorted(folder.name for folder in branches.iterdir() if folder.is_dir() and folder.name != "main")
    for branch in ["main", *others]:
        git(repository, "checkout", "-b", branch, *([] if branch == "main" else ["main"]))
        for file in (branches / branch).iterdir():
            shutil.copyfile(file, repository / file.name)
        git(repository, "add", "--all")
        git(repository, "-c", "user.name=Sample", "-c", "user.email=sample@example.com", "commit", "-m", branch)
    return repository
