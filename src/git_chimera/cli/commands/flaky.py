from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from git_chimera.cli.filters import worker_filter_options
from git_chimera.cli.options import json_option, limit_options, open_repository
from git_chimera.cli.output import say
from git_chimera.cli.results import say_list, say_more
from git_chimera.render.claims import in_folder
from git_chimera.render.columns import table
from git_chimera.util.text import age, command_line, one_line, short_id

if TYPE_CHECKING:
    from git_chimera.reliability.flaky import FlakyCheck, FlakyTest
    from git_chimera.reliability.runs import Filters

_COLUMNS = ("FLAKY TREES", "PASSES", "FAILURES", "LAST", "FAILED", "PASSED")


@click.command("flaky")
@worker_filter_options
@json_option
@limit_options(20)
def command(filters: "Filters", as_json: bool, limit: int | None) -> None:
    """List tests and checks that pass and fail on the same bytes.

    The worst come first. A pass after a change of environment does not count.

    \b
      git chimera report flaky
    """
    from git_chimera.reliability.flaky import flaky, flaky_tests

    repository = open_repository()
    runs = filters.apply(repository.reliability.runs())
    checks, tests = flaky(repository.store, runs), flaky_tests(repository.store, runs)
    shown = tests[:limit]
    if shown and not as_json:
        say(*_test_lines(shown))
        say_more(len(tests) - len(shown))
        if not checks:
            return
        say("")
    say_list(
        *("checks", checks, limit, as_json, _lines),
        "No check has passed and failed on the same bytes.",
        count=len(checks),
        tests=[test.to_json() for test in shown],
        tests_count=len(tests),
    )


def _test_lines(tests: Sequence["FlakyTest"]) -> list[str]:
    rows = (
        (
            one_line(test.id, 120),
            f"{test.flaky_trees:,} of {test.repeated_trees:,} rerun",
            f"{test.passes:,}",
            f"{test.failures:,}",
            age(test.at),
            short_id(test.failed.id),
            short_id(test.passed.id),
        )
        for test in tests
    )
    return table(rows, ("TEST", *_COLUMNS))


def _lines(checks: Sequence["FlakyCheck"]) -> list[str]:
    rows = (
        (
            in_folder(command_line(check.argv, 60), check.cwd),
            f"{len(check.split):,} of {check.repeated:,} rerun",
            f"{check.passes:,}",
            f"{check.failures:,}",
            age(check.split[-1][-1].at),
            short_id(check.last(passed=False).id),
            short_id(check.last(passed=True).id),
        )
        for check in checks
    )
    return table(rows, ("COMMAND", *_COLUMNS))
