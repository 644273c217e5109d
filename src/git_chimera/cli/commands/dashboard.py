from pathlib import Path

import click

from git_chimera.cli.documents import written
from git_chimera.cli.options import json_option, open_repository, output_option
from git_chimera.cli.results import say_result


@click.command("dashboard")
@output_option("Write it to this file (default: under .git, where it changes no tree).")
@click.option("--include-turns", is_flag=True, help="Add the private conversation turns.")
@json_option
def command(output: Path | None, include_turns: bool, as_json: bool) -> None:
    """Write one HTML page of checks, sessions and memory.

    It shows pass rates too, and works offline.

    \b
      git chimera report dashboard --output /tmp/dashboard.html
    """
    from git_chimera.render.dashboard.page import dashboard
    from git_chimera.util.write import write_output

    repository = open_repository()
    path = output or repository.store.folder / "dashboard.html"
    page = dashboard(repository, include_turns=include_turns)
    done, size = written(path, path.resolve().as_uri()), len(page.encode())
    write_output(path, page)
    told = {"output": str(path), "bytes": size, "includes_turns": include_turns}
    say_result(told, as_json, f"{done} ({size / 1000:,.0f} kB).")
