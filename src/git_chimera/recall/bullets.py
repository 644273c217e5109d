"""The playbook, imported only where there is one."""

from typing import TYPE_CHECKING

from git_chimera.config import data_home
from git_chimera.store.log import Store

if TYPE_CHECKING:
    from git_chimera.playbook.api import Playbook


def has_playbook(store: Store) -> bool:
    return (data_home() / "global.git").exists() or "playbook" in store.visible_tips()


def playbook_of(store: Store) -> "Playbook | None":
    if not has_playbook(store):
        return None
    from git_chimera.playbook.api import Playbook

    return Playbook(store)
