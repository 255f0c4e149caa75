"""Turns a screen that Textual exported into a PNG. It needs `chromium` and the font Fira Code.

With `pngquant` the file is a third of the size.
"""

import html
import math
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from rich.cells import cell_len

_CELL_WIDTH = 12.2
_TIMEOUT_SECONDS = 120


def write_png(svg: str, target: Path) -> None:
    svg = re.sub(r"@font-face\s*\{.*?\}", "", svg, flags=re.DOTALL)
    # The export sizes each run of text by its characters, which is wrong for wide ones.
    svg = re.sub(
        r'textLength="[\d.]+"([^>]*>)([^<]*)',
        lambda run: f'textLength="{cell_len(html.unescape(run[2])) * _CELL_WIDTH:.1f}"{run[1]}{run[2]}',
        svg,
    )
    svg = svg.replace("⏸", "Ⅱ")  # common fonts have it only as a coloured emoji
    size = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)', svg)
    assert size
    width, height = (math.ceil(float(number)) for number in size.groups())
    style = f"body{{margin:0}}svg{{width:{width}px;display:block}}text{{font-variant-ligatures:none}}"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        page = Path(scratch, "page.html")
        page.write_text(f"<meta charset=utf-8><style>{style}</style>{svg}", encoding="utf-8")
        command = [
            "chromium",
            "--headless",
            *["--no-sandbox"] * (os.geteuid() == 0),
            "--disable-gpu",
            "--disable-lcd-text",
            "--hide-scrollbars",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--default-background-color=00000000",
            f"--user-data-dir={scratch}/profile",
            f"--window-size={width},{height}",
            f"--screenshot={target.resolve()}",
            page.as_uri(),
        ]
        subprocess.run(command, check=True, capture_output=True, timeout=_TIMEOUT_SECONDS)
    if shutil.which("pngquant"):
        subprocess.run(["pngquant", "--force", "--strip", "--nofs", "--output", target, "128", target], check=True)
