"""Merging a long stretch of a remote's ledger on the word of a checkpoint, as a new clone does."""

from git_chimera.git.counting import count_objects
from git_chimera.git.reader import ObjectReader
from git_chimera.ledger.policy.team import Team
from git_chimera.store.layout import LEDGER, read_commit, read_contents
from git_chimera.store.log import Store
from git_chimera.verify.checkpoints import writing
from git_chimera.verify.checkpoints.record import newest_usable


def merge_checkpointed(store: Store, team: Team, ledger: str, checkpoints: str) -> int:
    """Merge the remote's `ledger` as far as a checkpoint covers it. Returns the number of records.

    It does nothing for a clone that is only a little behind, which verifies everything itself.
    """
    ours = store.tip(LEDGER)
    if ours and count_objects(store.repo, ledger, [ours]) < writing.FIRST_AFTER:
        return 0
    with ObjectReader(store.repo) as reader:
        usable = newest_usable(reader, team, checkpoints)
    if usable is None or not store.repo.is_ancestor(usable.checkpoint.tip, ledger):
        return 0
    records = _count_records(store, usable.checkpoint.tip, ours) if ours else None
    store.merge(LEDGER, usable.checkpoint.tip, "Merge what a checkpoint covers")
    return usable.checkpoint.records if records is None else records


def _count_records(store: Store, tip: str, ours: str) -> int:
    with ObjectReader(store.repo) as reader:
        trees = (read_commit(reader, oid).tree for oid in store.repo.commits_beyond([tip], [ours]))
        return sum(len(read_contents(reader, tree).records) for tree in trees)
