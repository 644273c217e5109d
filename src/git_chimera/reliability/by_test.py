"""The history of single tests, and the number of tests over time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from git_chimera.errors import BadInputError, NotFoundError
from git_chimera.ledger.claims import Claims
from git_chimera.ledger.index import CLAIMS
from git_chimera.ledger.records import Claim
from git_chimera.ledger.results.model import TestOutcome
from git_chimera.ledger.settling.outcomes import Outcomes
from git_chimera.ledger.settling.summary import Summary
from git_chimera.reliability.runs import Run, by_time, grouped, load_claims
from git_chimera.store.log import Store
from git_chimera.store.record import Json
from git_chimera.util.text import count, join_first, one_line


class Outcome(NamedTuple):
    """How a test ended in one run."""

    run: Run
    outcome: TestOutcome
    #: Why it failed or was skipped, if that was recorded.
    message: str | None
    claim: Claim

    def to_json(self) -> Json:
        return {
            **_run_json(self.run),
            "outcome": self.outcome,
            "message": self.message,
            "argv": list(self.claim.argv),
            "cwd": self.claim.cwd,
        }


@dataclass(frozen=True)
class History:
    """The counts are of all runs that name the test, also where `outcomes` is cut."""

    id: str
    passes: int
    failures: int
    skips: int
    #: Newest first.
    outcomes: Sequence[Outcome]

    @property
    def left_out(self) -> int:
        return self.passes + self.failures + self.skips - len(self.outcomes)

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "passes": self.passes,
            "failures": self.failures,
            "skips": self.skips,
            "runs": [outcome.to_json() for outcome in self.outcomes],
            "more": bool(self.left_out),
        }


@dataclass(frozen=True)
class SuiteSize:
    """The whole runs of one command, in any spelling, oldest first."""

    argv: Sequence[str]
    cwd: str
    runs: Sequence[Run]

    @property
    def changes(self) -> list[Run]:
        """The first run, and each that had another number of tests or skips than the one before."""
        sizes = [(run.summary.total, run.summary.skipped) for run in self.runs]
        return [run for at, run in enumerate(self.runs) if not at or sizes[at] != sizes[at - 1]]

    def to_json(self) -> Json:
        return {
            "argv": list(self.argv),
            "cwd": self.cwd,
            "whole_runs": len(self.runs),
            "changes": [
                {
                    **_run_json(run),
                    "total": run.summary.total,
                    "passed": run.summary.passed,
                    "failed": run.summary.failed,
                    "skipped": run.summary.skipped,
                }
                for run in self.changes
            ],
        }


def histories(
    store: Store, runs: Sequence[Run], tests: Iterable[str], limit: int | None = 20
) -> dict[str, History]:
    """The history of each of `tests` in `runs`, with at most `limit` runs listed for each."""
    outcomes, tests = Outcomes(store), list(dict.fromkeys(tests))
    newest_first = by_time(run for run in runs if run.shows_its_tests)[::-1]
    outcomes.prepare(run.summary for run in newest_first)
    totals = {test: Counter[TestOutcome]() for test in tests}
    ended: dict[Summary, dict[str, TestOutcome]] = {}
    for summary, times in Counter(run.summary for run in newest_first).items():
        ended[summary] = {t: outcome for t in tests if (outcome := outcomes.of(summary, t))}
        for test, outcome in ended[summary].items():
            totals[test][outcome] += times
    listed: dict[str, list[Run]] = {test: [] for test in tests}
    wanted = {test for test in tests if totals[test]}
    for run in newest_first:
        if not wanted:
            break
        for test in wanted & ended[run.summary].keys():
            listed[test].append(run)
            if len(listed[test]) in (limit, totals[test].total()):
                wanted.remove(test)
    claims = load_claims(store, {run.id: run for some in listed.values() for run in some}.values())

    def described(test: str, run: Run) -> Outcome:
        claim, outcome = claims[run.id].record, ended[run.summary][test]
        message = None if outcome == "passed" else outcomes.message(claim, test)
        return Outcome(run, outcome, message, claim)

    return {
        test: History(
            test,
            *(totals[test]["passed"], totals[test]["failed"], totals[test]["skipped"]),
            outcomes=[described(test, run) for run in listed[test]],
        )
        for test in tests
    }


def newest_failures(store: Store, runs: Sequence[Run]) -> dict[str, Run]:
    """The newest failed run of each test that has ever failed, the newest first."""
    failed_tests = cache(Outcomes(store).failed_tests)
    newest: dict[str, Run] = {}
    for run in by_time(run for run in runs if run.failed and run.shows_its_tests)[::-1]:
        for test in failed_tests(run.summary):
            newest.setdefault(test, run)
    return newest


def suite_sizes(store: Store, runs: Sequence[Run]) -> list[SuiteSize]:
    """One entry for each command with whole runs, the one that ran most often first.

    A run that chose tests or ended early is left out, unless the policy spells out its filter.
    """
    complete = by_time(run for run in runs if run.shows_its_tests and run.summary.is_complete)
    suites = grouped((run for run in complete if run.summary.total), lambda run: run.summary.check)
    claims = load_claims(store, (members[-1] for members in suites.values()))
    entries = store.cache.query(lambda db: Claims(store).entries(db, claims.values()), CLAIMS)
    tracked = {entry.id for entry in entries if entry.filters_are_tracked}
    found = [
        SuiteSize(claim.argv, claim.cwd, members)
        for members in suites.values()
        for claim in [claims[members[-1].id].record]
        if not members[-1].summary.is_filtered or members[-1].id in tracked
    ]
    return sorted(found, key=lambda suite: (-len(suite.runs), suite.argv))


def find_test(store: Store, runs: Sequence[Run], name: str) -> str:
    """Return the id of the one test that `name` means.

    An id is taken first, then a test's own name without its file, then any part of an id in any
    letter case.
    """
    known = Outcomes(store).all_ids({run.summary for run in runs})
    name, folded = name.strip(), name.strip().casefold()
    fitting = (
        [test for test in known if test == name]
        or [test for test in known if test.endswith((f"::{name}", f" > {name}"))]
        or [test for test in known if folded in test.casefold()]
    )
    if not fitting:
        raise NotFoundError(
            "UNKNOWN_TEST",
            f"no recorded run has a test named {one_line(name, 100)!r}",
            "`git chimera tests` lists the tests of the newest run.",
        )
    if len(fitting) > 1:
        raise BadInputError(
            "AMBIGUOUS_TEST",
            f"{one_line(name, 100)!r} fits {count(len(fitting), 'test')}:"
            f" {join_first(sorted(fitting))}",
            "Give more of the test's id.",
        )
    return fitting[0]


def _run_json(run: Run) -> Json:
    return {
        "claim_id": run.id,
        "at": run.at,
        "tree": run.tree,
        **{key: run.value(key) for key in ("agent_id", "model_version", "task_type")},
    }
