"""The rules that read records: claims, cross-runs, coverage, predictions and memory."""

from git_chimera.review.findings import Finding
from git_chimera.review.inputs import Inputs
from git_chimera.review.rules.records import (
    check_not_current,
    decision_touched,
    edited_to_pass,
    lines_not_run,
    no_test_failed_before,
    old_test_fails,
    prediction_missed,
    results_lost,
)

_RULES = (
    check_not_current,
    edited_to_pass,
    results_lost,
    old_test_fails,
    no_test_failed_before,
    lines_not_run,
    decision_touched,
    prediction_missed,
)


def find(inputs: Inputs) -> list[Finding]:
    """Return all findings: those of the diff, with what the ledger adds to them, and our own."""
    own = [finding for rule in _RULES for finding in rule.find(inputs)]
    return [*results_lost.with_history(inputs), *own]
