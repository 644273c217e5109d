import click

from git_chimera.cli.usage import Group


@click.group("maintenance", cls=Group)
def command() -> None:
    """Pack or purge records, rebuild notes, set up completion.

    \b
      git chimera maintenance pack
      git chimera maintenance notes rebuild
    """
