import click

from git_chimera.cli.filters import filter_option, retries_option
from git_chimera.cli.options import choice, json_option, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.render.columns import table
from git_chimera.render.rates import with_interval


@click.command("compare")
@click.argument("a")
@click.argument("b")
@click.option(
    "--by",
    type=choice(("agent_id", "model_version", "harness_id")),
    help="What A and B are (default: the first of these that has both).",
)
@filter_option("task_type")
@retries_option
@json_option
def command(
    a: str, b: str, by: str | None, task_type: str | None, include_retries: bool, as_json: bool
) -> None:
    """Compare two agents or models.

    It compares their first attempts, within each task type.

    \b
      git chimera report compare claude-code codex
    """
    from git_chimera.reliability.compare import CAVEAT
    from git_chimera.reliability.stats import in_points

    found = open_repository().reliability.compare(
        a, b, by, task_type=task_type, include_retries=include_retries
    )
    if as_json:
        say_json(found.to_json())
        return
    rows = [
        (
            task.task_type,
            with_interval(task.a),
            with_interval(task.b),
            in_points(task.gap) if task.gap else "not enough data",
        )
        for task in found.tasks
    ]
    say(*table(rows, ("TASK", a, b, "DIFFERENCE")), "", f"Overall: {found.message}.", CAVEAT)
    if found.retries_left_out:
        say(f"Retries left out: {found.retries_left_out:,}; --include-retries counts them.")
