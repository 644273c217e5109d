"""Sessions as stories: what failed, what changed, and whether it then passed."""

from collections.abc import Sequence
from dataclasses import dataclass

from git_chimera.api import Repository
from git_chimera.ledger.records import Claim
from git_chimera.ledger.sessions import SessionEntry
from git_chimera.ledger.status import changed_since
from git_chimera.reliability.runs import Run, grouped, load_claims

_MOST_STORIES = 5
_MOST_MARKS = 48


@dataclass(frozen=True)
class Story:
    failure: Claim  # the first
    failures: int
    passed: Run | None
    #: What differs between the last failure and the pass. None where that is not known.
    changed: Sequence[str] | None


@dataclass(frozen=True)
class SessionStory:
    entry: SessionEntry
    runs: Sequence[Run]
    stories: Sequence[Story]
    fixed: int
    failing: int

    @property
    def status(self) -> str:
        return self.entry.end.status if self.entry.end else "open"

    @property
    def marks(self) -> Sequence[Run]:
        return self.runs[-_MOST_MARKS:]

    @property
    def tasks(self) -> list[str]:
        return sorted({run.profile.task_type or "" for run in self.runs})[:20]


def session_stories(repository: Repository, runs: Sequence[Run], limit: int) -> list[SessionStory]:
    by_session = grouped(runs, lambda run: run.session_id)
    entries = repository.sessions.find(limit)
    episodes = {entry.id: _episodes(by_session.get(entry.id, [])) for entry in entries}
    told = {oid: found[-_MOST_STORIES:] for oid, found in episodes.items()}
    needed = (run for found in told.values() for one in found for run in (one[0], *one[-2:]))
    claims = {oid: stored.record for oid, stored in load_claims(repository.store, needed).items()}

    def story(episode: list[Run]) -> Story:
        if not episode[-1].passed:
            return Story(claims[episode[0].id], len(episode), None, None)
        now = claims[episode[-1].id].git.worktree
        changed = changed_since(repository.store.repo, claims[episode[-2].id], now) if now else None
        return Story(claims[episode[0].id], len(episode) - 1, episode[-1], changed)

    return [
        SessionStory(
            entry,
            by_session.get(entry.id, []),
            [story(episode) for episode in told[entry.id]],
            fixed=sum(episode[-1].passed for episode in episodes[entry.id]),
            failing=sum(episode[-1].failed for episode in episodes[entry.id]),
        )
        for entry in entries
    ]


def _episodes(runs: Sequence[Run]) -> list[list[Run]]:
    """Each command's failures in a row, with the pass that ended them. Unended ones come last."""
    failing: dict[str, list[Run]] = {}
    ended = []
    for run in runs:
        if run.failed and run.organic:
            failing.setdefault(run.command, []).append(run)
        elif run.passed and run.command in failing:
            ended.append([*failing.pop(run.command), run])
    return [*ended, *failing.values()]
