"""Claims as the reports see them: slim enough to hold a whole ledger in memory."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from sqlite3 import Connection
from typing import NamedTuple, TypeVar

from git_chimera.ledger.records import INVOCATION_ARTIFACT, Claim
from git_chimera.ledger.settling.index import SUMMARIES, Summaries
from git_chimera.ledger.settling.outcomes import Outcomes
from git_chimera.ledger.settling.summary import Summary
from git_chimera.reliability.index import RUNS, Profile, profiles
from git_chimera.reliability.retries import Retries
from git_chimera.store.cache import lookup
from git_chimera.store.log import Store
from git_chimera.store.schema import Stored

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Run(NamedTuple):
    profile: Profile
    #: How many times in a row its command or its tests had just failed in this session.
    retry: int
    seq: int
    id: str
    command: str
    confidence: float | None
    at: str | None
    session_id: str | None
    repair_loop_id: str | None
    platform: str | None
    tree: str | None
    filtered: str | None
    scope: str | None
    touched: str | None
    summary: Summary = Summary()

    @property
    def passed(self) -> bool:
        return self.profile.outcome == "VALIDATED" and not self.summary.is_red

    @property
    def failed(self) -> bool:
        """The command failed, or a test did although the command exited with 0."""
        return self.profile.outcome == "CONTRADICTED" or self.summary.is_red

    @property
    def settled(self) -> bool:
        return self.profile.outcome != "UNSETTLED"

    @property
    def organic(self) -> bool:
        """Settled, and not labelled as staged."""
        return self.settled and not self.profile.is_synthetic

    @property
    def shows_its_tests(self) -> bool:
        """It has results, and is not a mistyped command or a run that was interrupted."""
        is_artifact = self.profile.failure_origin == INVOCATION_ARTIFACT
        return self.summary.has_results and self.settled and not is_artifact

    @property
    def scope_paths(self) -> list[str]:
        return json.loads(self.scope) if self.scope else []

    @property
    def touched_paths(self) -> list[str]:
        """Of a failure, the files that were uncommitted."""
        return json.loads(self.touched) if self.touched else []

    @property
    def brier(self) -> float:
        stated = 1.0 if self.confidence is None else min(max(self.confidence, 0.0), 1.0)
        return (stated - self.passed) ** 2

    def follows(self, other: "Run") -> bool:
        """By both the log and the clock: a sync or an import puts old runs after new ones."""
        return self.seq > other.seq and (self.at or "") >= (other.at or "")

    def value(self, key: str) -> str | None:
        """The value of one of `GROUP_KEYS`."""
        value: str | None = getattr(self if key in self._fields else self.profile, key)
        return value


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Values that a claim must have. The origin is the one that stands after labels."""

    agent_id: str | None = None
    model_version: str | None = None
    task_type: str | None = None
    failure_origin: str | None = None
    verification_scope: str | None = None
    repair_loop_id: str | None = None
    repair_phase: str | None = None

    @property
    def given(self) -> dict[str, str]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    def apply(self, runs: Sequence[Run]) -> Sequence[Run]:
        for key, value in self.given.items():
            unlabelled = _UNLABELLED.get(key)
            runs = [run for run in runs if (run.value(key) or unlabelled) == value]
        return runs


_UNLABELLED = {"failure_origin": "unknown", "verification_scope": "unknown", "repair_phase": "none"}


def load_runs(store: Store, newest: int | None = None) -> list[Run]:
    """Claims in the order of the log, which a wrong clock cannot upset."""

    def ask(db: Connection) -> list[Run]:
        known = profiles(db)
        organic = {k for k, p in known.items() if p.outcome != "UNSETTLED" and not p.is_synthetic}
        rows = db.execute(
            "SELECT profile, seq, id, command, confidence, at, session, loop, platform, tree,"
            " filtered, scope, touched, summary FROM reliability_runs JOIN summaries USING (seq)"
            " ORDER BY seq DESC LIMIT ?",
            (newest or -1,),
        ).fetchall()
        summaries, outcomes = Summaries(db), Outcomes(store)
        outcomes.prepare(map(summaries.get, {row[-1] for row in rows if row[6]}))
        retries = Retries(outcomes)
        runs = []
        for row in reversed(rows):
            command, session, summary = row[3], row[6], summaries.get(row[-1])
            is_counted = session and row[0] in organic
            retry = retries.count(session, command, summary) if is_counted else 0
            runs.append(Run._make((known[row[0]], retry, *row[1:-1], summary)))
        return runs

    return store.cache.query(ask, RUNS, SUMMARIES)


def load_claims(store: Store, runs: Iterable[Run]) -> dict[str, Stored[Claim]]:
    """The whole records of a few runs, by id."""
    ids = [run.id for run in runs]
    query = f"SELECT {lookup.COLUMNS} FROM records r WHERE id = ? AND readable LIMIT 1"

    def ask(db: Connection) -> dict[str, Stored[Claim]]:
        rows = (row for oid in ids for row in db.execute(query, (oid,)))
        return {stored.id: stored for stored in lookup.load(store, Claim, rows)}

    return store.cache.query(ask, RUNS)


def last_line(claim: Claim) -> str:
    """Of its output, where most tools say what went wrong."""
    streams = (claim.stderr_excerpt, claim.stdout_excerpt)
    text = next((stream.strip() for stream in streams if stream and stream.strip()), "")
    return text.rpartition("\n")[2][:300]


def by_time(runs: Iterable[Run]) -> list[Run]:
    """Oldest first, and the undated before all. Clones' logs interleave only by the clock."""
    return sorted(runs, key=lambda run: run.at or "")


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
