"""Gradle. Its results come from the JUnit files that its test tasks write."""

import re
from collections.abc import Sequence

from git_chimera.ledger.results.model import Invocation
from git_chimera.ledger.results.paths import Paths
from git_chimera.ledger.results.runners import base
from git_chimera.ledger.results.runners.maven import class_and_method

#: Where the reports are, from the folder of each project.
REPORTS = ("build/test-results/*/TEST-*.xml",)

# Gradle prints this only when a test has failed.
_SUMMARY = rf"(?m)^({base.NUMBER}) tests? completed(, \d+ failed(?:, \d+ skipped)?)$"


def _read_output(text: str, paths: Paths) -> list[Invocation]:
    invocations = []
    for ran, rest in re.findall(_SUMMARY, text):
        counts = base.counts_in(rest, {"failed": "failed", "skipped": "skipped"})
        counts["passed"] = int(ran) - sum(counts.values())
        invocations.append(base.summarized(Invocation("gradle"), counts))
    return invocations


def _select(args: list[str], choices: Sequence[base.Choice], paths: Paths) -> list[str]:
    kept = base.without_options(args, ["--tests"])
    tests = (".".join(filter(None, class_and_method(choice))) for choice in choices)
    options = [word for test in dict.fromkeys(tests) for word in ("--tests", f"*{test}")]
    # The option belongs to the task before it, and only a test task has it.
    task = next((at for at, word in enumerate(kept) if word.lower().endswith("test")), None)
    if task is None:
        return [*(word for word in kept if word not in ("check", "build")), "test", *options]
    return [*kept[: task + 1], *options, *kept[task + 1 :]]


RUNNER = base.Runner(
    name="gradle",
    programs=("gradle", "gradlew"),
    subcommands=("test", "check", "build"),
    filters=base.options("--tests"),
    config_files=("gradle.properties",),
    test_files=r"(?:^|/)src/test/",
    read_output=_read_output,
    select=_select,
    always_reports=False,  # `gradle build -x test` only builds
)
