import click

from git_chimera.cli.hints import unfetched
from git_chimera.cli.options import json_option, limit_options, open_repository, session_option
from git_chimera.cli.results import limit_plus_one, say_hint, say_list
from git_chimera.render.claims import NO_CLAIMS, claim_table


@click.command("log")
@session_option("Only this session.")
@json_option
@limit_options(20)
def command(session: str | None, as_json: bool, limit: int | None) -> None:
    """List the recorded runs, or claims, newest first.

    A row has the claim's id, its outcome, its age, the tree that it ran on, any agent, and the
    command. A * marks a tree that had uncommitted changes.

    \b
      git chimera log --limit 5
    """
    repository = open_repository()
    found = repository.claims.find(limit=limit_plus_one(limit), session=session)
    say_list("claims", found, limit, as_json, claim_table, NO_CLAIMS)
    if not found and not as_json:
        say_hint(unfetched(repository))
