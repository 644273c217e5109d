import click

from git_chimera.cli.commands.memory import (
    branches,
    derived,
    experiments,
    reading,
    recording,
    scratchpad,
)
from git_chimera.cli.usage import Group

_PARTS = (recording, reading, experiments, branches, derived, scratchpad)


@click.group("memory", cls=Group, commands=[one for part in _PARTS for one in part.COMMANDS])
def command() -> None:
    """Remember work and decisions, and see when they go stale.

    A worktree has one active memory branch. Agents side by side each set CHIMERA_BRANCH.

    \b
      git chimera memory commit --title "Cache prices" --file prices.py
      git chimera memory log
    """


command.add_alias("discuss", "decide")
command.add_alias("discussions", "decisions")
