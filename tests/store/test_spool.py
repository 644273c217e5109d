"""Records that were acknowledged while `.git` could not be written are never lost."""

import json
import shutil

import pytest
from store.sandbox import unwritable
from support import Repo, read_only, run

POLICY = '[checks.test]\nrun = ["test", "!", "-e", "../bad"]\n'


def claims(repo):
    return {entry.id for entry in repo.open().claims.find()}


def spool_files(home, *repos):
    folders = [home / ".local/share/git-chimera/spool", *(r.path / ".chimera/spool" for r in repos)]
    return sorted(path for folder in folders for path in folder.rglob("*.json"))


@pytest.fixture
def linked(repo):
    repo.write(".chimera/policy.toml", POLICY)
    repo.commit()
    repo.git("worktree", "add", "-q", repo.path.with_name("linked"), "-b", "agent")
    return Repo(repo.path.with_name("linked"))


@pytest.mark.extended
def test_a_failure_in_a_sandboxed_worktree_fails_the_gate_in_another(repo, linked, sealed_home):
    assert repo.wrap("test", "!", "-e", "../bad").exit_code == 0
    (repo.path.parent / "bad").touch()
    with read_only(repo.path / ".git") as confined:
        run([*confined, "git-chimera", "check", "--force"], linked.path, code=1)
        shutil.rmtree(sealed_home / ".local/share/git-chimera/spool")
        seen = run([*confined, "git-chimera", "status", "--json"], repo.path).stdout
        assert json.loads(seen)["checks"][0]["state"] == "FAILING"
    assert repo.open().gate("agent", base="main").status == "FAIL"
    assert repo.git("rev-list", "--count", "refs/chimera/ledger") == "2"
    assert spool_files(sealed_home, repo, linked) == []


@pytest.mark.parametrize("cleaning", ["clean -ffdx", "stash --all", "worktree remove ."])
def test_the_spool_outlasts_cleaning(repo, linked, sealed_home, cleaning):
    with unwritable(repo):
        made = linked.wrap("false")
        linked.open().memory.commit("A finding")
    assert made.spooled
    linked.git(*cleaning.split())
    assert not (linked.path / ".chimera/spool").exists()
    assert claims(repo) == {made.id}
    assert "A finding" in repo.chimera("memory", "log").stdout
    assert repo.open().verify().findings == []
    assert not (sealed_home / ".local/share/git-chimera/spool").exists()


def test_without_a_writable_home_the_second_copy_goes_among_temporary_files(repo, sealed_home):
    (sealed_home / ".local").touch()
    with unwritable(repo):
        made = repo.wrap("true")
    repo.git("clean", "-ffdx")
    assert claims(repo) == {made.id}


@pytest.mark.extended
def test_a_new_repository_at_the_same_path_does_not_inherit_the_spool(repo):
    with unwritable(repo):
        repo.wrap("true")
    shutil.rmtree(repo.path)
    assert claims(Repo.init(repo.path)) == set()


@pytest.mark.extended
def test_a_folder_that_is_no_worktree_any_more_keeps_its_own_spool(repo, linked):
    shutil.rmtree(linked.path)
    other = Repo.init(linked.path)
    with unwritable(other):
        made = other.wrap("true")
    assert (claims(repo), claims(other)) == (set(), {made.id})


def test_worktrees_that_spool_side_by_side_see_each_other(repo, linked):
    with unwritable(repo):
        made = {one.wrap("true").id for one in (repo, linked, repo, linked)}
        assert claims(repo) == claims(linked) == made
    assert claims(linked) == made
    assert repo.open().verify().findings == []


@pytest.mark.parametrize("lost", [{0}, {1, 2}, {0, 1, 2}, {0, 1, 2, 3}, {2, 4}])
def test_lost_files_never_cost_the_records_after_them(repo, sealed_home, lost):
    repo.chimera("key", "generate")
    with unwritable(repo):
        made = [repo.open().sessions.start("task").id]
        made += [repo.wrap(word).id for word in ("false", "true", "true", "true", "true")]
    for path in spool_files(sealed_home, repo):
        if int(path.name[:8]) - 1 in lost:
            path.unlink()
    # The session is named by all the claims, and each file holds a copy of the one before it.
    kept = {oid for n, oid in enumerate(made) if n and (n not in lost or n + 1 not in lost)}
    assert claims(repo) == kept
    report = repo.open().verify()
    assert (report.findings, report.signed) == ([], report.records)


def test_a_repository_that_was_opened_earlier_merges_the_spool_before_it_writes(repo):
    opened = repo.open()
    with unwritable(repo):
        session = repo.open().sessions.start("task").id
    opened.sessions.end()
    assert session in repo.git("rev-list", "--objects", "refs/chimera/ledger")


@pytest.mark.parametrize("is_packed", [False, True])
def test_the_spool_does_not_bring_back_what_was_purged(repo, sealed_home, tmp_path, is_packed):
    leak = repo.wrap("echo", "leak").id
    if is_packed:
        repo.git("gc", "-q")
    with unwritable(repo):
        later = repo.wrap("true").id
    hidden = {path: path.read_bytes() for path in spool_files(sealed_home, repo)}
    for path in hidden:
        path.unlink()
    repo.open().purge(leak)
    for path, data in hidden.items():
        path.write_bytes(data)
    assert claims(repo) == {later}
    assert repo.open().verify().errors == []
