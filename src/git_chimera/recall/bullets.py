"""The playbook, imported only where there is one."""

from typing import TYPE_CHECKING

from git_chimera.store.log import Store

if TYPE_CHECKING:
    from git_chimera.playbook.shelf import Shelf


def shelves_of(store: Store) -> "list[Shelf]":
    if not store.has_personal and "playbook" not in store.visible_tips():
        return []
    from git_chimera.playbook.records import SCOPES
    from git_chimera.playbook.shelf import Shelf

    return [Shelf(store, scope) for scope in SCOPES]
