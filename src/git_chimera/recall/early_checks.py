"""The state of the checks in a new clone, whose cache is still reading a long ledger."""

from contextlib import suppress

from git_chimera.git.diff import Worktree
from git_chimera.git.scratch import Scratch
from git_chimera.git.snapshot import Snapshot
from git_chimera.ledger.policy.team import Team
from git_chimera.ledger.records import GitState
from git_chimera.ledger.status import CheckResult, result_of
from git_chimera.store.log import Store
from git_chimera.verify.checkpoints.reading import OwnLedger, PartialLedger
from git_chimera.verify.checkpoints.record import UnusableCheckpointError
from git_chimera.verify.checkpoints.writing import last_checkpoint
from git_chimera.verify.gathering import judge_checks


def early_checks(store: Store, team: Team, state: GitState | None) -> list[CheckResult] | None:
    """Judge the policy's checks through a checkpoint, as the gate in CI does.

    Returns None without a policy or a checkpoint, and if the working tree differs from HEAD.
    """
    repo, checks = store.repo, list(team.policy.checks.values())
    if not checks or (usable := last_checkpoint(store, team)) is None:
        return None
    if state is None:
        with Scratch(repo) as scratch:
            state = GitState.of(Snapshot(scratch), None)
    if state.head is None or state.dirty or state.hidden:
        return None
    with suppress(UnusableCheckpointError), store.reader() as reader:
        ledger = PartialLedger(store, reader, team, usable, [OwnLedger.of(store)])
        judged = judge_checks(repo, team, checks, state.head, state.head, ledger.read).checks
        now = Worktree(state.head, {})
        return [result_of(repo, team, one.check, one.verdict, now) for one in judged]
    return None
