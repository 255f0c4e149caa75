"""The HTTP server. It needs the extra `serve`."""

from workbench.server.hosting import serve

__all__ = ["serve"]
