from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from git_chimera.cli.options import json_option, limit_options, open_repository
from git_chimera.cli.results import say_list
from git_chimera.render.claims import in_folder
from git_chimera.render.columns import table
from git_chimera.util.text import age, command_line, short_id

if TYPE_CHECKING:
    from git_chimera.reliability.flaky import FlakyCheck

_HEADER = ("COMMAND", "FLAKY TREES", "PASSES", "FAILURES", "LAST", "FAILED", "PASSED")


@click.command("flaky")
@json_option
@limit_options(20)
def command(as_json: bool, limit: int | None) -> None:
    """List checks that both passed and failed on the same bytes.

    The worst come first.

    \b
      git chimera report flaky
    """
    found = open_repository().reliability.flaky()
    empty = "No check has passed and failed on the same bytes."
    say_list("checks", found, limit, as_json, _lines, empty, count=len(found))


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
    return table(rows, _HEADER)
