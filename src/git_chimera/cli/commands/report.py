import click

from git_chimera.cli.options import json_option, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.render.claims import NO_CLAIMS
from git_chimera.render.columns import table
from git_chimera.render.rates import with_interval

_HEADER = ("AGENT", "MODEL", "TASK", "CLAIMS", "PASS RATE", "BRIER", "OVERCONFIDENCE")


@click.command("report")
@json_option
def command(as_json: bool) -> None:
    """Count every claim, and score its stated confidence.

    Unlike `reliability`, it counts claims that are not clean too.

    \b
      git chimera report
    """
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
