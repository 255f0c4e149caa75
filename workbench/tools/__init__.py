"""Python tools and the built-ins."""
