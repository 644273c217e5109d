"""Jest. Its results come from `reporters/node/jest.cjs`."""

import re
from collections.abc import Sequence

from git_chimera.ledger.results.model import Invocation
from git_chimera.ledger.results.paths import Paths
from git_chimera.ledger.results.runners import base

_OUTCOMES = {"passed": "passed", "failed": "failed", "skipped": "skipped", "todo": "skipped"}
_SUMMARY = r"(?m)^Test Suites: (.*) total\nTests: +(.*) total$|^No tests found, exiting with code 0"
_SWITCHES = (
    r"-[ibeu]|--(?:ci|coverage|verbose|silent|runInBand|forceExit|passWithNoTests|no-[\w-]+)"
)


def _read_output(text: str, paths: Paths) -> list[Invocation]:
    invocations = []
    for files, tests in re.findall(_SUMMARY, text):
        counts = base.counts_in(tests, _OUTCOMES)
        # A file that does not load is counted only among the files.
        counts["failed"] = counts["failed"] or base.counts_in(files, _OUTCOMES)["failed"]
        invocations.append(base.summarized(Invocation("jest"), counts))
    return invocations


def _select(args: list[str], choices: Sequence[base.Choice], paths: Paths) -> list[str]:
    kept = base.without_paths(args, paths, _SWITCHES)
    if pattern := base.title_pattern(choices):
        kept = [*base.without_options(kept, ["-t", "--testNamePattern"]), "-t", pattern]
    files = base.files_of(choices, paths)
    return [*kept, "--runTestsByPath", *files] if files else kept


RUNNER = base.Runner(
    name="jest",
    programs=("jest",),
    filters=base.options(
        "-t --testNamePattern --test-name-pattern --testPathPattern --testPathPatterns"
        " --testPathIgnorePatterns --shard --changedSince --selectProjects --ignoreProjects",
        "--findRelatedTests --listTests",
    ),
    config_files=("jest.config.*",),
    config_filters=r"test(?:Match|Regex|PathIgnorePatterns|NamePattern)|\b(?:roots|projects)\b",
    test_files=r"(?:\.(?:test|spec)|(?:^|/)__tests__/.*)\.[cm]?[jt]sx?$",
    read_output=_read_output,
    select=_select,
)
