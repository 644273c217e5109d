"""Putting the lines of a tool's message together."""

from collections.abc import Iterable


def lines(said: Iterable[str], otherwise: str = "") -> str:
    return "\n".join(filter(None, said)) or otherwise


def indented(text: str) -> str:
    """So that a record's own lines cannot pose as another record."""
    return "\n    ".join(text.splitlines())
