"""Lets `python -m workbench` stand for the command."""

from workbench.cli import main

main()
