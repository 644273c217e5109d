"""The last release and this build work side by side, in one team and in one clone."""

import os
import sys

import pytest
from support import Repo, run

pytestmark = [pytest.mark.extended, pytest.mark.classic]

POLICY = f"""
[checks.test]
run = [{sys.executable!r}, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
"""
TEST = "from tax import due\n\n\ndef test_due():\n    assert due(100) == 30\n"


@pytest.fixture
def clones(tmp_path, release):
    """A clone that runs the release and one that runs this build, each with its own key."""
    remote = Repo.init(tmp_path / "remote.git", "--bare")
    old = remote.clone(tmp_path / "old")
    old.env = {"PATH": f"{release}{os.pathsep}{os.environ['PATH']}"}
    keys = {name: tmp_path / f"{name}.key" for name in ("old", "new")}
    for key in keys.values():
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key], None)
    lines = (f"{n}@example.org {k.with_suffix('.key.pub').read_text()}" for n, k in keys.items())
    old.write(".chimera/allowed_signers", "".join(lines))
    old.write(".chimera/policy.toml", POLICY)
    old.write("tax.py", "def due(net):\n    return net * 30 // 100\n")
    old.write("test_tax.py", TEST)
    old.commit("Start")
    old.git("push", "-q", "origin", "main")
    new = remote.clone(tmp_path / "new")
    for clone in (old, new):
        clone.git("config", "chimera.signingKey", keys[clone.path.name])
        clone.chimera("init")
    assert "maintenance" not in old.chimera("-h").stdout
    assert "maintenance" in new.chimera("-h").stdout
    return {"old": old, "new": new}


def change(clone, branch, body):
    clone.git("checkout", "-q", "-b", branch, "origin/main")
    clone.write("tax.py", f"def due(net):\n    return {body}\n")
    commit = clone.commit(f"Work on {branch}")
    clone.git("push", "-q", "origin", branch)
    return commit


def gate_in_fresh_clone(like, folder, commit):
    """The state of the check, by the build that the clone `like` runs, as CI would get it."""
    job = Repo(like.path.parent / "remote.git").clone(folder, "--depth=1")
    job.env = like.env
    report = job.json("gate", commit, "--base", "origin/main", "--fetch", "origin", code=None)
    assert report["errors"] == []
    return report["status"], report["checks"][0]["state"]


@pytest.mark.parametrize(("writer", "reader"), [("old", "new"), ("new", "old")])
def test_each_syncs_verifies_and_gates_what_the_other_wrote(clones, tmp_path, writer, reader):
    writer, reader = clones[writer], clones[reader]
    writer.chimera("session", "start", "--task-label", "Simplify")
    bad = change(writer, "bad", "net")
    writer.chimera("check", code=1)
    good = change(writer, "good", "net * 3 // 10")
    writer.chimera("check")
    writer.chimera("memory", "commit", "--title", "Rates are percent", "--file", "tax.py::due")
    writer.chimera("fact", "set", "tax.rate", "30")
    writer.chimera("playbook", "add", "Keep money in cents")
    writer.chimera("session", "end")
    if writer is clones["new"]:  # the record types that only this build writes
        writer.chimera("review", "--run")
    writer.chimera("sync")

    reader.chimera("sync")
    verified = reader.json("verify", "--require-signed")
    assert (verified["status"], verified["errors"]) == ("OK", [])
    assert len(reader.json("log")["claims"]) == 2
    assert "Rates are percent" in reader.chimera("memory", "log").stdout
    assert reader.json("fact", "get", "tax.rate")["value"] == "30"
    assert gate_in_fresh_clone(reader, tmp_path / "job1", good) == ("PASS", "CURRENT")
    assert gate_in_fresh_clone(reader, tmp_path / "job2", bad) == ("FAIL", "FAILING")

    # Both now append to the same ledger, and the reader merges the two lines of it.
    for clone in (writer, reader):
        clone.chimera("wrap", "--", "true")
    for clone in (writer, reader, writer):
        clone.chimera("sync")
    assert writer.json("verify", "--require-signed")["status"] == "OK"
    assert len(writer.json("log")["claims"]) == 4


def test_one_clone_can_be_upgraded_and_downgraded(clones):
    clone, release = clones["old"], clones["old"].env
    for number, env in enumerate((release, {}, release, {})):
        clone.env = env
        if number:
            assert clone.json("status")["checks"][0]["state"] == "CURRENT"
        clone.write("notes.txt", str(number))
        clone.chimera("check")
        clone.commit()
        clone.chimera("memory", "commit", "--title", f"Step number{number}", "--file", "tax.py")
        assert "number0" in clone.chimera("search", "number0").stdout
        assert len(clone.json("log")["claims"]) == number + 1
        assert "pytest" in clone.note()
        clone.chimera("sync")
        assert clone.json("verify", "--require-signed")["status"] == "OK"
