import click

from git_chimera.cli.options import json_option, limit_options, open_repository
from git_chimera.cli.output import say
from git_chimera.cli.results import say_list


@click.command("tests")
@click.argument("name", required=False, metavar="[CLAIM|REV]")
@click.option("--failed", is_flag=True, help="Only the tests that failed.")
@click.option("--against", metavar="REV", help="Only what differs from the run on this commit.")
@json_option
@limit_options(None)
def command(
    name: str | None, failed: bool, against: str | None, as_json: bool, limit: int | None
) -> None:
    """List the tests of a run, and how each ended.

    Without a claim or a commit, it takes the newest run of a test runner. For a commit, it takes
    the newest whole run on that commit's bytes.

    \b
      git chimera tests --failed
      git chimera tests --against main
    """
    from git_chimera.render.test_results import listed_tests, listing_heading, nothing_listed

    listing = open_repository().claims.tests(name, against=against, failed=failed)
    if not as_json:
        say(*listing_heading(listing), err=True)
    empty = nothing_listed(listing, name, failed=failed)
    say_list("tests", listing.tests, limit, as_json, listed_tests, empty, **listing.runs_json())
