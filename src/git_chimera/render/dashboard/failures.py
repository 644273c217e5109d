"""The failures that the page holds, each with its tests and with what later settled it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from git_chimera.api import Repository
from git_chimera.errors import ChimeraError
from git_chimera.ledger.claims import ClaimEntry
from git_chimera.ledger.index import CLAIMS
from git_chimera.ledger.records import Claim, FailedTest
from git_chimera.ledger.results.lists import read_tests
from git_chimera.recall.fixes.results import Fix
from git_chimera.reliability.runs import Run, last_line, load_claims
from git_chimera.render.dashboard.filters import Owner, first_of_each

_MOST_TESTS = 200
#: So many of the newest failures are read to find the errors that differ.
_MOST_COMPARED = 20_000
#: The output that a failure may hold on average, before fewer failures are kept.
_USUAL_CHARACTERS = 2500


@dataclass(frozen=True)
class FailureRow:
    entry: ClaimEntry
    tests: Sequence[FailedTest]
    fixes: Sequence[Fix]

    @property
    def error(self) -> str:
        """Return one line that says what went wrong."""
        claim = self.entry.claim
        headline = claim.fingerprint and claim.fingerprint.get("headline")
        return (self.tests and self.tests[0].message) or headline or last_line(claim)

    @property
    def still_failing(self) -> list[str]:
        """Return the tests that no fix names, if the fixes name any."""
        fixed = {test for fix in self.fixes for test in fix.tests}
        return [test.id for test in self.tests if test.id not in fixed] if fixed else []


def entries_of(repository: Repository, runs: Iterable[Run]) -> list[ClaimEntry]:
    stored = load_claims(repository.store, runs).values()
    return repository.store.cache.query(lambda db: repository.claims.entries(db, stored), CLAIMS)


def failure_rows(
    repository: Repository, failed: Sequence[Run], linked: Iterable[Run], most: int
) -> list[FailureRow]:
    """Return at most `most` of `failed`, which come newest first, in that order.

    An old failure is kept before the repeats of a new one, so that a search can still find it.
    `linked` are the failures to which other parts of the page lead.
    """
    claims = load_claims(repository.store, failed[:_MOST_COMPARED])
    compared = [run for run in failed[:_MOST_COMPARED] if run.id in claims]
    preferred = chain(
        failed[: most // 10],
        first_of_each(failed, Owner.of, 3)[: most // 5],
        list(linked)[: most // 3],
        first_of_each(compared, lambda run: _error_key(claims[run.id].record)),
        failed,
    )
    chosen = list({run.id: run for run in preferred}.values())[:most]
    kept: dict[str, tuple[ClaimEntry, Sequence[FailedTest]]] = {}
    room = most * _USUAL_CHARACTERS
    for entry in entries_of(repository, chosen):
        claim, tests = entry.claim, _failed_tests(repository, entry.claim)
        texts = (claim.stdout_excerpt, claim.stderr_excerpt, *(t.message for t in tests))
        room -= sum(len(text or "") for text in texts) + sum(len(test.id) for test in tests)
        if room < 0 and kept:
            break
        kept[entry.id] = entry, tests
    fixes = repository.fixes.of(list(kept))
    return [FailureRow(*kept[run.id], fixes.get(run.id, ())) for run in failed if run.id in kept]


def _error_key(claim: Claim) -> object:
    tests = tuple(test.id for test in claim.tests.failures) if claim.tests else ()
    return tests, claim.fingerprint["id"] if claim.fingerprint else (claim.argv, last_line(claim))


def _failed_tests(repository: Repository, claim: Claim) -> Sequence[FailedTest]:
    """A claim names only its first failed tests. Its attachments, if readable, have the others."""
    if claim.tests is None:
        return ()
    if claim.tests.failed > len(claim.tests.failures):
        with suppress(ChimeraError):
            listed = (t for t in read_tests(repository.store, claim.tests) if t.outcome == "failed")
            tests = [FailedTest(id=test.id, message=test.message) for test in listed]
            return tests[:_MOST_TESTS] or claim.tests.failures
    return claim.tests.failures
