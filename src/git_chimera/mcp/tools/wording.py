"""Records as an agent reads them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from git_chimera.mcp.results import pick
from git_chimera.store.record import Json
from git_chimera.util.text import one_line, short_id

if TYPE_CHECKING:
    from git_chimera.memory.entries import Entry


def lines(said: Iterable[str], otherwise: str = "") -> str:
    return "\n".join(filter(None, said)) or otherwise


def indented(text: str) -> str:
    """So that a record's own lines cannot pose as another record."""
    return "\n    ".join(text.splitlines())


def headline(entry: "Entry[Any]") -> str:
    states = [(entry.record.at or "undated")[:10], entry.freshness.value, *entry.remarks()]
    return f"[{short_id(entry.id)}] ({', '.join(states)}) {one_line(entry.record.headline, 300)}"


def whole(entry: "Entry[Any]") -> str:
    details = (f"{label}: {text}" for label, text in entry.record.details().items() if text)
    return indented(lines([headline(entry), *details]))


def standing(entry: "Entry[Any]") -> Json:
    """How far a record can be relied on."""
    keys = "id date freshness evidence tried_and_failed trusted approval_eligible"
    return pick(entry.to_json(), keys)
