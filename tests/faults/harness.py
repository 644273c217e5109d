"""Clones that are put through faults, and the promise that each must keep afterwards.

TEST_FAULTS=full chooses the long form, and TEST_FAULTS_SEED other faults.
"""

import itertools
import json
import os
import re
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest
from support import Repo

IS_FULL = os.environ.get("TEST_FAULTS") == "full"
SEED = os.environ.get("TEST_FAULTS_SEED", "1")
full_only = pytest.mark.skipif(not IS_FULL, reason="part of the long form: TEST_FAULTS=full")
_TOKENS = (f"tok{number:05}" for number in itertools.count())


def rounds(quick, full):
    return full if IS_FULL else quick


class Kind(NamedTuple):
    """A kind of record: the command that writes one, and where its token shows in a listing."""

    write: str
    read: str
    rows: str
    field: str


KINDS = {
    "pass": Kind("wrap -- true {}", "log", "claims", "argv"),
    "failure": Kind("wrap -- false {}", "log", "claims", "argv"),
    "memory": Kind("memory commit --title {}", "memory log", "commits", "title"),
    "fact": Kind("fact set {0} value-{0}", "fact list", "facts", "key"),
    "turn": Kind("turn log --user {}", "turn history", "turns", "user_message"),
    "bullet": Kind("playbook add --global {}", "playbook show", "bullets", "content"),
}
SHARED = ("pass", "failure", "memory", "fact")


class Clone(Repo):
    """Each record that it writes holds a token, by which it is found again."""

    def __init__(self, path, launcher):
        super().__init__(path)
        self.launcher = launcher
        self.acknowledged = {}  # token to kind

    def run(self, *args, **faults):
        ran = self.launcher.run(self.path, args, **faults)
        assert not re.search("internal error|Traceback", ran.stderr), (args, ran)
        return ran

    def works(self, *args, **faults):
        """Run a command that must succeed without a warning."""
        ran = self.run(*args, **faults)
        assert ran.code == 0, (args, ran)
        assert faults.get("unprivileged") or "warning" not in ran.stderr, (args, ran)
        return ran

    def try_to_add(self, kind, **faults):
        """Write one record. `wrap` acknowledges it by its last line, and the others by exit 0."""
        token = next(_TOKENS)
        ran = self.run(*KINDS[kind].write.format(token).split(), **faults)
        if KINDS[kind].write.startswith("wrap"):
            is_stored = re.search(r"; claim [0-9a-f]{10}", ran.stderr)
        else:
            is_stored = ran.code == 0
        if is_stored:
            self.acknowledged[token] = kind
        return ran, bool(is_stored)

    def add(self, kind, **faults):
        """Write one record, which must go straight into its log."""
        ran, is_stored = self.try_to_add(kind, **faults)
        assert is_stored, ran
        assert not re.search("warning|spool", ran.stderr), ran
        return ran

    def listed(self, kinds, **faults):
        """How often the commands that list records show each token."""
        found = Counter()
        for read, rows, field in {KINDS[kind][1:] for kind in kinds}:
            for row in self.works(*read.split(), "--all", "--json", **faults).json()[rows]:
                found.update(re.findall(r"tok\d{5}", json.dumps(row[field])))
                if rows == "claims":
                    assert (row["outcome"] == "VALIDATED") == (row["argv"][0] == "true"), row
        return found

    def assert_lists(self, *others, **faults):
        """Each record that this clone or one of `others` acknowledged shows, and none twice."""
        expected = {t: k for clone in (self, *others) for t, k in clone.acknowledged.items()}
        found = self.listed(set(expected.values()), **faults)
        assert [token for token in expected if token not in found] == []
        assert [token for token, times in found.items() if times > 1] == []

    def assert_whole(self, *others):
        """The same, and that neither `verify` nor git finds fault, and no failure is proven."""
        self.launcher.settle()
        self.assert_lists(*others)
        report = self.works("verify", "--json").json()
        assert (report["errors"], report["warnings"]) == ([], []), report
        for check in self.run("status", "--json").json()["checks"]:
            assert check["argv"][0] == "true" or check["state"] not in ("CURRENT", "FLAKY"), check
        for git_dir in self.git_dirs():
            self.git("--git-dir", git_dir, "fsck", "--strict", "--no-dangling")

    def git_dirs(self):
        global_store = Path.home() / ".local/share/git-chimera/global.git"
        folders = (self.path / ".git", self.path / ".git/chimera/private.git", global_store)
        return [folder for folder in folders if folder.is_dir()]

    def age_locks(self):
        """Make git's lock files look old, which spares the wait to see that they are dead."""
        locks = [
            path
            for git_dir in self.git_dirs()
            for pattern in ("refs/**/*.lock", "reftable/*.lock", "packed-refs.*")
            for path in git_dir.glob(pattern)
        ]
        marks, then = (
            [git_dir / "chimera/write.lock" for git_dir in self.git_dirs()],
            time.time() - 60,
        )
        for path in (*locks, *marks):
            with suppress(FileNotFoundError):
                os.utime(path, (then, then))
        return len(locks)

    def shared_locks(self):
        return [*self.path.glob(".git/packed-refs.*"), *self.path.glob(".git/reftable/*.lock")]


class Team:
    """A bare remote with one commit, of which clones are made."""

    def __init__(self, folder, launcher):
        self._folder, self._launcher = folder, launcher
        self.remote = Repo.init(folder / "remote.git", "--bare")
        first = self.clone("first")
        first.write("app.py", "print('one')\n")
        first.commit("Start")
        first.git("push", "-q", "origin", "main")
        first.works("key", "generate")

    def settle(self):
        self._launcher.settle()

    def clone(self, name, folder=None):
        return Clone(self.remote.clone((folder or self._folder) / name).path, self._launcher)
