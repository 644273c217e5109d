import click

from git_chimera.cli.options import choice, json_option, limit_options, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.cli.results import say_more, say_result
from git_chimera.cli.usage import Group
from git_chimera.ledger.records import FAILURE_ORIGINS
from git_chimera.render.columns import table
from git_chimera.util.text import age, one_line, short_id


@click.group("errata", cls=Group)
def command() -> None:
    """Correct the stated cause of a failed claim.

    The claim itself never changes.

    \b
      git chimera report errata add 3f9c --failure-origin synthetic --reason test
      git chimera report errata list
    """


@command.command()
@click.argument("claim", metavar="ID")
@click.option(
    "--failure-origin",
    required=True,
    type=choice(FAILURE_ORIGINS),
    metavar="LABEL",
    help=f"The right origin: {', '.join(FAILURE_ORIGINS)}.",
)
@click.option("--reason", required=True, help="Why the correction is needed.")
@click.option("--note", help="Anything else worth keeping.")
@json_option
def add(claim: str, failure_origin: str, reason: str, note: str | None, as_json: bool) -> None:
    """Label a claim, superseding its earlier labels.

    \b
      git chimera report errata add 3f9c --failure-origin synthetic --reason test
    """
    repository = open_repository()
    label_id = repository.claims.label(claim, failure_origin, reason, note)
    label = next(one for one in repository.reliability.errata() if one["id"] == label_id)
    told = (
        f"Labelled claim {short_id(label['claim_id'])} as {failure_origin},"
        f" in {short_id(label_id)}."
    )
    say_result(label, as_json, told)


@command.command("list")
@json_option
@limit_options(100)
def list_errata(as_json: bool, limit: int | None) -> None:
    """List the labels, newest first.

    The JSON is an array, as chimera-memory's is.

    \b
      git chimera report errata list
    """
    labels = open_repository().reliability.errata()
    superseded = {oid for label in labels for oid in label["supersedes"]}
    rows = (
        (
            short_id(label["claim_id"]),
            label["corrected_failure_origin"],
            age(label["created_at"]),
            one_line(label["reason"], 70) + (" (superseded)" if label["id"] in superseded else ""),
        )
        for label in labels[:limit]
    )
    empty = "No errata yet. `git chimera report errata add` relabels a failure."
    say_json(labels[:limit]) if as_json else say(*table(rows) or [empty])
    say_more(len(labels) - len(labels[:limit]))
