from pathlib import Path

import click

from git_chimera.cli.documents import deliver, deliver_json
from git_chimera.cli.options import json_option, memory_dir_option, open_repository, output_option
from git_chimera.cli.usage import Group


@click.group("xray", cls=Group, hidden=True)
def command() -> None:
    """Write a review as chimera-memory's Merge X-Ray.

    \b
      git chimera xray generate --base main --output ../PR_EVIDENCE.md
    """


@command.command()
@click.option("--base", metavar="REV", help="The branch that the change aims at (default: HEAD).")
@click.option("--head", metavar="REV", help="The change's end (default: HEAD, if there is a base).")
@click.option(
    "--fetch", multiple=True, metavar="REMOTE", help="First fetch the records. Repeatable."
)
@output_option()
@memory_dir_option
@json_option
def generate(
    base: str | None, head: str | None, fetch: tuple[str, ...], output: Path | None, as_json: bool
) -> None:
    """Sort a change's files by the evidence for them.

    Without --base, the change is the working tree against HEAD. As in chimera-memory, the exit
    status is 0 whatever the verdict; `git chimera review` is the command that can fail.

    \b
      git chimera xray generate --base main --output ../PR_EVIDENCE.md
    """
    from git_chimera.render.review.chimera_memory import xray_markdown
    from git_chimera.review.api import ReviewOptions
    from git_chimera.review.chimera_memory.xray import Xray

    options = ReviewOptions(range=head or (base and "HEAD"), base=base or "HEAD", fetch=fetch)
    xray = Xray(open_repository().review(options))
    if as_json:
        deliver_json(xray.to_json(), output, as_json)
    else:
        deliver(xray_markdown(xray), output)
