from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from git_chimera.cli.filters import filter_option, worker_filter_options
from git_chimera.cli.options import json_option, limit_options, open_repository
from git_chimera.cli.results import limit_plus_one, say_list
from git_chimera.render.claims import claim_table, excerpts
from git_chimera.render.fixes import failure_lines

if TYPE_CHECKING:
    from git_chimera.recall.fixes.results import Failure
    from git_chimera.reliability.runs import Filters


@click.command("failures")
@click.argument("text", required=False)
@click.option("--unsettled", is_flag=True, help="Only failures that no later pass has settled.")
@worker_filter_options
@filter_option("failure_origin")
@filter_option("verification_scope")
@filter_option("repair_loop_id")
@filter_option("repair_phase")
@json_option
@limit_options(20)
def command(
    text: str | None,
    unsettled: bool,
    filters: "Filters",
    as_json: bool,
    limit: int | None,
    **labels: str | None,
) -> None:
    """List failed runs with their output, newest first.

    Each failed test is shown with the run that has passed it since. TEXT is any part of a failed
    test's name or of the error.

    \b
      git chimera failures --unsettled
      git chimera failures KeyError
    """
    wanted = {name: value for name, value in labels.items() if value}
    found = open_repository().fixes.failures(
        text=text, filters=filters, labels=wanted, unsettled=unsettled, limit=limit_plus_one(limit)
    )
    empty = "No failure fits." if text or unsettled or filters.given else "No failures."
    say_list("failures", found, limit, as_json, _lines, empty)


def _lines(failures: Sequence["Failure"]) -> list[str]:
    rows = zip(failures, claim_table([failure.entry for failure in failures]), strict=True)
    return [
        line
        for failure, row in rows
        for line in (row, *failure_lines(failure), *excerpts(failure.entry.claim, last=6))
    ]
