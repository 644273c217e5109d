import click

from git_chimera.cli.options import json_option, limit_options, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.cli.results import say_more
from git_chimera.render.fixes import fix_lines


@click.command("fixes")
@click.argument("claim", required=False)
@json_option
@limit_options(20)
def command(claim: str | None, as_json: bool, limit: int | None) -> None:
    """List failures that were later fixed, and what changed.

    Flaky ones are listed too. With a failed CLAIM: how it, and failures like it, were fixed. With
    one that passed: what it fixed.

    \b
      git chimera fixes
      git chimera fixes 3f9c
    """
    found = open_repository().fixes.find(claim, limit=limit)
    if as_json:
        say_json(found.to_json())
        return
    lines = [line for fix in found.all for line in fix_lines(fix)]
    say(*lines or ["No fix is known. A failure that a pass follows makes one."])
    say_more(found.more)
