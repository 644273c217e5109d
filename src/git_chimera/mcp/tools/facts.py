"""Tools that read and set the project's facts."""

from typing import Annotated

from git_chimera.mcp.results import pick
from git_chimera.mcp.tool import Effect, tool
from git_chimera.mcp.tools.arguments import Limit, about, refuse_unused
from git_chimera.mcp.tools.wording import lines
from git_chimera.mcp.workspace import Call
from git_chimera.store.record import Json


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
    from git_chimera.render.facts import list_lines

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
    said = list_lines([] if history else conflicts[:limit], entries, 300)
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
    from git_chimera.memory.citations import project_files
    from git_chimera.render.facts import fact_lines

    # Sources are shared with the team, and the server can read more than the agent may.
    paths = project_files(call.repository.store.repo, sources or [])
    entry = call.repository.facts.set(
        key, value, scope=scope, sources=paths, reason=reason, resolve=resolve
    )
    return {"message": lines(fact_lines(entry)), **entry.to_json()}
