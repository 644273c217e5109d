"""Where each of a session's commands stands on the tree that the session ends with."""

from collections.abc import Sequence
from dataclasses import dataclass

from git_chimera.git.repo import GitRepo
from git_chimera.ledger.claims import ClaimEntry
from git_chimera.ledger.index import command_of
from git_chimera.ledger.records import INVOCATION_ARTIFACT, Claim, GitState
from git_chimera.ledger.status import changed_since
from git_chimera.ledger.verdict import why_hidden, why_inexact
from git_chimera.util.text import join_first


@dataclass(frozen=True)
class LastRun:
    entry: ClaimEntry
    #: What speaks against calling it passed.
    doubt: str | None = None
    #: It passed, and files have only been added since, such as its own output.
    only_added: bool = False


def last_runs(claims: Sequence[ClaimEntry], tree: str | None = None) -> list[ClaimEntry]:
    """Each command's last word, of `claims` in the order made. A result on `tree` comes first."""
    last: dict[str, ClaimEntry] = {}

    def rank(claim: Claim) -> tuple[bool, bool]:
        # A run that was interrupted, or whose files moved, does not bury a failure before it.
        is_here = tree is not None and claim.git.tree == tree
        return is_here and _is_decisive(claim), _is_decisive(claim)

    for entry in claims:
        claim, earlier = entry.claim, last.get(command_of(entry.claim))
        is_artifact = (
            claim.outcome == "CONTRADICTED" and entry.failure_origin == INVOCATION_ARTIFACT
        )
        if not is_artifact and (earlier is None or rank(claim) >= rank(earlier.claim)):
            last[command_of(claim)] = entry
    return list(last.values())


def standings(repo: GitRepo, claims: Sequence[ClaimEntry], final: GitState | None) -> list[LastRun]:
    return [
        _judged(repo, entry, final) for entry in last_runs(claims, final.tree if final else None)
    ]


def derived_status(runs: Sequence[LastRun]) -> str:
    if any(run.entry.claim.outcome == "CONTRADICTED" for run in runs):
        return "failed"
    return "passed" if runs and all(run.only_added or not run.doubt for run in runs) else "unknown"


def _is_decisive(claim: Claim) -> bool:
    exact = claim.capture != "wrap" or why_inexact(claim) is None
    return claim.outcome == "CONTRADICTED" or (claim.outcome == "VALIDATED" and exact)


def _judged(repo: GitRepo, entry: ClaimEntry, final: GitState | None) -> LastRun:
    claim = entry.claim
    if claim.outcome == "CONTRADICTED":
        return LastRun(entry, f"is still failing (exit {claim.exit_code})")
    if not _is_decisive(claim):
        return LastRun(entry, f"has no result: {why_inexact(claim) or claim.reason}")
    if claim.capture == "import":
        return LastRun(entry)
    if final is None or final.tree is None or claim.git.tree is None:
        return LastRun(entry, "passed, but whether on the final bytes is not known")
    if hidden := why_hidden(final.hidden):
        return LastRun(entry, f"passed, but at the end {hidden}")
    if claim.git.tree == final.tree:
        return LastRun(entry, why_inexact(claim))
    changed = changed_since(repo, claim, final.worktree) if final.worktree else None
    since = f"; changed since: {join_first(changed)}" if changed else ""
    return LastRun(
        entry, f"passed, but on other bytes{since}", _were_absent(repo, claim.git, changed)
    )


def _were_absent(repo: GitRepo, then: GitState, paths: Sequence[str] | None) -> bool:
    if not paths or then.worktree is None or any(then.changes.get(path) for path in paths):
        return False
    committed = [f"{then.head}:{path}" for path in paths if then.head and path not in then.changes]
    return not any(repo.resolve(*committed))
