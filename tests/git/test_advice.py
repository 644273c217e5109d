"""A failure of git or the system names its own cause and cure, and guesses at no other."""

import errno
import os
import socket

import pytest
from support import Repo

from git_chimera.errors import ChimeraError
from git_chimera.util.files import explained


def failure(action):
    with pytest.raises(ChimeraError) as caught:
        action()
    said = f"{caught.value.message} {caught.value.hint}"
    assert "disk space" not in said
    return said


def test_a_repository_of_another_user(repo, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    if repo.git("rev-parse", "HEAD", code=None):
        pytest.skip("this git does not check who owns a repository")
    assert f"git config --global --add safe.directory {repo.path}" in failure(repo.open)


@pytest.mark.parametrize(
    ("name", "content", "cure"),
    [
        (".git/config", "[broken", "Correct that line"),
        (".git/config", "[core]\nrepositoryformatversion=1\n[extensions]\nnew=1", "Upgrade git"),
        (".git/index", "short", "Delete .git/index"),
    ],
)
def test_a_damaged_file_of_git(repo, name, content, cure):
    repo.write(name, content)
    assert cure in failure(lambda: repo.open().store.repo.git.run("status"))


def test_a_worktree_whose_repository_has_moved(repo, tmp_path):
    repo.git("worktree", "add", "-q", tmp_path / "linked")
    repo.path.rename(tmp_path / "moved")
    assert "git worktree repair" in failure(Repo(tmp_path / "linked").open)


@pytest.mark.parametrize(
    ("said", "cure"),
    [
        ("git@host: Permission denied (publickey).", "refused your SSH key"),
        ("Host key verification failed.", "known_hosts"),
        ("ssh: Could not resolve hostname host", "network connection"),
        ("ERROR: Repository not found.", "remote's address"),
    ],
)
def test_what_ssh_said_is_kept(repo, said, cure):
    repo.git("remote", "add", "origin", "host:shop")
    repo.git("config", "core.sshCommand", f"echo '{said}' >&2; false")
    error = failure(repo.open().sync.fetch)
    assert said.rstrip(".") in error
    assert cure in error


def test_a_remote_that_does_not_answer(repo):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        repo.git("remote", "add", "origin", f"http://127.0.0.1:{closed.getsockname()[1]}/shop")
        assert "network connection" in failure(repo.open().sync.fetch)


def test_only_a_full_disk_is_told_to_free_disk_space():
    hints = {n: explained(OSError(n, os.strerror(n))).hint for n in errno.errorcode}
    assert {n for n, hint in hints.items() if "Free some" in hint and "space" in hint} == {
        errno.ENOSPC,
        errno.EDQUOT,
    }
