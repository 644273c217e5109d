"""History as a hostile or broken teammate could make it, and the program's raw output."""

import io
import os
import subprocess
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from git_chimera.cli import root
from git_chimera.git.objects import (
    FILE_MODE,
    GitObject,
    TreeEntry,
    encode_commit,
    encode_pack,
    encode_tree,
    object_id,
    with_signature,
)
from git_chimera.store.signing import sshsig

#: `TEST_FUZZ=100` tries a hundred times as much, and what is too slow for every run.
EFFORT = int(os.environ.get("TEST_FUZZ", "1"))
slow = pytest.mark.skipif(EFFORT == 1, reason="slow: set TEST_FUZZ=2 or more")


class Forge:
    """Makes any objects in a repository, unchecked. They are written by `point`."""

    def __init__(self, repo, git_dir=".git"):
        self._repo, self._git_dir = repo, git_dir
        self.algorithm = self.git("rev-parse", "--show-object-format")
        self._objects = {}

    def git(self, *args):
        return self._repo.git("--git-dir", self._git_dir, *args)

    def add(self, kind, data):
        oid = object_id(self.algorithm, kind, data)
        self._objects[oid] = GitObject(kind, data)
        return oid

    def tree(self, entries):
        return self.add("tree", encode_tree(TreeEntry(*entry) for entry in entries))

    def batch(self, blobs, *more):
        numbered = ((FILE_MODE, f"{number:03}.json", oid) for number, oid in enumerate(blobs))
        return self.tree([*numbered, *more])

    def commit(self, tree, parents=(), *, author="A <a@example.org>", subject="Forged", key=None):
        data = encode_commit(tree, parents, author, 1_700_000_000, subject)
        if key:
            armour = sshsig.sign_commit(key.public, key.sign, data)
            data = with_signature(self.algorithm, data, armour)
        return self.add("commit", data)

    def point(self, ref, commit):
        if self._objects:
            subprocess.run(
                ["git", "--git-dir", self._git_dir, "index-pack", "--stdin"],
                input=encode_pack(self.algorithm, list(self._objects.values())),
                cwd=self._repo.path,
                check=True,
                capture_output=True,
            )
        self._objects = {}
        self.git("update-ref", ref, commit)


class Output(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


def in_process(folder, *args):
    """The bytes that `git chimera ARGS` prints, without the cost of a process."""
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with chdir(folder), redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        status = root.run([str(word) for word in args])
    return Output(status, *(stream.buffer.getvalue() for stream in streams))
