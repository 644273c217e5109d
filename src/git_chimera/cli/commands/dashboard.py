from pathlib import Path

import click

from git_chimera.cli.documents import deliver, written
from git_chimera.cli.options import json_option, open_repository, output_option
from git_chimera.cli.results import say_result


@click.command("dashboard")
@output_option("Write it to this file, or with - to stdout (default: a file under .git).")
@click.option("--include-turns", is_flag=True, help="Add the private conversation turns.")
@json_option
def command(output: Path | None, include_turns: bool, as_json: bool) -> None:
    """Write one HTML page of the review, failures and memory.

    It also shows checks, tests, pass rates, sessions and experiments, and works offline.

    \b
      git chimera report dashboard --output /tmp/dashboard.html
    """
    from git_chimera.render.dashboard.page import dashboard
    from git_chimera.util.write import write_output

    to_stdout = str(output) == "-"
    if to_stdout and as_json:
        raise click.UsageError("--output - and --json would both write to stdout. Give only one.")
    repository = open_repository()
    page = dashboard(repository, include_turns=include_turns)
    if to_stdout:
        deliver(page, None)
        return
    path = output or repository.store.paths.dashboard
    done, size = written(path, path.resolve().as_uri()), len(page.encode())
    write_output(path, page)
    told = {"output": str(path), "bytes": size, "includes_turns": include_turns}
    say_result(told, as_json, f"{done} ({size / 1000:,.0f} kB).")
