"""Makes screenshots/*.png by driving the real app through the bundled examples. Arguments name some of them."""

import asyncio
import contextlib
import io
import os
import pty
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

REPOSITORY = Path(__file__).parents[1]
sys.path.insert(0, str(REPOSITORY))

from scripts.png import write_png  # noqa: E402
from tests.tui.driving import User, opened  # noqa: E402
from workbench import Workbench  # noqa: E402
from workbench.api.examples import bundled_examples, examples_in, write_examples  # noqa: E402
from workbench.tui.themes import terminal_theme  # noqa: E402

SIZE = (140, 41)
SHOWN = ("triage", "assistant", "bureau", "reflection", "research", "support")
VAGUE = (
    "The totals on my screen don't look like last week's.",
    "Where did the Sunday shifts go?",
    "Hi, something is off with Anna's hours.",
    "Is the app supposed to log me out every day?",
)
REVIEW = """
graph:
  nodes:
    - id: review
      ref: ask_human
      input:
        question: Send this?
        options: [send, redo, drop]
        context: "{{input.mail}}"
        draft: "{{input.reply}}"
"""
MAILS = {
    "Export is empty": (
        "Hello,\n\nSince Monday the payroll export gives me an empty file. I tried two browsers, and my colleague sees "
        "the same on her laptop.\n\nPayroll closes on Friday and I have 64 people to pay. Is there another way to get "
        "the hours out?\n\nAna",
        "Hello Ana,\n\nThis is a fault on our side: the export stops at a shift that has no location. The fix goes out "
        "on Thursday. Until then:\n\n1. Open Settings, then Locations.\n2. Give the floating shifts a location.\n"
        "3. Export again.\n\nIf that does not help, reply here and I will make the file for you.\n\nInês",
    ),
    "Wrong VAT on invoice 2291": ("We are billed 23%, but we are in Spain.", "A corrected invoice is on its way."),
    "Charged twice in March": ("There are two charges of $40.", "One has been refunded."),
    "Rota emails go to spam": ("Half my team missed the rota.", "Please add our address to your safe senders."),
}


async def start(user: User, agent: str, sample: int = 0) -> None:
    await user.press("1", "g", *["j"] * list(user.app.session.snapshot.listed).index(agent), "n")
    await user.sees("The script knows")
    await user.press(*["down"] * sample, "enter")
    await user.sees(agent, "running", within="#header")


async def live_run(user: User) -> None:
    await start(user, "triage", 1)
    await user.sees("Steps to reproduce", "Choose Export", within="#detail")


async def inbox(user: User) -> None:
    await user.press("5", "j")
    await user.sees("Subject: Wrong VAT", within="#questions")
    await user.press("a", "1", "k")
    await user.sees("Subject: Export is empty", within="#questions")
    await user.press("a")
    await user.sees("Press a number", "undo")


async def replay(user: User) -> None:
    await user.press("/")
    await user.type("yearly")
    await user.sees("1 of 1", within="#runs")
    await user.press("enter", "4", "j", "t")
    await user.sees("REPLAY", "Edges")


async def loop(user: User) -> None:
    await start(user, "reflection")
    await user.sees("✓ done", within="#header")
    await user.click("critique ", "#steps")
    await user.sees("Edges", within="#detail")


async def fan_out(user: User) -> None:
    await start(user, "research")
    session = user.app.session
    await user.until(
        lambda: len({path for (path, _), text in session.streams.items() if len(text) > 90}) > 1, "streams"
    )


async def team(user: User) -> None:
    await start(user, "bureau", 1)
    await user.until(lambda: user.app.session.status != "running", "the team")


async def chat(user: User) -> None:
    await user.press("1", "g", "j", "ctrl+n", "down", "down", "enter")
    await user.sees("Allow this call?", within="#chat")
    await user.type("And then read it back to me.")
    await user.press("enter")
    await user.sees("queued", within="#chat")


async def fork(user: User) -> None:
    await user.click("○ answer", "#graph")
    await user.press("b")
    await user.click("classify ", "#steps")
    await user.press("f", "2")
    await user.sees("What should it give")
    await user.type('{"reasoning": "They ask where to look.", "intent": "question", "confidence": 0.9}')
    await user.press("enter")
    await user.sees("fork of", "paused", within="#header")
    await user.settled()
    await user.click("classify given", "#steps")
    await user.sees("given by hand", within="#detail")
    user.app.clear_notifications()


async def diff(user: User) -> None:
    await fork(user)
    await user.press("D")
    await user.sees("The paths parted")


async def search(user: User) -> None:
    await start(user, "support")
    await user.until(lambda: user.app.session.status != "running", "the run")
    await user.press("4", "/", *"invoice", "enter", "n")
    await user.sees("match 2 of", within="#steps")


async def stats(user: User) -> None:
    await user.press("S")
    await user.sees("Confidence of classify")


async def composer(user: User) -> None:
    await user.press("1", "g", "E", "j", "j")
    await user.sees("No problems")


async def composer_agent(user: User) -> None:
    await user.press("1", "g", "E", "o", *["tab"] * 4)
    await user.type("triage-")
    await user.sees("no tool named")


SCENES = {
    "live-run": live_run,
    "inbox": inbox,
    "replay": replay,
    "loop": loop,
    "fan-out": fan_out,
    "team": team,
    "chat": chat,
    "composer": composer,
    "composer-agent": composer_agent,
    "fork": fork,
    "diff": diff,
    "search": search,
    "stats": stats,
}
COMMANDS = {"autonomy": ("demo", "autonomy")}
PRINTED_COLUMNS = 84
WAITING = {"inbox": 4, "stats": 4, "fork": 1, "diff": 1}
LIGHT = ("replay",)


async def make(name: str, folder: Path) -> str:
    write_examples(folder, [example.name for example in bundled_examples() if example.name in SHOWN])
    triage = examples_in(folder)[0]
    earlier = [triage.inputs[0], triage.inputs[3], *VAGUE[: WAITING.get(name, 0)]]
    if name == "inbox":
        (folder / "desk.yaml").write_text(REVIEW)
    async with Workbench.open(folder, person="ines") as bench:
        for subject, (body, reply) in MAILS.items() if name == "inbox" else ():
            mail = f"From: Ana Ruiz <ana@example.com>\nSubject: {subject}\n\n{body}"
            await bench.run("desk", {"mail": mail, "reply": reply})
        await asyncio.gather(*(bench.run(triage.agent, given, script=triage.script) for given in earlier))
        for question in await bench.pending() if name == "stats" else ():
            await bench.answer(question.token, "bug" if "off" in str(question.context) else "question")
    async with opened(folder, SIZE, demo=True) as user:
        user.app.theme = "light" if name in LIGHT else "dark"
        await SCENES[name](user)
        await user.pilot.pause(0.05 if user.app.session.status == "running" else 0.6)
        return user.app.export_screenshot()


def printed(arguments: tuple[str, ...], scratch: str) -> str:
    """What a command prints on a terminal, without the closing paragraph, which names a temporary folder."""
    screen, inner = pty.openpty()
    command = [sys.executable, "-m", "workbench", *arguments]
    environment = os.environ | {"TMPDIR": scratch, "TERM": "xterm-256color"}
    output = b""
    with subprocess.Popen(command, stdout=inner, stderr=inner, env=environment) as process:
        os.close(inner)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(screen, 4096):
                output += chunk
    os.close(screen)
    assert process.returncode == 0, output
    shown = Text.from_ansi(output.decode().replace("\r\n", "\n").rpartition("\n\n")[0])
    console = Console(record=True, width=PRINTED_COLUMNS, file=io.StringIO())
    console.print(Text(f"$ workbench {' '.join(arguments)}", "bold"), shown, sep="\n")
    return console.export_svg(title="workbench", theme=terminal_theme("dark"))


def main() -> None:
    known = [*SCENES, *COMMANDS]
    names = sys.argv[1:] or known
    if unknown := set(names) - set(known):
        sys.exit(f"There is no picture {min(unknown)!r}. There are: {', '.join(known)}.")
    for variable in ("NO_COLOR", "WORKBENCH_HOME"):
        os.environ.pop(variable, None)
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CONFIG_HOME"] = scratch
            target = REPOSITORY / "screenshots" / f"{name}.png"
            if name in COMMANDS:
                write_png(printed(COMMANDS[name], scratch), target)
            else:
                write_png(asyncio.run(make(name, Path(scratch, "agents"))), target)
            print(target.relative_to(REPOSITORY))


if __name__ == "__main__":
    main()
