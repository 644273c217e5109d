"""The bounded reader, under its earlier path."""

from git_chimera.util.read import UnreadableError, read_regular

__all__ = ["UnreadableError", "read_regular"]
