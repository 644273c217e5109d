import click

from git_chimera.cli.commands.playbook import editing, maintenance, using
from git_chimera.cli.usage import Group


@click.group(
    "playbook", cls=Group, commands=[*using.COMMANDS, *editing.COMMANDS, *maintenance.COMMANDS]
)
def command() -> None:
    """Keep advice, and see which of it led to passing checks.

    \b
      git chimera playbook add "Keep prices in cents" --trigger "parsing"
      git chimera wrap --using 3f9c -- pytest -q
      git chimera playbook show --task "import a price list"
    """
