"""The playbook, imported only where there is one."""

from typing import TYPE_CHECKING

from git_chimera.store.log import Store

if TYPE_CHECKING:
    from git_chimera.playbook.reader import PlaybookReader


def shelves_of(store: Store) -> "list[PlaybookReader]":
    if not store.has_personal and "playbook" not in store.visible_tips():
        return []
    from git_chimera.playbook.reader import PlaybookReader
    from git_chimera.playbook.records import SCOPES

    return [PlaybookReader(store, scope) for scope in SCOPES]
