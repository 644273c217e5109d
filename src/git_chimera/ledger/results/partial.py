"""Deciding whether a run was whole. These are pure functions of a claim."""

from git_chimera.ledger.records import Claim, TestRun
from git_chimera.store.record import Json
from git_chimera.util.text import count, join_first, one_line


def why_partial(claim: Claim, *, command_is_tracked: bool = False) -> str | None:
    """Why a run with exit status 0 does not show that the tests pass, or None if it does.

    A claim without results, such as a linter's, is never partial. A run that failed is not
    partial either, because a failure in a part of the suite is still a failure.

    Pass `command_is_tracked` when the command is a check of the policy: a filter that the policy
    itself spells out, such as `-m "not slow"`, is then the project's own choice.
    """
    if claim.outcome != "VALIDATED":
        return None
    if elsewhere := why_other_checkout(claim):
        return elsewhere
    if (tests := claim.tests) is None:
        return None
    if tests.failed:
        return f"it exited with 0 although {count(tests.failed, 'test')} failed"
    narrowing = [*tests.narrowed_by, *(() if command_is_tracked else tests.filters)]
    if narrowing:
        return f"{_how_many_ran(tests)}, narrowed by {join_first(narrowing, 3)}"
    if tests.focused:
        return f"{_how_many_ran(tests)}, focused by `only` in {join_first(tests.focused, 3)}"
    if not tests.finished:
        return f"{one_line(tests.runner)} ended early: {_how_many_ran(tests)}"
    if not tests.passed:
        return f"no test passed: {tests.skipped:,} skipped" if tests.skipped else "no test ran"
    if tests.total < (tests.collected or 0):
        return f"only {_how_many_ran(tests)}"
    return None


def why_other_checkout(claim: Claim) -> str | None:
    """Why a run says nothing about its own tree, whether it passed or failed, or None."""
    if claim.ran_with and (path := claim.ran_with.other_checkout):
        return f"it loaded the project's code from another checkout: {one_line(path, 300)}"
    return None


def counts_text(tests: TestRun) -> str:
    """The counts in words, such as "1,991 passed, 24 skipped"."""
    counts = {"failed": tests.failed, "passed": tests.passed, "skipped": tests.skipped}
    return ", ".join(f"{n:,} {outcome}" for outcome, n in counts.items() if n) or "no tests"


def counts_json(claim: Claim, *, command_is_tracked: bool = False) -> Json | None:
    """The short form of a claim's `tests` for JSON output, or None if it has no results."""
    if (tests := claim.tests) is None:
        return None
    return {
        "runner": tests.runner,
        "passed": tests.passed,
        "failed": tests.failed,
        "skipped": tests.skipped,
        "finished": tests.finished,
        "partial": why_partial(claim, command_is_tracked=command_is_tracked),
    }


def _how_many_ran(tests: TestRun) -> str:
    ran = tests.passed + tests.failed
    known = max(tests.collected or 0, tests.total) + tests.deselected
    if known > ran:
        return f"{ran:,} of {count(known, 'test')} ran"
    return f"{count(ran, 'test')} ran" if ran else "no test ran"
