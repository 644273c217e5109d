"""Tools that sum memory up, with the side model if there is one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from git_chimera.errors import ChimeraError
from git_chimera.mcp.tool import Effect, tool
from git_chimera.mcp.tools.arguments import about
from git_chimera.mcp.tools.wording import headline, lines, whole
from git_chimera.mcp.workspace import Call
from git_chimera.store.record import Json
from git_chimera.util.text import short_id

if TYPE_CHECKING:
    from git_chimera.memory.entries import Entry
    from git_chimera.memory.records import Remembered

_RECENT = 10
_STRONG_LINK = 0.5
_NOTES_CHARACTERS = 12_000


@tool(Effect.CHANGES, "tier", lane="model", uses_model=True)
def gcc_consolidate(
    call: Call,
    tier: Literal["session", "phase", "project"] = "session",
    content: Annotated[str | None, about("Your own summary, to be stored")] = None,
) -> Json:
    """Summarize the last session, the phase or the project. With `content`, store yours; that of
    the project replaces the last. Otherwise the side model, if there is one, writes it."""
    summary = call.memory.consolidate(tier, content)
    said = [summary.text or "There are no commits to summarize."]
    overview = summary.written if tier == "project" else None
    # A model's summary must not replace one that somebody wrote.
    is_free = overview is None or overview.record.content.startswith("[model-written")
    is_modelled = False
    if content is None and summary.lines and is_free and call.model:
        try:
            written = call.model.summarize(summary.text)
            summary, is_modelled = call.memory.consolidate(tier, written), True
        except ChimeraError as error:
            call.warn(f"no model wrote a summary: {error.message}. {error.hint}")
    if summary.written:
        said.append(f"Stored summary: {summary.written.record.content}")
    elif tier == "project":
        said.append("To store an overview, write a few sentences and pass them as content.")
    return {"message": lines(said), "tier": tier, "model_written": is_modelled}


@tool(Effect.ADDS, "evolutions", lane="model", uses_model=True)
def gcc_evolve_memory(
    call: Call,
    commit_id: Annotated[str | None, about("By default, the last ten commits")] = None,
    rollback: Annotated[bool, about("Store nothing if the model fails on any group")] = False,
) -> Json:
    """Find commits that are much alike or replace each other. The side model, if there is one,
    says what holds now, as a summary; the commits are never reworded."""
    memory, model = call.memory, call.model
    groups = _groups(call, [memory.get(commit_id)] if commit_id else memory.log(limit=_RECENT))
    if model is None:
        said = [" and ".join(map(headline, group)) for group in groups]
        said += ["No side model is set. To join a group, use gcc_commit with supersedes."]
        return {"message": lines(said) if groups else _NONE, "evolutions": 0}
    done = [summary.record.content for summary in memory.summaries()]
    written = []
    for group in groups:
        cited = f"(on {', '.join(short_id(entry.id) for entry in group)})"
        if call.cancelled.is_set() or any(text.endswith(cited) for text in done):
            continue
        call.notify(f"Asking the side model {cited}")
        try:
            notes = lines(whole(entry)[: _NOTES_CHARACTERS // len(group)] for entry in group)
            written.append(f"{model.reconcile(notes)} {cited}")
        except ChimeraError as error:
            if rollback or not written:
                raise
            call.warn(f"stopped early: {error.message}. {error.hint}")
            break
    for text in written:
        memory.consolidate("session", text)
    return {"message": lines(written, _NONE), "evolutions": len(written)}


_NONE = "No commits need to be joined."


def _groups(call: Call, starts: "Sequence[Entry[Remembered]]") -> "list[list[Entry[Remembered]]]":
    """Each is oldest first, and no record is in two. Our key must not sign a stranger's words."""
    groups, seen = [], set()
    for start in (entry for entry in starts if entry.trusted and not entry.forgotten):
        links = call.memory.links(start.id, types=["semantic", "supersession"], limit=5)
        strong = (one.entry for one in links if one.score > _STRONG_LINK)
        near = [entry for entry in strong if entry.trusted and entry.id not in seen]
        if near and start.id not in seen:
            groups.append(sorted([start, *near], key=lambda e: (e.record.at or "", e.id)))
            seen |= {entry.id for entry in groups[-1]}
    return groups
