"""Summaries that the side model writes. They are made from trusted records only."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from git_chimera.errors import ChimeraError
from git_chimera.memory.analysis.summaries import Consolidated
from git_chimera.memory.api import Memory
from git_chimera.memory.entries import Entry
from git_chimera.memory.records import Remembered
from git_chimera.reporter import Reporter
from git_chimera.util.text import short_id

if TYPE_CHECKING:
    from git_chimera.models.side import SideModel

Group = Sequence[Entry[Remembered]]

_RECENT = 10
_STRONG_LINK = 0.5
_NOTES_CHARACTERS = 12_000


def store_model_summary(
    memory: Memory, summary: Consolidated, model: "SideModel", reporter: Reporter
) -> Consolidated | None:
    """Have the model write `summary` out, and store that. Return None if nothing was stored.

    A model's summary never replaces an overview of the project that somebody wrote.
    """
    overview = summary.written if summary.tier == "project" else None
    if summary.lines and (not overview or overview.record.content.startswith("[model-written")):
        try:
            return memory.consolidate(summary.tier, model.summarize(summary.text))
        except ChimeraError as error:
            reporter.warn(f"no model wrote a summary: {error.message}. {error.hint}")
    return None


def related_groups(memory: Memory, prefix: str | None = None) -> list[Group]:
    """Return the records that are much like, or replace, one record or one of the newest commits.

    Each group is oldest first, and no record is in two.
    """
    groups: list[Group] = []
    seen: set[str] = set()
    starts: Group = [memory.get(prefix)] if prefix else memory.log(limit=_RECENT)
    for start in (entry for entry in starts if entry.trusted and not entry.forgotten):
        links = memory.links(start.id, types=["semantic", "supersession"], limit=5)
        strong = (one.entry for one in links if one.score > _STRONG_LINK)
        near = [entry for entry in strong if entry.trusted and entry.id not in seen]
        if near and start.id not in seen:
            groups.append(sorted([start, *near], key=lambda e: (e.record.at or "", e.id)))
            seen |= {entry.id for entry in groups[-1]}
    return groups


def reconcile(
    memory: Memory,
    groups: Sequence[Group],
    model: "SideModel",
    reporter: Reporter,
    *,
    atomic: bool = False,
    may_ask: Callable[[str], bool] = lambda ids: True,
) -> list[str]:
    """Store and return what the model says holds now, for each group that has no such summary.

    If the model fails, what it wrote until then is stored, unless `atomic` is set.
    """
    done = [summary.record.content for summary in memory.summaries()]
    written: list[str] = []
    for group in groups:
        cited = f"(on {', '.join(short_id(entry.id) for entry in group)})"
        if any(text.endswith(cited) for text in done) or not may_ask(cited):
            continue
        notes = (_note(entry)[: _NOTES_CHARACTERS // len(group)] for entry in group)
        try:
            written.append(" ".join([model.reconcile("\n\n".join(notes)), cited]))
        except ChimeraError as error:
            if atomic or not written:
                raise
            reporter.warn(f"stopped early: {error.message}. {error.hint}")
            break
    for text in written:
        memory.consolidate("session", text)
    return written


def _note(entry: Entry[Remembered]) -> str:
    states = [(entry.record.at or "undated")[:10], entry.freshness, *entry.remarks()]
    return f"({', '.join(states)}) {entry.record.text}"
