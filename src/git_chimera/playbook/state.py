"""From bullets and edits to what each bullet says now. Pure, and blind to the order of arrival.

Each field of a bullet has heads: the records that set it, and that no record which sets it too
supersedes. Edits of different fields therefore combine, and edits of one field both stay.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from git_chimera.playbook.records import BulletRecord, Edit
from git_chimera.store.schema import Stored

TEXT_FIELDS = ("section", "content", "trigger", "action")

Version = Stored[BulletRecord] | Stored[Edit]


def newest_first(stored: Iterable[Stored[Any]]) -> list[Stored[Any]]:
    return sorted(stored, key=lambda one: (one.record.at or "", one.id), reverse=True)


class MergedBullet:
    """A bullet, with those merged into it, and every record about their text."""

    def __init__(self, members: list[Stored[BulletRecord]], edits: list[Stored[Edit]]) -> None:
        absorbed = {oid for edit in edits for oid in edit.record.absorbs}
        self.members = sorted(members, key=lambda member: (member.id in absorbed, member.id))
        self.id = self.members[0].id
        self.edits = edits
        self.versions: list[Version] = newest_first([*members, *edits])

    @property
    def member_ids(self) -> list[str]:
        return [member.id for member in self.members]

    @property
    def all_ids(self) -> list[str]:
        """Every id under which a run may have named it, its own first."""
        former = (oid for member in self.members for oid in member.record.formerly)
        return list(dict.fromkeys([*self.member_ids, *former]))

    def heads(self, name: str) -> list[Version]:
        """The records whose value for a field stands. Every record sets `archived`."""
        if len(self.versions) == 1:
            return self.versions
        setting = [one for one in self.versions if getattr(one.record, name, False) is not None]
        superseded = {oid for one in setting for oid in getattr(one.record, "supersedes", ())}
        retired = {oid for edit in self.edits for oid in edit.record.retires}
        standing = [one for one in setting if one.id not in superseded]
        # Two clones that merged a pair in opposite directions have retired both texts.
        return [one for one in standing if one.id not in retired] or standing

    def values(self, name: str) -> list[str]:
        """The distinct values that stand, newest first. More than one is a conflict."""
        distinct = dict.fromkeys(getattr(head.record, name) for head in self.heads(name))
        return [value for value in distinct if value] or [""]

    @property
    def archiving(self) -> Stored[Edit] | None:
        """The edit that archived it. An edit made meanwhile on another clone keeps it alive."""
        heads = {head.id for head in self.heads("archived")}
        found = [edit for edit in self.edits if edit.id in heads and edit.record.archived]
        return newest_first(found)[0] if len(found) == len(heads) else None


class PlaybookState:
    def __init__(self) -> None:
        self.bullets: dict[str, Stored[BulletRecord]] = {}
        self._edits: dict[str, list[Stored[Edit]]] = defaultdict(list)
        self._merged: dict[str, set[str]] = defaultdict(set)

    def add_bullet(self, bullet: Stored[BulletRecord]) -> None:
        self.bullets[bullet.id] = bullet

    def add_edit(self, edit: Stored[Edit]) -> None:
        kept = edit.record.bullet_id
        self._edits[kept].append(edit)
        for absorbed in edit.record.absorbs:
            self._merged[kept].add(absorbed)
            self._merged[absorbed].add(kept)

    def group(self, bullet_id: str) -> MergedBullet:
        found, waiting = {bullet_id}, [bullet_id]
        while waiting:
            new = {oid for oid in self._merged.get(waiting.pop(), ()) if oid in self.bullets}
            waiting += new - found
            found |= new
        edits = [edit for oid in found for edit in self._edits.get(oid, ())]
        return MergedBullet([self.bullets[oid] for oid in found], edits)

    def groups(self) -> Iterator[MergedBullet]:
        done: set[str] = set()
        for oid in list(self.bullets):
            if oid not in done:
                group = self.group(oid)
                done.update(group.member_ids)
                yield group


def overruled(
    untrusted: Set[str],
    bullets: Sequence[Stored[BulletRecord]],
    edits: Sequence[Stored[Edit]],
    remarks: Mapping[str, str],
) -> set[str]:
    """The untrusted edits and `remarks` (each with its bullet) that bear on a trusted bullet.

    A bullet is trusted here if any record of its text is. To supersede an edit is to accept it.
    """
    by_id = {edit.id: edit.record for edit in edits}
    pending = [oid for oid in by_id if oid not in untrusted]
    trusted_bullets = {bullet.id for bullet in bullets} - untrusted
    trusted_bullets.update(
        name for oid in pending for name in (by_id[oid].bullet_id, *by_id[oid].absorbs)
    )
    accepted = set(pending)
    while pending:
        edit = by_id[pending.pop()]
        reached = (by_id.keys() & (*edit.supersedes, *edit.retires)) - accepted
        accepted |= reached
        pending += reached
    unheard = {
        oid
        for oid, edit in by_id.items()
        if oid not in accepted and not trusted_bullets.isdisjoint((edit.bullet_id, *edit.absorbs))
    }
    return unheard | {oid for oid in remarks.keys() & untrusted if remarks[oid] in trusted_bullets}
