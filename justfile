# Shortcuts. Each needs only Python, and sets up .venv on first use.

bin := ".venv/bin"

# Open the demo, or run any other command: just run check
run *args="demo": _setup
    {{bin}}/workbench {{args}}

# Run the tests
test *args: _setup
    {{bin}}/pytest -n auto {{args}}

# Lint, check formatting, types and the direction of imports
check: _setup
    {{bin}}/ruff check .
    {{bin}}/ruff format --check .
    {{bin}}/mypy
    {{bin}}/lint-imports

# Measure the engine and the TUI
bench: _setup
    {{bin}}/pip install -qe '.[bench]'
    {{bin}}/python -m tests.benchmarks.engine
    {{bin}}/python -m tests.benchmarks.providers
    {{bin}}/python -m tests.benchmarks.one_call
    {{bin}}/python -m tests.benchmarks.tui
    {{bin}}/python -m tests.benchmarks.cluster

# Remake screenshots/ from the real app (needs Chromium)
screenshots: _setup
    {{bin}}/python scripts/screenshots.py

_setup:
    @[ .venv/installed -nt pyproject.toml ] || { python3 -m venv .venv && {{bin}}/pip install -qe '.[dev]' && touch .venv/installed; }
