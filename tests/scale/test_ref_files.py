"""Refs are read from their files, and must come out as git lists them."""

import random

import pytest
from support import loose_refs

from git_chimera.git.process import Git

NAMES = [
    *("chimera/ledger", "chimera/memory/main", "chimera/memory/v1.2-x", "chimera/memory/main2"),
    *("chimera-remotes/+ab/ledger", "notes/chimera", "notes/chimera2", "tags/chimera"),
]
PREFIXES = [
    *(["refs/chimera/"], ["refs/chimera/memory/main"], ["refs/notes/chimera/"]),
    ["refs/chimera-remotes/", "refs/notes/chimera"],
]


def as_git_lists(repo, prefixes):
    listing = repo.git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return [tuple(line.split()) for line in listing.splitlines()]


@loose_refs
def test_loose_and_packed_refs_need_no_process(repo, monkeypatch):
    chance, commits = random.Random(3), [repo.commit(), repo.commit()]
    repo.git("tag", "-am", "Peeled in packed-refs", "v1")
    found = repo.open().store.repo
    monkeypatch.delattr(Git, "attempt")
    for _ in range(40):
        ref = f"refs/{chance.choice(NAMES)}"
        move = ("update-ref", ref, chance.choice(commits))
        repo.git(
            *chance.choice([move, move, move, ("update-ref", "-d", ref), ("pack-refs", "--all")])
        )
        prefixes = chance.choice(PREFIXES)
        assert list(found.refs(*prefixes).items()) == as_git_lists(repo, prefixes)


@loose_refs
@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("ledger", ""), ("ledger", "ref: refs/heads/main\n"), ("ledger.lock", "{tip}\n")),
        *((".hidden", "{tip}\n"), ("a b", "{tip}\n"), ("é", "{tip}\n")),
    ],
)
def test_odd_ref_files_come_out_as_git_has_them(repo, name, content):
    repo.write(f".git/refs/chimera/{name}", content.format(tip=repo.git("rev-parse", "HEAD")))
    listed = repo.open().store.repo.refs("refs/chimera/")
    assert list(listed.items()) == as_git_lists(repo, ["refs/chimera/"])
