"""The subcommands, with one module for each section of `workbench --help`.

All of these are imported for `--help`, so a command imports whatever is slow to load inside its own function.
"""
