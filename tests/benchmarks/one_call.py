"""One model call by `run` and `run --server`, against a bare script on the SDK: python -m tests.benchmarks.one_call

Each is timed as a whole process, in turns, against a local stand-in for the model that replies at once.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.workspace import COMMAND, Workspace, rule

ROUNDS = 15
TARGET = 0.3
BARE = """
import sys
import anthropic

client = anthropic.Anthropic(base_url=sys.argv[1], api_key="unused")
message = {"role": "user", "content": "Hello"}
with client.messages.stream(model=sys.argv[2], max_tokens=1000, system="CHAT", messages=[message]) as stream:
    print(stream.get_final_text())
"""


def seconds_for(command, **options):
    began = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    seconds = time.perf_counter() - began
    assert done.stdout.strip() == "Hi.", done.stderr
    return seconds


def measure(ws):
    ws.serve(rule("chat", "Hi."))
    ws.agent("chat")
    token = ws.cli("token", "ana").stdout.strip()
    server = ws.start("serve", "--port", 0, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    url = server.stderr.readline().split()[-1]
    options = {"env": ws.env | {"WORKBENCH_TOKEN": token}, "cwd": ws.root}
    remote = [COMMAND, "--server", url, "run", "chat", "Hello"]
    local = [COMMAND, "run", "chat", "Hello"]
    for command in (local, remote):  # These write the bytecode.
        seconds_for(command, **options)
    bare = [sys.executable, "-c", BARE, ws.api.url, ws.calls()[0]["model"]]
    seconds_for(bare, **options)
    rounds = [[seconds_for(command, **options) for command in (local, remote, bare)] for _ in range(ROUNDS)]
    return map(statistics.median, zip(*rounds, strict=True))


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        ws = Workspace(Path(folder))
        with ws.stack:
            local, remote, bare = measure(ws)
    print(f"One model call, whole process; the median of {ROUNDS}")
    print(f"{'bare script on the SDK':24}{bare * 1000:7.0f} ms")
    print(f"{'run':24}{local * 1000:7.0f} ms{local / bare:7.2f}x")
    print(f"{'run --server':24}{remote * 1000:7.0f} ms{remote / bare:7.2f}x    target {TARGET}")


if __name__ == "__main__":
    main()
