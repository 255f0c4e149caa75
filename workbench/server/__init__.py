"""The HTTP face. It needs the extra `serve`."""

from workbench.server.hosting import serve

__all__ = ["serve"]
