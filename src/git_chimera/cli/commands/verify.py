from pathlib import Path

import click

from git_chimera.cli.options import FILE, json_option, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.render.findings import finding_lines
from git_chimera.util.text import count


@click.command("verify")
@click.option(
    "--require-signed", is_flag=True, help="Every record must be signed by an allowed key."
)
@click.option("--signers", type=FILE, help="Use this file instead of .chimera/allowed_signers.")
@click.option(
    "--receipt", type=FILE, help="The ledger must still hold the tip that this receipt names."
)
@click.option("--repair", is_flag=True, help="First merge back history that a ref has lost.")
@json_option
def command(
    require_signed: bool, signers: Path | None, receipt: Path | None, repair: bool, as_json: bool
) -> int:
    """Check that every log is whole and unaltered.

    \b
      git chimera verify --require-signed
    """
    report = open_repository().verify(
        require_signed=require_signed, signers=signers, receipt=receipt, repair=repair
    )
    if as_json:
        say_json(report.to_json())
    else:
        say(*(f"repaired: {text}" for text in report.repaired), *finding_lines(report.findings))
        say(
            f"{report.status}: {count(report.records, 'record')}"
            f" in {count(len(report.tips), 'log')},"
            f" {report.signed:,} signed, {count(len(report.errors), 'error')},"
            f" {count(len(report.warnings), 'warning')}"
        )
    return int(bool(report.errors))
