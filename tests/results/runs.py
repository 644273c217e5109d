"""Running a command under capture, and looking at what came of it."""

import re
from dataclasses import dataclass
from textwrap import dedent

from support import run

from git_chimera.ledger.records import Claim
from git_chimera.ledger.results.lists import read_tests
from git_chimera.ledger.results.partial import why_partial
from git_chimera.ledger.results.select import select_tests

_VARIES = r"\(?\d[\d.:]* ?m?s\b\)?|0x[0-9a-f]+|duration_ms.*|Start at.*|Time: .*|\(\d+\)"


@dataclass
class Ran:
    claim: Claim
    #: By id, as read back from the claim's attachments.
    results: dict

    @property
    def tests(self):
        assert self.claim.tests, (self.claim.no_results, self.claim.stdout_excerpt)
        return self.claim.tests

    @property
    def outcomes(self):
        return {test_id: result.outcome for test_id, result in self.results.items()}

    @property
    def counts(self):
        return self.tests.passed, self.tests.failed, self.tests.skipped

    @property
    def partial(self):
        assert self.claim.exit_code == 0, (self.claim.stdout_excerpt, self.claim.stderr_excerpt)
        return why_partial(self.claim)


def write(repo, files):
    for name, text in files.items():
        repo.write(name, dedent(text).lstrip("\n"))


def captured(repo, *argv):
    repo.wrap(*map(str, argv))
    return newest(repo)


def newest(repo):
    opened = repo.open()
    claim = opened.claims.find(limit=1)[0].claim
    return Ran(claim, {result.id: result for result in read_tests(opened.store, claim.tests)})


def unchanged(repo, *argv):
    """Run the command alone and under `wrap`, and assert that it prints and exits the same."""
    alone = run(argv, repo.path, code=None)
    wrapped = repo.chimera("wrap", "--", *argv, code=alone.returncode)
    assert _steady(wrapped.stdout) == _steady(alone.stdout)
    assert _steady(wrapped.stderr.rpartition("chimera: ")[0]) == _steady(alone.stderr)
    return newest(repo)


def selected(repo, argv, *tests, runner=None):
    """The ids of the tests that run when `argv` is narrowed to `tests`."""
    ran = captured(repo, *select_tests(list(map(str, argv)), ".", repo.path, tests, runner))
    assert ran.tests
    return {test_id for test_id, outcome in ran.outcomes.items() if outcome != "skipped"}


def _steady(output):
    """Without times, addresses and colours."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", output)
    return [line.rstrip() for line in re.sub(_VARIES, "", plain).strip().splitlines()]
