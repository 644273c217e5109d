import click

from git_chimera.cli.options import json_option, limit_options, open_repository
from git_chimera.cli.results import say_result
from git_chimera.render.why import why_lines


@click.command("why")
@click.argument("place", metavar="PATH[:LINE|::SYMBOL]")
@json_option
@limit_options(5)
def command(place: str, as_json: bool, limit: int | None) -> None:
    """Explain why a file, a line or a function is as it is.

    It lists the commits that last changed its behaviour, looking past formatting, moves and
    renames. With them come their tests, the agents that worked on them, what was tried and
    reverted, and the memories and documents about it.

    \b
      git chimera why prices.py::split
    """
    answer = open_repository().recall.why(place, limit=limit)
    say_result(answer, as_json, *why_lines(answer, everything=limit is None))
