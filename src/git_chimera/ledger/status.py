"""Which checks hold on the working tree now, answered from the cache."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from sqlite3 import Connection

from git_chimera.git.diff import Worktree, differing_paths
from git_chimera.git.repo import GitRepo
from git_chimera.git.scratch import Scratch
from git_chimera.git.snapshot import Snapshot
from git_chimera.ledger.claims import signer_json
from git_chimera.ledger.index import CLAIMS
from git_chimera.ledger.policy.parser import Check
from git_chimera.ledger.policy.team import Team, filtered_tree
from git_chimera.ledger.records import Claim, GitState
from git_chimera.ledger.tallies import CachedEvidence
from git_chimera.ledger.verdict import State, Target, Verdict, why_hidden
from git_chimera.store.log import Store
from git_chimera.store.record import Json
from git_chimera.util.text import join_first

RECENT_COMMANDS = 10


@dataclass(frozen=True)
class CheckResult:
    check: Check
    verdict: Verdict
    accepted: bool
    #: For a stale check, the files that differ from its last run; None where that is unknown.
    changed: Sequence[str] | None = ()

    @property
    def state(self) -> State:
        return self.verdict.state

    @property
    def explanation(self) -> str:
        if self.changed is None:
            return f"{self.verdict.reason}; which files differ is not known"
        return self.verdict.reason + (
            f"; changed: {join_first(self.changed)}" if self.changed else ""
        )

    def to_json(self) -> Json:
        evidence = self.verdict.evidence
        return {
            "name": self.check.name,
            "argv": list(self.check.argv),
            "cwd": self.check.cwd,
            "state": self.state.value,
            "accepted": self.accepted,
            "reason": self.verdict.reason,
            "claim_id": evidence.id if evidence else None,
            "at": evidence.claim.at if evidence and evidence.claim else None,
            "changed": list(self.changed or ()),
            "changed_known": self.changed is not None,
            **signer_json(evidence.signer if evidence else None),
        }


@dataclass(frozen=True)
class Status:
    tree: str
    head: str | None
    dirty: bool
    from_policy: bool
    checks: list[CheckResult]

    def to_json(self) -> Json:
        place = {"tree": self.tree, "head": self.head, "dirty": self.dirty}
        return {**place, "policy": self.from_policy, "checks": [c.to_json() for c in self.checks]}


def result_of(
    repo: GitRepo, team: Team, check: Check, verdict: Verdict, now: Worktree
) -> CheckResult:
    accepted = verdict.state is State.CURRENT or (
        verdict.state is State.FLAKY and team.policy.allow_flaky
    )
    if verdict.state is not State.STALE or not (verdict.evidence and verdict.evidence.claim):
        return CheckResult(check, verdict, accepted)
    return CheckResult(check, verdict, accepted, changed_since(repo, verdict.evidence.claim, now))


def changed_since(repo: GitRepo, claim: Claim, now: Worktree) -> list[str] | None:
    """The files that differ between a claim's tree and `now`; None if that cannot be told."""
    then = claim.git.worktree
    changed = differing_paths(repo, then, now) if then else None
    if changed is None and claim.git.tree:  # the tree itself may have been committed
        changed = differing_paths(repo, Worktree(claim.git.tree, {}), now)
    return changed


def status(
    store: Store,
    *,
    team: Team | None = None,
    checks: Sequence[Check] | None = None,
    commit: str | None = None,
    limit: int | None = RECENT_COMMANDS,
    state: GitState | None = None,
) -> Status:
    """Judge `checks` (default: the policy's, else recent commands) here, or on `commit`.

    `state` is a look at the working tree that the caller has just taken.
    """
    repo = store.repo
    team = team or Team.here(repo)
    checks = list(team.policy.checks.values()) if checks is None else checks
    with Scratch(repo) as scratch:
        is_filtered = any(check.paths or check.ignore for check in checks)  # needs the trees
        if commit is None and state and state.tree and state.worktree and not is_filtered:
            tree, now, hidden = state.tree, state.worktree, why_hidden(state.hidden)
        elif commit is None:
            snapshot = Snapshot(scratch)
            tree, now, hidden = snapshot.tree, snapshot.worktree, why_hidden(snapshot.hidden)
        else:
            commit, tree = repo.commit(commit)
            now, hidden = Worktree(commit, {}), None
        targets = [(check, Target(tree, filtered_tree(scratch, check, tree))) for check in checks]

    def ask(db: Connection) -> list[tuple[Check, Verdict]]:
        cached = CachedEvidence(store, db, team)
        asked = targets or [(check, Target(tree)) for check in cached.recent_commands(limit)]
        return [(check, cached.judge(check, target)) for check, target in asked]

    results = []
    for check, verdict in store.cache.query(ask, CLAIMS):
        if hidden and verdict.state not in (State.STALE, State.MISSING):
            verdict = replace(verdict, state=State.UNSETTLED, reason=hidden)
        results.append(result_of(repo, team, check, verdict, now))
    return Status(tree, now.head, bool(now.changes), bool(targets), results)
