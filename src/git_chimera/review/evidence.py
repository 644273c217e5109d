"""Where a review gets its records from: this clone's cache, after a fetch if one was asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from git_chimera.ledger.policy.parser import Check
from git_chimera.ledger.policy.team import Team
from git_chimera.ledger.status import CheckResult, status
from git_chimera.review.comparison import Comparison
from git_chimera.review.sources import CachedSource
from git_chimera.sync.revisions import Revisions

if TYPE_CHECKING:
    from git_chimera.memory.touched import Touched


class Evidence(CachedSource):
    def __init__(self, revisions: Revisions, comparison: Comparison, team: Team) -> None:
        super().__init__(revisions.store, team)
        self._comparison = comparison
        self.errors: list[str] = []
        self.remarks = list(revisions.remarks)

    def judge(self, checks: Sequence[Check]) -> list[CheckResult]:
        if not checks:
            return []
        commit = None if self._comparison.is_working_tree else self._comparison.head.commit
        return status(self._store, team=self._team, checks=checks, commit=commit).checks

    def touched(self) -> "list[Touched]":
        if not any(log.startswith(("memory", "facts")) for log in self._store.visible_tips()):
            return []
        from git_chimera.memory.touched import touched_records

        comparison = self._comparison
        head = None if comparison.head.uncommitted else comparison.head.commit
        return touched_records(self._store, comparison.base.commit, head)


def open_evidence(
    revisions: Revisions, comparison: Comparison, team: Team, *, will_write: bool
) -> Evidence:
    from git_chimera.sync.api import Sync

    for remote in revisions.remotes:
        Sync(revisions.store).fetch(remote.target)
    return Evidence(revisions, comparison, team)
