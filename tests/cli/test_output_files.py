"""Every command that writes a file that the user names."""

import json
import os
import sys

import pytest
from support import read_only, run

WRITERS = {
    "receipt sign": "--output",
    "sync": "--to-file",
    "receipt latest": "--output",
    "gate --base HEAD": "--output",
    "review --fail-on never": "--output",
    "export": "--output",
    "memory turn export": "--output",
    "memory experiments": "--output",
    "report dashboard": "--output",
}


@pytest.fixture
def worked(repo, ask):
    repo.write(".chimera/policy.toml", '[checks.test]\nrun = "true"\n')
    repo.commit()
    ask("key", "generate")
    ask("session", "start", "--task-label", "work")
    repo.wrap("true")
    ask("session", "end")
    ask("turn", "log", "--user", "Why?")


def test_all_write_alike(worked, tree, ask, tmp_path):
    offered = {w for w, c in tree.items() if any("--output" in p.opts for p in c.command.params)}
    assert offered - {"receipt show", "gate", "review"} <= WRITERS.keys()
    (tmp_path / "file").write_text("in the way")
    for words, flag in WRITERS.items():
        args, path = (*words.split(), flag), tmp_path / words / "new"
        assert "Wrote " in "".join(ask(*args, path)[1:]), words
        assert "Replaced " in "".join(ask(*args, path)[1:]), words
        assert json.loads(ask(*args, path, "--json").out), words
        assert os.listdir(path.parent) == ["new"], words
        said = ask(*args, tmp_path / "file" / "below", "--json", code=2)
        assert json.loads(said.out)["error"]["code"] == "CANNOT_WRITE", words


@pytest.mark.parametrize("words", ["receipt sign", "sync"])
def test_another_kind_of_file_is_replaced_only_by_force(worked, repo, ask, tmp_path, words):
    args, path = (*words.split(), WRITERS[words]), repo.path / "app.py"
    tips = repo.open().store.tips()
    assert "--force" in ask(*args, path, code=1).err
    assert (path.read_text(), repo.open().store.tips()) == ("print('one')\n", tips)
    assert "Replaced " in ask(*args, path, "--force").out
    (tmp_path / "empty").touch()
    assert "Wrote " in ask(*args, tmp_path / "empty").out


def test_a_link_a_mode_and_a_redirection_stay(worked, repo, ask, tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o660)
    link.symlink_to(real)
    ask("turn", "export", "-o", link)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o660
    once = real.read_text()
    run(["sh", "-c", 'git-chimera turn export -o /dev/stdout >> "$0"', real], repo.path)
    assert "Why?" in once
    assert real.read_text() == once * 2


def test_a_failed_write_leaves_what_was_there(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    script = """if True:
        import pathlib, resource, sys
        from git_chimera.util.write import write_output
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        write_output(pathlib.Path(sys.argv[1]), "new" * 1000)"""
    argv = [sys.executable, "-B", "-c", script, path]
    assert f"cannot write {path}: File too large" in run(argv, None, code=1).stderr
    with read_only(path) as powerless:
        assert "it is read-only" in run([*powerless, *argv], None, code=1).stderr
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["kept"])
