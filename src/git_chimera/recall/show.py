"""Looking up whatever a user names: a record of any type, a commit, or a tree."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from sqlite3 import Connection

from git_chimera.errors import BadInputError, NotFoundError
from git_chimera.ledger.claims import ClaimEntry, Claims, display_signers, signer_json
from git_chimera.ledger.index import CLAIMS
from git_chimera.store.cache import lookup
from git_chimera.store.layout import log_kind
from git_chimera.store.log import Store
from git_chimera.store.record import Json, salvage
from git_chimera.util.text import one_line


@dataclass(frozen=True)
class Shown:
    """Either `record`, or a `tree` and any `commit`. `claims` holds what there is of claims."""

    claims: Sequence[ClaimEntry]
    record: Json | None = None
    commit: str | None = None
    tree: str | None = None

    def to_json(self) -> Json:
        claims = [entry.to_json() for entry in self.claims]
        return {"claims": claims, "record": self.record, "commit": self.commit, "tree": self.tree}


def show(store: Store, name: str, limit: int | None = None) -> Shown:
    for holder in _stores(store):
        if found := _record(store, holder, name):
            return found
    commit, tree = None, None
    with suppress(NotFoundError):
        commit, tree = store.repo.commit(name)
    if tree := tree or _claimed_tree(store, name):
        return Shown(Claims(store).find(tree=tree, limit=limit), commit=commit, tree=tree)
    raise NotFoundError(
        "UNKNOWN_ID",
        f"{one_line(name, 70)!r} names no record and no commit",
        "Give at least 4 digits of an id; a teammate's needs `git chimera fetch`.",
    )


def _stores(store: Store) -> Iterator[Store]:
    yield store
    if store.has_private:
        yield store.private
    if store.has_personal:
        yield store.personal


def _record(store: Store, holder: Store, name: str) -> Shown | None:
    def ask(db: Connection) -> Shown | None:
        if not lookup.matching(db, name):
            return None
        oid = lookup.resolve(db, name)
        query = "SELECT seq, body, author FROM records WHERE id = ?"
        seq, body, author = db.execute(query, (oid,)).fetchone()
        signer = display_signers(store).identify(lookup.signing_keys(holder, db, [oid])[oid])
        fields = salvage(body)
        if "approval_eligible" in fields:
            fields["approval_eligible"] = False
        record = {**fields, "id": oid, "author": author, **signer_json(signer)}
        is_claim = views and db.execute("SELECT 1 FROM claims WHERE seq = ?", (seq,)).fetchone()
        return Shown([Claims(store).get(oid)] if is_claim else [], record)

    views = [CLAIMS] if holder is store else []
    return holder.cache.query(ask, *views, logs={log_kind(log) for log in holder.visible_tips()})


def _claimed_tree(store: Store, prefix: str) -> str | None:
    """A working tree that a claim was made on. Git itself seldom has it."""
    if not re.fullmatch(rf"[0-9a-f]{{{lookup.SHORTEST_PREFIX},64}}", prefix := prefix.lower()):
        return None
    query = "SELECT DISTINCT tree FROM claims WHERE tree >= ? AND tree < ? LIMIT 2"
    trees = store.cache.query(
        lambda db: db.execute(query, (prefix, f"{prefix}g")).fetchall(), CLAIMS
    )
    if len(trees) > 1:
        raise BadInputError(
            "AMBIGUOUS_ID", f"{prefix!r} fits more than one tree", "Give more digits."
        )
    return str(trees[0][0]) if trees else None
