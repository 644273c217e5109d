from typing import TYPE_CHECKING

import click

from git_chimera.cli.filters import worker_filter_options
from git_chimera.cli.options import json_option, limit_options, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.cli.results import say_list, say_more

if TYPE_CHECKING:
    from git_chimera.reliability.runs import Filters


@click.command("tests")
@click.argument("name", required=False, metavar="[CLAIM|REV]")
@click.option("--failed", is_flag=True, help="Only the tests that failed.")
@click.option("--against", metavar="REV", help="Only what differs from the run on this commit.")
@click.option("--history", metavar="TEST", help="How this test ended in each run, newest first.")
@click.option("--over-time", is_flag=True, help="When the number of tests changed.")
@worker_filter_options
@json_option
@limit_options(None)
def command(
    name: str | None,
    failed: bool,
    against: str | None,
    history: str | None,
    over_time: bool,
    filters: "Filters",
    as_json: bool,
    limit: int | None,
) -> None:
    """List the tests of a run, and how each ended.

    Without a claim or a commit, it takes the newest run of a test runner. For a commit, it takes
    the newest whole run on that commit's bytes. --history and --over-time look at all runs instead,
    or at those of one agent, model or task type.

    \b
      git chimera tests --failed
      git chimera tests --against main
      git chimera tests --history test_no_cent_is_lost
    """
    from git_chimera.render.test_results import listed_tests, listing_heading, nothing_listed

    across_runs = (history is not None) + over_time
    if across_runs + bool(name or failed or against) > 1:
        raise click.UsageError(
            "--history and --over-time go with no other choice of tests or runs."
        )
    if filters.given and not across_runs:
        raise click.UsageError("--agent, --model and --task-type need --history or --over-time.")
    if history is not None:
        _say_history(history, filters, as_json, limit)
        return
    if over_time:
        _say_sizes(filters, as_json, limit)
        return
    listing = open_repository().claims.tests(name, against=against, failed=failed)
    if not as_json:
        say(*listing_heading(listing), err=True)
    empty = nothing_listed(listing, name, failed=failed)
    say_list("tests", listing.tests, limit, as_json, listed_tests, empty, **listing.runs_json())


def _say_history(test: str, filters: "Filters", as_json: bool, limit: int | None) -> None:
    from git_chimera.render.test_history import history_lines

    history = open_repository().reliability.test_history(test, filters, limit=limit)
    if as_json:
        say_json(history.to_json())
        return
    say(*history_lines(history))
    say_more(history.left_out)


def _say_sizes(filters: "Filters", as_json: bool, limit: int | None) -> None:
    from git_chimera.render.test_history import size_lines

    suites = open_repository().reliability.suite_sizes(filters)
    empty = "No whole run of a test suite is recorded."
    say_list("suites", suites, limit, as_json, size_lines, empty)
