import shutil
import socket
import subprocess
import sys

import pytest

from tests.support.gallery import example
from workbench.tools.builtin.isolation import offline_wrapper

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

FINDING = {
    "file": "expired.sh",
    "line": 7,
    "code": "echo $name",
    "title": "Unquoted",
    "scenario": "For a backup named *, every file in the folder is printed.",
}

FAULTS = ["expired.sh:6: One backup too many expires", "expired.sh:7: An unquoted name is expanded"]


@pytest.fixture
async def review(tmp_path):
    async with example(tmp_path, "code-review") as opened:
        if offline_wrapper() is None:
            edit(opened, "code-review-run-tests.yaml", "network: false", "")
        yield opened


def edit(review, name, old, new):
    file = review.folder / name
    file.write_text(file.read_text().replace(old, new))


def proposing(*findings):
    return {"output": {"findings": list(findings)}}


async def test_it_repairs_verifies_tests_and_remembers_only_what_was_accepted(review):
    paused = await review.run("main..keep-option")
    steps = await review.steps(paused)
    assert "+keep=${1:-3}" in steps["diff"]["output"]["diff"]
    assert "expired.sh:14: there is no such line" in steps["propose/model#3"]["input"]
    assert [verdict["route"] for verdict in steps["verify"]["output"]] == ["confirmed", "confirmed", "refuted"]
    assert "but got 'day3 day2 day1'" in steps["findings"]["output"]["findings"][2]["evidence"]
    [question] = paused.pending
    assert question.options == [*FAULTS, "The tests fail", "none"]
    done = await review.answer(paused, FAULTS[:1])
    assert done.output == f"{question.context}\n\nFindings remembered: 1"
    assert "without an argument" not in done.output

    again = await review.run("main..keep-option")
    [note] = (await review.steps(again))["propose"]["input"]["accepted_before"]
    assert note["text"].startswith("expired.sh:6: One backup too many expires.")
    assert (await review.answer(again, ["none"])).output.endswith("Findings remembered: 0")


async def test_it_runs_to_the_end_through_the_sdk(review):
    result = await review.run_on_sdk("main..keep-option", FAULTS)
    assert result.output.endswith("Findings remembered: 2")


async def test_a_sound_change_needs_no_person(review):
    result = await review.run("main..test-few")
    assert result.output == "No findings were confirmed, and the tests pass."


async def test_a_finding_needs_a_real_file_and_line_and_a_scenario(review):
    faults = {
        "gone.sh:7: the repository has no such file": {"file": "gone.sh"},
        "../sample/expired.sh:7: the repository has no such file": {"file": "../sample/expired.sh"},
        "expired.sh:9: there is no such line": {"line": 9},
        "expired.sh:3: `code` must be": {"line": 3},
        "expired.sh:4: `code` must be": {"line": 4, "code": ""},
        "expired.sh:7: it has no failure scenario": {"scenario": "Looks risky."},
    }
    review.say("code-review-proposer", *[proposing(*(FINDING | change for change in faults.values()))] * 3)
    result = await review.run("main..keep-option")
    assert result.error.kind == "rejected"
    assert [fault for fault in faults if fault not in result.error.message] == []
    assert "verify" not in await review.steps(result)


async def test_tests_that_hang_are_a_finding_that_the_review_cannot_drop(review):
    edit(review, "code-review-checkout.yaml", "sh test.sh", "sleep 30")
    edit(review, "code-review-run-tests.yaml", "timeout: 2m", "timeout: 100ms")
    review.say("code-review-writer", "Looks good to me.", "## 1. The tests did not finish")
    paused = await review.run("main..test-few")
    assert "time-out" in (await review.steps(paused))["write"]["input"]["findings"][0]["evidence"]
    assert paused.pending[0].context == "## 1. The tests did not finish"


@pytest.mark.skipif(offline_wrapper() is None, reason="this machine cannot cut off the network")
async def test_the_tests_have_no_network(review):
    review.say("code-review-writer", "## 1. The tests fail")
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = f"import socket\nsocket.create_connection({server.getsockname()})"
        (review.folder / "data" / "sample" / "main" / "probe.py").write_text(probe)
        edit(review, "code-review-checkout.yaml", "sh test.sh", f"{sys.executable} probe.py")
        paused = await review.run("main..test-few")
    assert "create_connection" in (await review.steps(paused))["tests"]["output"]["stderr"]


async def test_one_line_points_it_at_a_real_repository_which_it_leaves_alone(review, tmp_path):
    shop = tmp_path / "my shop"
    shop.mkdir()
    (tmp_path / "private.txt").write_text("not for models")
    (shop / "link").symlink_to(tmp_path / "private.txt")
    git = ["git", "-C", shop, "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgSign=false"]
    for price in ("1", "2"):
        (shop / "price.txt").write_text(price)
        for command in (["init"], ["add", "."], ["commit", "-m", price]):
            subprocess.run([*git, *command], check=True, capture_output=True)
    edit(review, "code-review-checkout.yaml", "data/sample, tests: sh test.sh", f"{shop}, tests: rm price.txt")
    reads = [{"tool": "code_review_read", "input": {"file": file}} for file in ("link", str(tmp_path / "private.txt"))]
    review.say("code-review-proposer", {"calls": reads}, proposing())
    result = await review.run("HEAD~1..HEAD")
    steps = await review.steps(result)
    assert result.status == "done"
    assert steps["diff"]["output"]["files"] == ["price.txt"]
    assert "not for models" not in str(steps)
    assert (shop / "price.txt").read_text() == "2"


@pytest.mark.parametrize(
    ("range", "reason"),
    [("main..nope", "keep-option, main, test-few"), ("--all..main", "BASE..BRANCH"), ("main..main", "changes nothing")],
)
async def test_a_bad_range_fails_before_any_model(review, range, reason):
    result = await review.run(range)
    assert reason in result.error.message
    assert result.usage.input_tokens == 0


async def test_without_git_it_says_so(review, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs git" in (await review.run("main..keep-option")).error.message


async def test_a_finding_is_not_refuted_without_reading_its_file(review):
    review.say("code-review-proposer", proposing(FINDING))
    refutes = {"output": {"evidence": "It looks harmless.", "route": "refuted"}}
    reads = {"calls": [{"tool": "code_review_read", "input": {"file": "expired.sh"}}]}
    review.say("code-review-verifier", refutes, reads, {"output": {"evidence": "It expands.", "route": "confirmed"}})
    steps = await review.steps(await review.run("main..keep-option"))
    assert "You have not read expired.sh" in steps["verify[0]/model#2"]["input"]
    assert [verdict["route"] for verdict in steps["verify"]["output"]] == ["confirmed"]
