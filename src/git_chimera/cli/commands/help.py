import click

from git_chimera.cli.output import say
from git_chimera.cli.root import root
from git_chimera.cli.usage import Group, UnknownCommandError, list_summaries


@click.command("help")
@click.argument("names", nargs=-1, metavar="[COMMAND]...")
@click.option("--all", "-a", "everything", is_flag=True, help="List all, each with its summary.")
@click.pass_context
def command(context: click.Context, names: tuple[str, ...], everything: bool) -> None:
    """Explain a command.

    \b
      git chimera help memory commit
      git chimera help --all
    """
    context = context.find_root()
    if everything and not names:
        formatter, widest = context.make_formatter(), max(map(len, root.visible_names(context)))
        for title, members in root.sections(context).items():
            list_summaries(formatter, title, members, widest)
        say(formatter.getvalue().rstrip())
        return
    for name in names:
        if not isinstance(context.command, Group):
            raise UnknownCommandError(name, [], context)
        context = click.Context(context.command.find(context, name), context, name)
    say(context.get_help())
