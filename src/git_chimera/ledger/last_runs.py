"""How each of a session's commands last ended, judged on the session's final tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from git_chimera.errors import ChimeraError
from git_chimera.git.repo import GitRepo
from git_chimera.ledger.claims import ClaimEntry
from git_chimera.ledger.index import check_of, is_red
from git_chimera.ledger.policy.parser import Policy
from git_chimera.ledger.policy.team import Team
from git_chimera.ledger.records import INVOCATION_ARTIFACT, Claim, GitState
from git_chimera.ledger.results.partial import why_other_checkout, why_partial
from git_chimera.ledger.status import changed_since
from git_chimera.ledger.verdict import why_hidden, why_inexact, why_no_pass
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
        claim, earlier = entry.claim, last.get(check_of(entry.claim))
        is_artifact = (
            claim.outcome == "CONTRADICTED" and entry.failure_origin == INVOCATION_ARTIFACT
        )
        if not is_artifact and (earlier is None or rank(claim) >= rank(earlier.claim)):
            last[check_of(claim)] = entry
    return list(last.values())


def standings(repo: GitRepo, claims: Sequence[ClaimEntry], final: GitState | None) -> list[LastRun]:
    """Judge each command's last run against the session's final tree."""
    policy = team_of(repo, final).policy
    last = last_runs(claims, final.tree if final else None)
    runs = [_judged(repo, entry, final) for entry in last]
    partial = {
        run.entry.id: why for run in runs if (why := _why_not_whole(policy, run.entry.claim))
    }
    # A run of chosen tests is no pass by itself, but takes nothing from a whole run beside it.
    has_whole_run = any(
        run.entry.claim.tests and not run.doubt and run.entry.id not in partial for run in runs
    )
    return [
        LastRun(run.entry, f"is no whole pass: {partial[run.entry.id]}")
        if run.entry.id in partial and not (has_whole_run and _only_filtered(run.entry.claim))
        else run
        for run in runs
    ]


def team_of(repo: GitRepo, final: GitState | None) -> Team:
    """Return the policy and the signers under which a session ended, as far as they can be read."""
    try:
        if final and final.head and not any(path.startswith(".chimera/") for path in final.changes):
            return Team.at(repo, final.head)
        return Team.here(repo)
    except ChimeraError:
        return Team()


def derived_status(runs: Sequence[LastRun]) -> str:
    if any(is_red(run.entry.claim) and not why_other_checkout(run.entry.claim) for run in runs):
        return "failed"
    return "passed" if runs and all(run.only_added or not run.doubt for run in runs) else "unknown"


def _why_not_whole(policy: Policy, claim: Claim) -> str | None:
    if claim.outcome != "VALIDATED" or why_inexact(claim):
        return None
    check = policy.check_for(claim.argv, claim.cwd)
    # A session goes by every report of a run, on any platform.
    return why_no_pass(claim, check and replace(check, accept_hooks=True, platform=None))


def _only_filtered(claim: Claim) -> bool:
    return bool(why_partial(claim)) and not why_partial(claim, command_is_tracked=True)


def _is_decisive(claim: Claim) -> bool:
    """Whether a run says how its own command line ends on its tree."""
    if why_other_checkout(claim):
        return False
    exact = claim.capture != "wrap" or why_inexact(claim) is None
    whole = why_partial(claim, command_is_tracked=True) is None
    return is_red(claim) or (claim.outcome == "VALIDATED" and exact and whole)


def _judged(repo: GitRepo, entry: ClaimEntry, final: GitState | None) -> LastRun:
    claim = entry.claim
    if not _is_decisive(claim):
        return LastRun(entry, f"has no result: {why_inexact(claim) or claim.reason}")
    if is_red(claim):
        return LastRun(entry, f"is still failing (exit {claim.exit_code})")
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
