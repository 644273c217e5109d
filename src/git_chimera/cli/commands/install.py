import click

from git_chimera.cli.setup import global_option, install, install_options


@click.command("install")
@global_option
@install_options
def command(
    is_global: bool, agents: tuple[str, ...], tools: str | None, dry_run: bool, as_json: bool
) -> int:
    """Give coding agents the hooks and the MCP server.

    Only our own entries change. In a project it installs the git hooks too. Exits 1 if a file had
    to be left alone, and prints what to add to it.

    \b
      git chimera install
      git chimera install --global --agent claude-code --dry-run
    """
    return install(agents, tools, is_global=is_global, dry_run=dry_run, as_json=as_json)
