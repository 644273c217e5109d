from typing import TYPE_CHECKING

import click

from git_chimera.cli.filters import filter_options, retries_option
from git_chimera.cli.options import Count, json_option, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.render.columns import table

if TYPE_CHECKING:
    from git_chimera.reliability.runs import Filters


@click.command("drift")
@click.option(
    "--by",
    default="model_version",
    metavar="KEY",
    help="Group by agent_id, task_type or another field (default: model_version).",
)
@click.option(
    "--min-claims",
    type=Count(0),
    default=30,
    metavar="N",
    help="Test a group from N settled claims (default: 30).",
)
@filter_options
@retries_option
@click.option("--exit-code", is_flag=True, help="Exit 1 on an advisory.")
@json_option
def command(
    by: str,
    min_claims: int,
    filters: "Filters",
    include_retries: bool,
    exit_code: bool,
    as_json: bool,
) -> int:
    """Test whether a pass rate has fallen, when, and how far.

    \b
      git chimera report drift --by agent_id --task-type test
    """
    reliability = open_repository().reliability
    drift = reliability.drift(by, min_claims, filters, include_retries=include_retries)
    if as_json:
        say_json(drift.to_json())
    else:
        rows = ((one.status, one.group or f"(no {by})", one.message) for one in drift.groups)
        say(*table(rows) or ["INSUFFICIENT_DATA  no settled claims"])
    return int(exit_code and drift.status == "DRIFT_ADVISORY")
