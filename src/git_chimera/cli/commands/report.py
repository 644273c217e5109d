import click

from git_chimera.cli.options import json_option, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.cli.usage import Group, runs_subcommand
from git_chimera.render.claims import NO_CLAIMS
from git_chimera.render.columns import table
from git_chimera.render.rates import with_interval

_HEADER = ("AGENT", "MODEL", "TASK", "CLAIMS", "PASS RATE", "BRIER", "OVERCONFIDENCE")


@click.group("report", cls=Group, invoke_without_command=True, subcommand_metavar="[COMMAND]")
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Report on pass rates, flaky tests and trends.

    Without a command, it counts every claim and scores its stated confidence. Unlike `report
    rates`, that count includes the claims that do not name their agent, model and task.

    \b
      git chimera report dashboard
      git chimera report
    """
    if runs_subcommand(context):
        return
    report = open_repository().reliability.report()
    if as_json:
        say_json(report.to_json())
        return
    rows = [
        (
            *group.names.values(),
            f"{len(group.runs):,}",
            with_interval(group.overall),
            "-" if group.brier is None else f"{group.brier:.2f}",
            "-" if group.overconfidence is None else f"{group.overconfidence:+.2f}",
        )
        for group in report.groups
    ]
    say(*table(rows, _HEADER) or [NO_CLAIMS])
