from typing import TYPE_CHECKING, Any

import click

from git_chimera.cli.options import json_option, limit_options, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.cli.results import limit_plus_one, say_hint, say_list, say_more
from git_chimera.cli.usage import Group
from git_chimera.code.map.fixed import shown
from git_chimera.render.columns import table
from git_chimera.render.wording import listed
from git_chimera.util.text import age, count, join_first, short_id

if TYPE_CHECKING:
    from git_chimera.code.map.records import Receipt
    from git_chimera.code.map.results import DomainStatus, Outcome


@click.group("map", cls=Group)
def command() -> None:
    """Keep a private map of the files, and see what has changed.

    Observing writes the speculative map. A commit admits each domain that changed little, or whose
    changes have passed their checks.

    \b
      git chimera code map scan
      git chimera code map commit
      git chimera code map status
    """


@command.command()
@json_option
def scan(as_json: bool) -> int:
    """Observe every tracked and unignored file.

    \b
      git chimera code map scan
    """
    return _report(open_repository().map.scan(), as_json)


@command.command()
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--mass",
    type=float,
    metavar="X",
    default=1.0,
    help="The uncertainty, and any scar (default: 1).",
)
@click.option(
    "--staleness", type=float, metavar="X", default=1.0, help="To start from (default: 1)."
)
@click.option("--data", type=float, metavar="X", help="A number to keep with the file.")
@json_option
def observe(paths: tuple[str, ...], as_json: bool, **numbers: Any) -> int:
    """Observe single files.

    \b
      git chimera code map observe src/billing.py --mass 20
    """
    return _report(open_repository().map.observe(*paths, **numbers), as_json)


@command.command()
@click.argument("domains", nargs=-1)
@click.option("--force", is_flag=True, help="Admit held domains too.")
@click.option("--reason", help="Why they are forced.")
@json_option
def commit(domains: tuple[str, ...], force: bool, reason: str | None, as_json: bool) -> int:
    """Admit or hold each of DOMAINS, by default all.

    Exits 1 if one is held.

    \b
      git chimera code map commit docs --force --reason "reformatted"
    """
    return _report(open_repository().map.commit(*domains, force=force, reason=reason), as_json)


@command.command()
@json_option
def epoch(as_json: bool) -> None:
    """Start the next epoch.

    Cells grow staler, and every domain is admitted or held.

    \b
      git chimera code map epoch
    """
    _report(open_repository().map.epoch(), as_json)


@command.command()
@click.argument("text", default="")
@click.option("--committed", is_flag=True, help="Ask the committed map, not the speculative one.")
@json_option
@limit_options(100)
def query(text: str, committed: bool, as_json: bool, limit: int | None) -> None:
    """List the cells whose path holds TEXT.

    \b
      git chimera code map query billing
    """
    found = open_repository().map.query(text, committed=committed, limit=limit)
    if as_json:
        say_json(found.to_json())
        return
    rows = [
        (c.domain, c.path, c.version_hash, shown(c.staleness), shown(c.uncertainty))
        for c in found.cells
    ]
    heading = ("DOMAIN", "PATH", "VERSION", "STALENESS", "UNCERTAINTY")
    say(*table(rows, heading) or ["No cell fits."])
    say_more(found.total - len(rows))


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Outline the project, what changed, and where trouble gathers.

    Changes are those since the committed map.

    \b
      git chimera code map status
    """
    from git_chimera.code.map.status import news_of

    found = open_repository().map.status()
    if as_json:
        say_json(found.to_json())
    elif not found.domains:
        say("The map has no files yet. `git chimera code map scan` observes them.")
    else:
        heading = ("DOMAIN", "FILES", "MOSTLY", "DIFFERENTIAL", "STRESS", "MARKS", "STATE")
        say(
            f"Epoch {found.epoch}: {count(found.files, 'file')}, epsilon {shown(found.epsilon)}",
            *table(map(_domain_row, found.domains), heading),
            *news_of(found),
            *([f"Not scanned yet: {join_first(found.unscanned)}"] if found.unscanned else []),
        )


@command.command()
@json_option
@limit_options(20)
def receipts(as_json: bool, limit: int | None) -> None:
    """List the receipts of the map's operations, newest first.

    \b
      git chimera code map receipts --limit 5
    """
    say_list(
        "receipts",
        open_repository().map.receipts(limit_plus_one(limit)),
        limit,
        as_json,
        lambda found: table(
            (short_id(e.id), age(e.receipt.at), *_receipt_row(e.receipt)) for e in found
        ),
        "No receipts yet. `git chimera code map scan` makes the first.",
    )


def _report(outcome: "Outcome", as_json: bool) -> int:
    if as_json:
        say_json(outcome.to_json())
    else:
        say(*table(_receipt_row(entry.receipt) for entry in outcome.receipts))
        findings = outcome.findings
        for what, paths in (("Pruned", findings.pruned), ("In halted banks", findings.blocked)):
            say(*[f"{what}: {join_first(paths)}"] if paths else [])
    if outcome.findings.blocked:
        say_hint("`git chimera code map commit` ends a halt, once it admits the domain.")
    elif not outcome.ok:
        say_hint("Pass the checks and commit again, or give --force --reason.")
    return 0 if outcome.ok else 1


def _receipt_row(receipt: "Receipt") -> tuple[str, ...]:
    words = receipt.invariant
    if receipt.path == "commit" and receipt.invariant.startswith("differential"):
        why = receipt.reason or words.partition("; ")[2]
        words = f"differential {shown(receipt.data_value)}" + (f"; {why}" if why else "")
    elif receipt.action in ("write", "blocked"):
        words = f"{receipt.path}: {words}"
    how = f" by {receipt.admitted_by}" if receipt.admitted_by else ""
    return receipt.action + how, receipt.domain, words


def _domain_row(domain: "DomainStatus") -> tuple[object, ...]:
    from git_chimera.code.map.status import main_types

    marks = domain.todo_count + domain.sorry_count + domain.gap_count
    numbers = (shown(domain.differential), shown(domain.stress), marks)
    state = listed("held" if domain.held else None, "halted" if domain.halted else None)
    return domain.domain, f"{domain.files:,}", main_types(domain), *numbers, state
