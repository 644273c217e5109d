from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from git_chimera.cli.filters import filter_option
from git_chimera.cli.options import json_option, limit_options, open_repository
from git_chimera.cli.results import limit_plus_one, say_list
from git_chimera.render.claims import claim_table, excerpts

if TYPE_CHECKING:
    from git_chimera.ledger.claims import ClaimEntry


@click.command("failures")
@filter_option("failure_origin")
@filter_option("verification_scope")
@filter_option("repair_loop_id")
@filter_option("repair_phase")
@json_option
@limit_options(20)
def command(as_json: bool, limit: int | None, **labels: str | None) -> None:
    """List failed runs with their output, newest first.

    \b
      git chimera failures --failure-origin organic_real
    """
    wanted = {name: value for name, value in labels.items() if value}
    found = open_repository().claims.find(
        limit=limit_plus_one(limit), outcome="CONTRADICTED", labels=wanted
    )
    say_list(
        "failures", found, limit, as_json, _lines, "No failures.", lambda one: one.failure_json()
    )


def _lines(entries: Sequence["ClaimEntry"]) -> list[str]:
    rows = zip(entries, claim_table(entries), strict=True)
    return [line for entry, row in rows for line in (row, *excerpts(entry.claim, last=6))]
