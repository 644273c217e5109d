import click

from git_chimera.cli.options import json_option, open_repository
from git_chimera.cli.output import say, say_json
from git_chimera.util.text import count


@click.command("pack")
@json_option
def command(as_json: bool) -> None:
    """Pack the records now, to save disk space.

    This also happens by itself, in the background, unless chimera.autoPack is false.

    \b
      git chimera maintenance pack
    """
    from git_chimera.store.packing import pack_all

    stores = pack_all(open_repository().store)
    if as_json:
        say_json({"stores": [packed.to_json() for packed in stores]})
        return
    for packed in stores:
        say(
            f"{packed.store}: packed {count(packed.objects, 'loose object')},"
            f" freed {packed.bytes_freed / 1e6:,.1f} MB, {count(packed.packs, 'pack')} now"
        )
