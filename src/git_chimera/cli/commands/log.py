from typing import TYPE_CHECKING

import click

from git_chimera.cli.hints import unfetched
from git_chimera.cli.options import (
    choice,
    json_option,
    limit_options,
    open_repository,
    session_option,
    since_option,
)
from git_chimera.cli.results import limit_plus_one, say_hint, say_list
from git_chimera.render.claims import NO_CLAIMS, claim_table

if TYPE_CHECKING:
    from git_chimera.ledger.records import Outcome

_OUTCOMES: dict[str, "Outcome"] = {
    "passed": "VALIDATED",
    "failed": "CONTRADICTED",
    "partial": "VALIDATED",
    "unsettled": "UNSETTLED",
    "validated": "VALIDATED",
    "contradicted": "CONTRADICTED",
}


@click.command("log")
@click.argument("revisions", required=False, metavar="[BASE..HEAD]")
@since_option
@click.option("--author", metavar="TEXT", help="Only those whose author's name or email has this.")
@click.option(
    "--outcome",
    type=choice(list(_OUTCOMES)),
    metavar="OUTCOME",
    help="Only those that passed, failed, were partial or are unsettled.",
)
@session_option("Only this session.")
@json_option
@limit_options(20)
def command(
    revisions: str | None,
    since: str | None,
    author: str | None,
    outcome: str | None,
    session: str | None,
    as_json: bool,
    limit: int | None,
) -> None:
    """List the recorded runs, or claims, newest first.

    A row has the claim's id, its outcome, its age, the tree that it ran on, any agent, the command,
    and the counts of its tests. A * marks a tree that had uncommitted changes. A range of commits
    lists the runs on those commits, and on the work between them.

    \b
      git chimera log --limit 5
      git chimera log main..HEAD --outcome failed
    """
    repository = open_repository()
    found = repository.claims.find(
        limit=limit_plus_one(limit),
        session=session,
        revisions=revisions,
        since=since,
        author=author,
        outcome=_OUTCOMES[outcome] if outcome else None,
        partial=outcome == "partial",
    )
    is_narrowed = revisions or since or author or outcome
    empty = "No claim matches." if is_narrowed else NO_CLAIMS
    say_list("claims", found, limit, as_json, claim_table, empty)
    if not found and not as_json:
        say_hint(unfetched(repository))
