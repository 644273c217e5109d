"""Ledgers as several people leave them, with chance deciding who writes, merges and syncs when."""

import random
from datetime import UTC, datetime, timedelta

from support import claim_fields, made_up_id

from git_chimera.ledger.policy.team import Team
from git_chimera.store.layout import build_append
from git_chimera.store.record import encode_record
from git_chimera.store.schema import timestamp
from git_chimera.verify.checkpoints import writing

CHECKS = {"test": ["pytest"], "lint": ["ruff", "check"]}
POLICY = (
    '[checks.test]\nrun = ["pytest"]\n[checks.lint]\nrun = ["ruff", "check"]\npaths = ["app.txt"]\n'
)


class Author:
    def __init__(self, store):
        self.store, self.tip, self.session, self.earlier = store, None, None, [None]
        self.failures = []


class RandomLedger:
    """Writes into the repository of `stores[0]`. Each store signs with its own key."""

    def __init__(self, seed, stores, trees, filtered):
        self.chance = random.Random(seed)
        self.store, self.authors = stores[0], [Author(store) for store in stores]
        self.trees, self.filtered = trees, filtered
        self.objects, self.main, self.number = {}, None, 0
        self.odds_of_failure = self.chance.choice([0, 0.05, 0.3])
        self.odds_of_our_bytes = self.chance.choice([0.03, 0.1, 0.3])

    def grow(self, steps):
        for _ in range(steps):
            # The last author seldom syncs, so their work joins the ledger long after it was done.
            author = self.chance.choices(self.authors, [6] + [2] * (len(self.authors) - 1))[0]
            is_seldom = author is self.authors[-1]
            if self.chance.random() < (0.05 if is_seldom else 0.25):
                self.sync(author)
            else:
                self.append(author, *self._records(author))

    def append(self, author, *records):
        blobs = [encode_record(record) for record in records]
        made = self._commit([author.tip], blobs, author.store.key.sign_commit)
        author.earlier.append(author.tip)
        author.tip = made.commit
        for oid, record in zip(made.record_ids, records, strict=True):
            if record["type"] == "session":
                author.session = oid
            elif record.get("outcome") == "CONTRADICTED":
                author.failures.append(oid)
        return made

    def sync(self, author):
        parents = [tip for tip in dict.fromkeys([author.tip, self.main]) if tip]
        if len(parents) > 1:
            parents = [self._commit(parents, [], None).commit]
        author.tip = self.main = parents[0] if parents else None

    def write(self):
        if self.objects:
            with self.store.writer() as writer:
                writer.write(list(self.objects.values()))
                if self.main:
                    writer.move("refs/chimera/ledger", self.main, self.store.tip("ledger"))
            self.objects = {}

    def checkpoint(self):
        self.sync(self.authors[0])
        self.write()
        team = Team.here(self.store.repo)
        last = writing.last_checkpoint(self.store, team)
        assert writing.add_checkpoint(self.store, team, self.main, last)

    def claim(self, author, **changes):
        chance = self.chance
        self.number += 1
        is_ours = chance.random() < self.odds_of_our_bytes
        tree = chance.choice(self.trees) if is_ours else f"{self.number:08}{made_up_id('0')[8:]}"
        fails = chance.random() < self.odds_of_failure
        argv = chance.choice([*CHECKS.values(), ["python", "-m", "pytest", "-q"], ["other"]])
        moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=self.number)
        fields = claim_fields(
            tree,
            at=timestamp(moment),
            nonce=f"{self.number:016}",
            argv=argv,
            outcome="CONTRADICTED" if fails else "VALIDATED",
            exit_code=int(fails),
            session_id=author.session,
            seen=chance.choice([author.tip] * 4 + author.earlier[-9:]),
            capture=chance.choice(["wrap"] * 30 + ["hook", "hook", "of-a-later-release"]),
        )
        if argv == CHECKS["lint"] and chance.random() < self.odds_of_our_bytes:
            fields["filter"] = {"paths": ["app.txt"], "tree": self.filtered}
        return {**fields, **changes}

    def _records(self, author):
        chance = self.chance
        common = {"v": 1, "at": "2026-01-01T00:00:00Z", "nonce": f"{chance.getrandbits(64):016x}"}
        if chance.random() < 0.05:
            return [{**common, "type": "session", "task_label": "task"}]
        if author.failures and chance.random() < 0.1:
            label = {"failure_origin": "invocation_artifact", "reason": "typo"}
            return [
                {**common, "type": "label", "claim_id": chance.choice(author.failures), **label}
            ]
        return [self.claim(author) for _ in range(chance.choice([1] * 9 + [3]))]

    def _commit(self, parents, blobs, sign):
        parents = [parent for parent in parents if parent]
        made = build_append(self.store.repo, parents, "Record", blobs, sign=sign)
        self.objects |= made.objects
        return made
