import click

from git_chimera.cli.setup import install, install_options


@click.command("install-global")
@install_options
def command(agents: tuple[str, ...], tools: str | None, dry_run: bool, as_json: bool) -> int:
    """The same as `install --global`.

    \b
      git chimera install-global --agent codex
    """
    return install(agents, tools, is_global=True, dry_run=dry_run, as_json=as_json)
