import click

from git_chimera.cli.usage import Group


@click.group("code", cls=Group)
def command() -> None:
    """Search, map and explore the project's code.

    \b
      git chimera code index search "refund total"
      git chimera code map status
    """
