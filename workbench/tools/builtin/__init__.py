"""The built-in tools that touch files and processes."""
