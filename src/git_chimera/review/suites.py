"""Choosing the commands whose runs a review compares."""

from dataclasses import replace

from git_chimera.errors import ChimeraError
from git_chimera.ledger.policy.parser import Check, Policy, parse_policy
from git_chimera.ledger.policy.proposal import propose_policy
from git_chimera.ledger.policy.team import policy_here
from git_chimera.ledger.records import Claim
from git_chimera.ledger.review_records import ReviewRun
from git_chimera.ledger.spelling import spelling_of
from git_chimera.review.comparison import Comparison
from git_chimera.review.runs import AD_HOC, RunFinder, is_whole
from git_chimera.review.sources import Records
from git_chimera.util.text import command_line

_NO_TESTS = ("lint", "type", "typecheck", "format", "build", "docs")


def test_commands(
    policy: Policy, comparison: Comparison, records: Records, runs: RunFinder, *, propose: bool
) -> list[Check]:
    """Return the required checks that run tests.

    Without a policy, return the test commands that are recorded on the head. Those are anyone's
    word, so they are never run: with `propose`, return the working tree's own test commands.
    """
    if policy.require:
        required = [policy.checks[name] for name in policy.require]
        return [check for check in required if _runs_tests(check, runs)]
    if propose:
        return [_ad_hoc(check) for check in _proposed(comparison, runs)]
    tree = comparison.head.tree
    recorded: list[Claim | ReviewRun] = [
        one.record
        for one in runs.claims()
        if one.record.git.tree == tree and is_whole(one.record) and not one.record.argv_sha256
    ]
    recorded += [one.record for one in records.of_type(ReviewRun) if one.record.tree == tree]
    checks = {
        (spelling_of(run.argv).words, run.cwd): _ad_hoc(Check(name="", argv=run.argv, cwd=run.cwd))
        for run in recorded
        if run.tests
    }
    return list(checks.values())


def _runs_tests(check: Check, runs: RunFinder) -> bool:
    """Go by what the check has reported, or else by what the policy calls it."""
    if check.results or check.min_tests or any(one.record.tests for one in runs.claims(check)):
        return True
    if check.task_type:
        return check.task_type == "test"
    words = " ".join([check.name, *check.argv]).lower()
    return check.name not in _NO_TESTS and any(word in words for word in ("test", "spec", "tox"))


def _proposed(comparison: Comparison, runs: RunFinder) -> list[Check]:
    """Return the test commands of a policy that is not merged yet, or that `policy init` finds."""
    try:
        policy = policy_here(comparison.repo)
        if not policy.require:
            text = propose_policy(comparison.repo.top, write=False).text
            policy = parse_policy(text.encode(), "the proposed policy")
    except ChimeraError:
        return []
    return [
        policy.checks[name] for name in policy.require if _runs_tests(policy.checks[name], runs)
    ]


def _ad_hoc(check: Check) -> Check:
    return replace(check, name=f"`{command_line(check.argv, 40)}`", task_type=AD_HOC)
