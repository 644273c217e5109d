import click

from git_chimera.cli.options import json_option, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.render.columns import table
from git_chimera.util.text import count


@click.command("m2b-readiness")
@click.option("--dq-only", is_flag=True, help="Judge only claims with an origin or a scope.")
@click.option("--all-ledger", is_flag=True, help="Judge all clean claims.")
@click.option("--explain", is_flag=True, help="Say how claims come to count.")
@json_option
def command(dq_only: bool, all_ledger: bool, explain: bool, as_json: bool) -> None:
    """Say whether enough claims are labelled to compare agents.

    \b
      git chimera report readiness --explain
    """
    if dq_only and all_ledger:
        raise click.UsageError("Give --dq-only or --all-ledger, not both.")
    found = open_repository().reliability.readiness(dq_only if dq_only or all_ledger else None)
    if as_json:
        say_json(found.to_json())
        return
    which = "labelled clean claim" if found.mode == "dq_cohort" else "clean claim"
    rows = (
        ("met" if have >= need else "unmet", name, f"{have:g} of {need}")
        for name, have, need in found.requirements
    )
    say(f"{found.level}, judged on {count(found.summary['total'], which)}", *table(rows, indent=2))
    say(*(f"warning: {warning}" for warning in found.warnings))
    if explain:
        say(
            "A claim counts if it is settled, in a session with --agent and --model, and wrapped",
            "with --failure-origin and --verification-scope. A group is one agent, model, task",
            "type and scope. A loop needs --repair-phase baseline, then same_scope_after_fix.",
        )
