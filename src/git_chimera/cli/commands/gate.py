from pathlib import Path

import click

from git_chimera.cli.documents import append_for_github, deliver, deliver_json
from git_chimera.cli.options import format_option, json_option, open_repository, output_option
from git_chimera.cli.output import say
from git_chimera.util.write import prepare_output


@click.command("gate")
@click.argument("revision", required=False, metavar="[REV]")
@click.option(
    "--base",
    metavar="REV",
    help="The tip of the branch that the change aims at. Found by itself in GitHub and GitLab CI.",
)
@click.option(
    "--fetch",
    multiple=True,
    metavar="REMOTE",
    help="First fetch the ledger, and any missing commit. Repeatable.",
)
@click.option("--rerun", is_flag=True, help="Also run the base policy's commands on the commit.")
@format_option("text", "json", "markdown", "junit", "github", default="text")
@output_option()
@json_option
def command(
    revision: str | None,
    base: str | None,
    fetch: tuple[str, ...],
    rerun: bool,
    style: str,
    output: Path | None,
    as_json: bool,
) -> int:
    """Say whether the required checks passed on a commit's bytes.

    The policy and the allowed keys come from the base, never from the change. --format github adds
    annotations, a step summary and step outputs.

    \b
      git chimera gate --base origin/main --fetch origin
    """
    from git_chimera.ledger.process.runner import DETACHED, ON_STDERR
    from git_chimera.ledger.wrap import WrapOptions
    from git_chimera.render import gate as formats
    from git_chimera.render.github import step_outputs

    if output:
        prepare_output(output)  # a rerun may take long
    # In a workflow's log, the change's own output could pass for commands to the runner.
    console = DETACHED if style == "github" else ON_STDERR
    report = open_repository().gate(
        revision, base=base, fetch=fetch, rerun=WrapOptions(console=console) if rerun else None
    )
    writers = {
        "text": formats.gate_text,
        "markdown": formats.gate_markdown,
        "junit": formats.gate_junit,
        "github": formats.gate_annotations,
    }
    if as_json or style == "json":
        deliver_json(report.to_json(), output, as_json)
    elif style == "github" and not output:
        say(writers[style](report), to_runner=True)
    else:
        deliver(writers[style](report), output)
    if style == "github":
        append_for_github(formats.gate_markdown(report), step_outputs(report))
    return int(report.status != "PASS")
