"""Tools that read and set the project's facts."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from git_chimera.errors import BadInputError
from git_chimera.mcp.results import pick
from git_chimera.mcp.tool import Effect, tool
from git_chimera.mcp.tools.arguments import Limit, about, bad, refuse_unused
from git_chimera.mcp.tools.wording import lines
from git_chimera.mcp.workspace import Call
from git_chimera.store.record import Json
from git_chimera.util.text import one_line, short_id


@tool(Effect.READS, "facts conflicts")
def chimera_facts(
    call: Call,
    key: Annotated[str | None, about("One key; without it, all")] = None,
    scope: str | None = None,
    history: Annotated[bool, about("Also the key's earlier values")] = False,
    limit: Limit = 50,
) -> Json:
    """Current project facts, and the keys whose values conflict."""
    from git_chimera.facts.results import Conflict

    facts = call.repository.facts
    if not key:
        refuse_unused("without key", history=history)
        entries, conflicts = facts.find(scope=scope, limit=limit), facts.conflicts(scope=scope)
    elif isinstance(found := facts.get(key, scope=scope), Conflict):
        entries, conflicts = [], [found]
    else:
        entries, conflicts = [found], []
    if key and history:
        entries = list(facts.trace(key, scope=scope).facts[:limit])
    said = [
        f"{e.key} = {one_line(e.value, 300)} ({e.state}, {e.freshness}"
        f"{'' if e.trusted else ', no allowed signature'})"
        for e in entries
    ]
    said += [f"{one.key} has {len(one.heads)} values in conflict" for one in conflicts]
    keys = "id scope key value state freshness reason at notice trusted approval_eligible"
    return {
        "message": lines(said, "No fact is set."),
        "facts": [pick(entry.to_json(), keys) for entry in entries],
        "conflicts": [
            {"key": one.key, "heads": [pick(head.to_json(), keys) for head in one.heads]}
            for one in conflicts[:limit]
        ],
    }


@tool(Effect.CHANGES, "id key value approval_eligible", core="key value sources reason resolve")
def chimera_fact_set(
    call: Call,
    key: str,
    value: str,
    sources: Annotated[list[str] | None, about("Files that show it; they are stored")] = None,
    reason: str | None = None,
    resolve: Annotated[bool, about("Replace several conflicting values")] = False,
    scope: str | None = None,
) -> Json:
    """State the current value of a project fact, such as db.engine. It replaces the old value."""
    paths = _project_files(call, sources) if sources else []
    entry = call.repository.facts.set(
        key, value, scope=scope, sources=paths, reason=reason, resolve=resolve
    )
    said = f"{entry.fact.key} is now {one_line(entry.value, 200)} [{short_id(entry.id)}]"
    return {"message": said, **entry.to_json()}


def _project_files(call: Call, typed: list[str]) -> list[Path]:
    """Sources are shared with the team, and the server can read more than the agent may."""
    from git_chimera.code.files import list_files
    from git_chimera.memory.citations import parse_place

    repo, hint = call.repository.store.repo, "Name a whole project file that git does not ignore."
    listed = list_files(repo).stamps
    for name in typed:
        with suppress(BadInputError):
            place = parse_place(repo, name)
            if place.path in listed and not (place.lines or place.symbol):
                continue
        raise bad(f"{one_line(name, 200)!r} cannot be a source", hint)
    return [repo.top / parse_place(repo, name).path for name in typed]
