"""The second process that checks signatures never changes what `verify` finds."""

import hashlib
import sys

import pytest

from git_chimera.git.objects import encode_commit, parse_commit, with_signature
from git_chimera.store.signing import sshsig
from git_chimera.store.signing.keyring import generate_key
from git_chimera.store.signing.worker import good_signatures
from git_chimera.verify import signatures
from git_chimera.verify.rules import check_signature


def commit_signed_by(sign, number):
    body = encode_commit("0" * 40, [], "A <a@example.org>", number, "Record")
    return parse_commit("sha1", with_signature("sha1", body, sign(body)))


@pytest.fixture
def commits(repo, monkeypatch):
    """Good, forged and unsigned commits, and one that only libsodium refuses."""
    monkeypatch.setattr(signatures, "_WORTH_A_PROCESS", 100)
    monkeypatch.setattr(signatures, "_checked", {})
    generate_key()
    made = [commit_signed_by(repo.open().store.key.sign_commit, 0)] * 400
    made[150] = made[399] = made[0]._replace(signed_bytes=b"forged")
    made[200] = made[0]._replace(signature=None)
    made[201] = made[0]._replace(signature=b"garbage")
    neutral = (1).to_bytes(32, "little")  # as a key, it makes this signature fit any message
    weak = sshsig.pack(sshsig.KEY_TYPE, neutral)
    made[300] = commit_signed_by(
        lambda body: sshsig.sign_commit(weak, lambda _: neutral + bytes(32), body), 0
    )
    return [(hashlib.sha1(b"%d" % n).hexdigest(), commit) for n, commit in enumerate(made)]


def test_the_worker_vouches_only_for_good_signatures(commits):
    asked = [(oid, c.signature, c.signed_bytes) for oid, c in commits if c.signature]
    good = good_signatures(asked)
    left = [n for n, (oid, _) in enumerate(commits) if oid not in good]
    assert left == [150, 200, 201, 300, 399]


@pytest.mark.parametrize("python", [sys.executable, "/bin/true", "/nonexistent"])
def test_the_results_are_those_of_one_process_even_if_the_worker_fails(
    commits, monkeypatch, python
):
    monkeypatch.setattr(sys, "executable", python)
    found = list(signatures.with_signatures(iter(commits)))
    assert found == [(walked, check_signature(walked[1])) for walked in commits]
