"""What a new record rests on: the files it cites, the tree, the evidence and the agent."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from git_chimera.errors import BadInputError
from git_chimera.ledger.attribution import attribute
from git_chimera.ledger.current import open_session
from git_chimera.ledger.index import CLAIMS
from git_chimera.ledger.policy.parser import Check
from git_chimera.ledger.policy.team import Team
from git_chimera.ledger.policy.trust import team_for_reading
from git_chimera.ledger.records import UNKNOWN_AGENT, Claim, GitState
from git_chimera.ledger.sessions import observe
from git_chimera.ledger.tallies import CachedEvidence
from git_chimera.ledger.verdict import State, Target, why_inexact
from git_chimera.memory.citations import cite, parse_place
from git_chimera.memory.records import Citation
from git_chimera.store.cache import lookup
from git_chimera.store.layout import LEDGER
from git_chimera.store.log import Store
from git_chimera.util.text import one_line

MAX_FILES = 1000
_MOST_COMMANDS = 200
_MOST_RUNS = 100  # of one command


class Grounds(NamedTuple):
    """The fields of `Remembered` that come from the state of the worktree."""

    files: tuple[str, ...]
    citations: tuple[Citation, ...]
    evidence: tuple[str, ...]
    git: GitState | None
    agent_id: str | None
    session_id: str | None


def ground(
    store: Store,
    files: Sequence[str],
    lenient: bool = False,
    agent: str | None = None,
    session: str | None = None,
    observed: GitState | None = None,
) -> Grounds:
    """Cite `files`, and note the tree, the evidence and the agent of this moment.

    With `lenient`, a file that cannot be cited is only named, with a warning. A hook, which passes
    the working tree that it has `observed`, keeps an agent waiting. So its files are not parsed
    now; if they change, their syntax is read from git.
    """
    if len(files) > MAX_FILES:
        raise BadInputError(
            "TOO_MANY_FILES",
            f"a memory cites at most {MAX_FILES:,} files, not {len(files):,}",
            "Cite those that it depends on.",
        )
    paths, citations = _cite_all(store, files, lenient, with_syntax=observed is None)
    state = observed or observe(store)
    opened = open_session(store, session)
    who = attribute(agent, None, None, opened.fields if opened else {}).agent_id
    return Grounds(
        files=paths,
        citations=citations,
        evidence=passed_on(store, state),
        git=state,
        agent_id=None if who == UNKNOWN_AGENT else who,
        session_id=opened.id if opened else None,
    )


def passed_on(store: Store, state: GitState | None) -> tuple[str, ...]:
    """Each command's last trusted pass on exactly these bytes, unless a failure stands there."""
    if not state or not state.tree or state.hidden or LEDGER not in store.visible_tips():
        return ()
    tree, team = state.tree, team_for_reading(store)

    def ask(db: Connection) -> tuple[str, ...]:
        query = "SELECT command FROM claims WHERE tree = ? GROUP BY 1 ORDER BY min(seq) LIMIT ?"
        commands = db.execute(query, (tree, _MOST_COMMANDS)).fetchall()
        passes = (_last_pass(store, db, team, tree, command) for (command,) in commands)
        return tuple(filter(None, passes))

    return store.cache.query(ask, CLAIMS)


def _last_pass(store: Store, db: Connection, team: Team, tree: str, command: str) -> str | None:
    rows = db.execute(
        f"SELECT {lookup.COLUMNS} FROM claims c CROSS JOIN records r USING (seq)"
        " WHERE c.tree = ? AND command = ? ORDER BY c.seq DESC LIMIT ?",
        (tree, command, _MOST_RUNS),
    )
    for stored in lookup.load(store, Claim, rows):
        claim, keys = stored.record, lookup.signing_keys(store, db, [stored.id])[stored.id]
        if why_inexact(claim) or not team.trusts(team.signers.identify(keys)):
            continue
        if claim.outcome == "CONTRADICTED" and claim.capture != "wrap":
            return None  # `status` would not weigh it
        if claim.outcome == "VALIDATED":
            check = Check(name="", argv=claim.argv, cwd=claim.cwd, digest=claim.argv_sha256)
            verdict = CachedEvidence(store, db, team).judge(check, Target(tree))
            is_unreadable = verdict.evidence and not verdict.evidence.claim
            return None if verdict.state is State.FAILING or is_unreadable else stored.id
    return None


def _cite_all(
    store: Store, files: Iterable[str], lenient: bool, *, with_syntax: bool
) -> tuple[tuple[str, ...], tuple[Citation, ...]]:
    paths, citations = [], []
    for typed in files:
        path = typed
        try:
            place = parse_place(store.repo, typed)
            path = place.path
            citations.append(cite(store.repo, place, with_syntax=with_syntax))
        except BadInputError as error:
            if not lenient and not _was_deleted(store, path):
                raise
            reason = one_line(store.redactor.text(error.message))
            store.reporter.warn(f"{reason}; it is named, but not cited")
        paths.append(path)
    return tuple(dict.fromkeys(filter(None, paths))), tuple(dict.fromkeys(citations))


def _was_deleted(store: Store, path: str) -> bool:
    """By the work that the memory tells of: now, or in the last commit."""
    if not path or "\0" in path or path.startswith(("./", "../")) or not store.repo.worktree:
        return False
    had_it = any(store.repo.resolve(f"HEAD:{path}", f"HEAD^:{path}"))
    return had_it and not (store.repo.worktree / path).exists()
