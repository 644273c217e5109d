"""A key's heads, where a record without an allowed signature has no say about one with it."""

from sqlite3 import Connection

from git_chimera.facts.graph import Graph
from git_chimera.facts.records import FactEdge
from git_chimera.ledger.policy.trust import Trust

#: The keys whose history has two lines that meet, or an edge that is a record of its own.
JOINED_KEYS = (
    "SELECT key, scope FROM facts_edges e CROSS JOIN facts f ON f.id = e.new"
    " GROUP BY e.new HAVING count(*) > 1 OR max(e.seq) != f.seq"
)


class TrustedHeads:
    """Use it inside `index.query`."""

    def __init__(self, db: Connection, trust: Trust) -> None:
        self._db, self._trust = db, trust
        self._heads: dict[tuple[str, str], list[str]] = {}
        query = "SELECT 1 FROM records WHERE type = ?"
        self._has_edge_records = bool(db.execute(query, (FactEdge.TYPE,)).fetchone())
        self.untrusted: set[str] = set()

    def heads(self, scope: str, key: str) -> list[str]:
        """The trusted facts that no trusted record supersedes. Without any, those that stand."""
        if (scope, key) not in self._heads:
            heads = self._standing(scope, key)
            untrusted = set(heads) - self._trust.trusted(heads)
            if untrusted or (self._trust.is_required and self._has_edge_records):
                heads = self._trusted_heads(scope, key) or heads
            self._heads[scope, key] = heads
            self.untrusted |= untrusted
        return self._heads[scope, key]

    def overruled(self, scope: str, key: str) -> list[str]:
        """The facts that only their want of a signature keeps from being heads."""
        heads = self.heads(scope, key)
        return [o for o in self._standing(scope, key) if o not in heads and o in self.untrusted]

    def _standing(self, scope: str, key: str) -> list[str]:
        query = "SELECT id FROM facts_heads WHERE key = ? AND scope = ?"
        return [oid for (oid,) in self._db.execute(query, (key, scope))]

    def _trusted_heads(self, scope: str, key: str) -> list[str]:
        rows = self._db.execute(
            "SELECT f.id, e.old, r.id FROM facts f LEFT JOIN facts_edges e ON e.new = f.id"
            " LEFT JOIN records r ON r.seq = e.seq WHERE f.key = ? AND f.scope = ?",
            (key, scope),
        ).fetchall()
        trusted = self._trust.trusted(oid for new, _, by in rows for oid in (new, by) if oid)
        older: dict[str, set[str]] = {new: set() for new, _, _ in rows}
        for new, old, by in rows:
            if old in older and (by == new or by in trusted):
                older[new].add(old)
        # To supersede an untrusted fact is also to accept what that one superseded.
        pending = [oid for oid in older if oid in trusted]
        vouched = set(pending)
        while pending:
            reached = older[pending.pop()] - vouched
            vouched |= reached
            pending += reached
        edges = ((old, new) for new in vouched for old in older[new])
        standing = Graph(dict.fromkeys(vouched, key), edges).standing()
        return sorted(trusted.intersection(standing.get(key, ())))
