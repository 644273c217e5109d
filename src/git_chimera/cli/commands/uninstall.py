import click

from git_chimera.cli.options import dry_run_option, json_option
from git_chimera.cli.output import say, say_json
from git_chimera.cli.setup import (
    NAMES,
    change_lines,
    changes_json,
    exit_code,
    global_option,
    project,
)


@click.command("uninstall")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME",
    help=f"Only this one: {NAMES}. Repeatable.",
)
@global_option
@dry_run_option
@json_option
def command(agents: tuple[str, ...], is_global: bool, dry_run: bool, as_json: bool) -> int:
    """Take out the hooks and the server; the records stay.

    What was there before is put back. The git hooks go too, unless another agent's entries remain.

    \b
      git chimera uninstall
      git chimera uninstall --global --agent cursor
    """
    from git_chimera.agents.git_install import uninstall_hooks
    from git_chimera.agents.setup.api import Setup

    repo = None if is_global else project()
    files, is_last = [], True
    if repo is None or repo.worktree:
        setup = Setup(repo, dry_run=dry_run)
        files = setup.uninstall(setup.choose(agents or ["all"]))
        is_last = not agents or setup.was_last(files)
    hooks = uninstall_hooks(repo) if repo and is_last and not dry_run else []
    if as_json:
        say_json(changes_json(files, hooks, dry_run))
    else:
        lines = change_lines(files, hooks, dry_run, "Take out the chimera entries yourself.")
        if repo and is_last and dry_run:
            lines.append("git: any hooks of ours would be removed")
        say(*lines or ["Nothing was installed."])
    return exit_code(files)
