"""A claim's tree must be the one that `git add -A; git commit` makes, in any kind of checkout."""

import os
import random
import shutil

import pytest
from support import Repo, run, use_newest_git, wait_for

ODD_NAMES = ["sp ace", "new\nline", "-dash", "tab\t", 'q"uote', "ünï", ":(top)x", "*", "b\\s"]


def assert_matches_a_real_commit(repo):
    index = repo.git("rev-parse", "--path-format=absolute", "--git-path", "index")

    def index_bytes():
        return run(["cat", index], None, code=None).stdout

    before = index_bytes()
    claim = repo.wrap("true").claim
    assert index_bytes() == before
    assert (claim.git.moved, claim.git.hidden, claim.git.rewritten) == (False, {}, ())
    repo.commit()
    assert claim.git.tree == repo.git("rev-parse", "HEAD^{tree}")
    assert repo.states() == ["CURRENT"]
    assert repo.open().verify().findings == []
    repo.git("fsck", "--strict")


def edit(repo):
    repo.write("app.py", "print('two')\n")
    repo.write("pkg/new.py", "x = 1\r\n")


def odd_names(repo):
    for name in [*ODD_NAMES, os.fsdecode(b"latin\xe9")]:
        repo.write(name, "x")


def links_and_modes(repo):
    (repo.path / "link").symlink_to("app.py")
    (repo.path / "app.py").chmod(0o755)


def file_becomes_folder(repo):
    (repo.path / "app.py").unlink()
    repo.write("app.py/inner", "x")


def folder_becomes_link(repo):
    repo.write("dir/file", "x")
    repo.commit()
    shutil.rmtree(repo.path / "dir")
    (repo.path / "dir").symlink_to(".")


def ignored_and_intended(repo):
    repo.write(".gitignore", "*.log\n")
    for name in ("ignored.log", "forced.log", "intended"):
        repo.write(name, name)
    repo.git("add", "-f", "forced.log")
    repo.git("add", "-N", "intended")


def autocrlf(repo):
    repo.git("config", "core.autocrlf", "true")
    edit(repo)


def clean_filter(repo):
    repo.git("config", "filter.upper.clean", "tr a-z A-Z")
    repo.write(".gitattributes", "*.py filter=upper\n")
    edit(repo)


def split_index(repo):
    repo.git("config", "core.splitIndex", "true")
    repo.git("update-index", "--split-index")
    edit(repo)


def detached(repo):
    repo.git("checkout", "-q", "--detach")
    edit(repo)


def mid_merge(repo):
    repo.git("checkout", "-q", "-b", "side")
    repo.write("app.py", "side\n")
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.write("app.py", "main\n")
    repo.commit()
    repo.git("merge", "side", code=1)


def sparse(repo, *flags):
    repo.write("in/a", "a")
    repo.write("out/b", "b")
    repo.commit()
    repo.git("sparse-checkout", "init", "--cone", *flags)
    repo.git("sparse-checkout", "set", "in")
    repo.write("in/a", "changed")


def sparse_index(repo):
    sparse(repo, "--sparse-index")


def submodule(repo):
    library = Repo.init(repo.path.parent / "library")
    library.write("lib.py", "1")
    library.commit()
    repo.git("submodule", "add", "-q", library.path, "lib")
    repo.commit()
    Repo(repo.path / "lib").commit("Moved on")


@pytest.mark.parametrize(
    "prepare",
    [
        *(edit, odd_names, links_and_modes, file_becomes_folder, folder_becomes_link),
        *(ignored_and_intended, autocrlf, clean_filter, split_index, detached, mid_merge),
        *(sparse, sparse_index, submodule),
    ],
)
def test_working_trees(repo, prepare):
    prepare(repo)
    assert_matches_a_real_commit(repo)


@pytest.mark.parametrize("flags", [[], ["--object-format=sha256"], ["--ref-format=reftable"]])
def test_new_repositories_with_no_commit(tmp_path, monkeypatch, flags):
    if flags == ["--ref-format=reftable"]:
        use_newest_git(monkeypatch)
    repo = Repo.init(tmp_path / "odd: 'name\n", *flags)
    edit(repo)
    assert_matches_a_real_commit(repo)
    assert repo.wrap("true").id in repo.note()


@pytest.mark.parametrize("flags", [["--depth=1"], ["--filter=blob:none"], ["--filter=tree:0"]])
def test_incomplete_clones_with_the_remote_out_of_reach(repo, tmp_path, flags):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.write("more", "1")
    repo.commit()
    clone = repo.clone(tmp_path / "clone", *flags)
    edit(clone)
    repo.path.rename(tmp_path / "away")
    claim = clone.wrap("true").claim
    assert clone.states() == ["CURRENT"]
    (tmp_path / "away").rename(repo.path)
    clone.commit()
    assert claim.git.tree == clone.git("rev-parse", "HEAD^{tree}")


def test_worktrees_of_a_bare_repository_share_the_ledger_but_not_the_session(repo, tmp_path):
    bare = repo.clone(tmp_path / "bare.git", "--bare")
    for name in ("one", "two"):
        bare.git("worktree", "add", "-q", tmp_path / name)
    one, two = Repo(tmp_path / "one"), Repo(tmp_path / "two")
    one.open().sessions.start("only here")
    edit(two)
    assert_matches_a_real_commit(two)
    assert [entry.claim.session_id for entry in bare.open().claims.find()] == [None]
    assert "needs a working tree" in bare.chimera("status", code=2).stderr


def test_lfs_content_is_not_copied(repo, monkeypatch):
    use_newest_git(monkeypatch)
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    repo.git("lfs", "install", "--local", "--skip-repo")
    repo.git("lfs", "track", "*.bin")
    repo.write("model.bin", "weights" * 1000)
    repo.wrap("true")
    assert not [path for path in (repo.path / ".git/lfs").rglob("*") if path.is_file()]
    assert_matches_a_real_commit(repo)


def test_no_identity(repo, sealed_home):
    (sealed_home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert repo.wrap("true").id in repo.note()
    assert "no identity set" in repo.git("log", "--format=%an", "refs/chimera/ledger")


def test_a_subfolder_sees_the_whole_tree(repo):
    edit(repo)
    assert repo.chimera("wrap", "--", "ls", cwd="pkg").stdout == "new.py\n"
    (claim,) = repo.json("log")["claims"]
    assert (claim["cwd"], list(claim["git"]["changes"])) == ("pkg", ["app.py", "pkg/new.py"])


def test_an_edit_of_the_same_size_in_the_same_second(repo):
    path = repo.path / "app.py"
    repo.git("config", "core.trustctime", "false")
    os.utime(path, (1e9, 1e9))
    repo.git("add", "-A")
    os.utime(repo.path / ".git/index", (1e9, 1e9))
    path.write_text("print('two')\n")
    os.utime(path, (1e9, 1e9))
    assert repo.wrap("true").claim.git.dirty


@pytest.mark.parametrize(
    ("script", "moved"),
    [
        ("echo more >>app.py", ("app.py",)),
        ("printf y >draft", ("draft",)),
        ("rm app.py", ("app.py",)),
        ("chmod +x app.py", ("app.py",)),
        ("echo output >report.txt", ()),
        ("echo 'x = 1' >helper.py", ("helper.py",)),
        ("mkdir out && echo 'x = 1' >out/made.py", ()),
        ("touch -t 200101010000 app.py", ()),
        ("git add -A && git commit -qm inside", ()),
    ],
)
def test_what_counts_as_moved(repo, script, moved):
    repo.write("draft", "x")
    git = repo.wrap("sh", "-c", script).claim.git
    assert (git.moved, git.moved_paths) == (bool(moved), moved)
    assert git.rewritten == (("app.py",) if script.startswith("touch") else ())


@pytest.mark.parametrize(
    "script",
    [
        "git stash -q; git stash pop -q",
        # Wait until wrap has seen the edit: it then keeps it in its own index.
        "cp app.py $1/kept; echo other >app.py; blob=$(git hash-object app.py);"
        " until GIT_INDEX_FILE=$(echo $1/git-chimera-*/index) git ls-files -s | grep -q $blob;"
        " do sleep 0.05; done; cp $1/kept app.py",
    ],
)
def test_a_file_that_is_changed_and_changed_back_has_moved(repo, tmp_path, monkeypatch, script):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    os.utime(repo.write("app.py", "edited\n"), (1e9, 1e9))
    claim = repo.wrap("sh", "-c", script, "-", str(tmp_path), timeout=60).claim
    assert (claim.outcome, claim.git.moved_paths) == ("VALIDATED", ("app.py",))
    assert (repo.path / "app.py").read_text() == "edited\n"


def test_files_in_a_submodule_that_has_lost_its_repository(repo):
    submodule(repo)
    (repo.path / "lib/.git").unlink()
    assert list(repo.wrap("true").claim.git.hidden) == ["lib"]


def test_a_moved_run_proves_nothing_even_once_the_file_is_back(repo):
    repo.wrap("sh", "-c", "echo more >>app.py")
    repo.git("checkout", "app.py")
    assert repo.states() == ["UNSETTLED"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_git_is_told_to_overlook(repo, flag):
    repo.git("update-index", flag, "app.py")
    assert repo.wrap("true").claim.git.hidden == {}
    assert repo.wrap("sh", "-c", "echo more >>app.py").claim.git.moved
    assert list(repo.wrap("true").claim.git.hidden) == ["app.py"]
    assert repo.states() == ["UNSETTLED", "UNSETTLED"]


@pytest.mark.parametrize("name", ["lib/lib.py", "lib/untracked.py"])
def test_a_dirty_submodule(repo, name):
    submodule(repo)
    repo.write(name, "changed")
    assert "lib is a submodule" in repo.chimera("wrap", "--", "true").stderr
    assert repo.states() == ["UNSETTLED"]


def test_a_nested_repository_without_a_commit(repo):
    Repo.init(repo.path / "nested")
    assert list(repo.wrap("true").claim.git.hidden) == ["nested"]


def test_a_broken_index_does_not_stop_the_command(repo):
    repo.write(".git/index", "garbage")
    wrapped = repo.wrap("true")
    assert (wrapped.exit_code, wrapped.claim.git.tree) == (0, None)
    assert wrapped.id


def test_stale_names_exactly_the_files_that_differ(repo):
    chance = random.Random(7)

    def shuffle():
        for name in chance.sample("abcde", 2):
            repo.write(name, str(chance.randrange(3)))
            if chance.random() < 0.3:
                (repo.path / name).unlink()
        if chance.random() < 0.4:
            repo.commit()
        return {path.name: path.read_text() for path in repo.path.glob("[a-e]")}

    for _ in range(12):
        then = shuffle()
        repo.wrap("true")
        now = shuffle()
        (result,) = repo.open().status().checks
        assert list(result.changed) == [n for n in "abcde" if then.get(n) != now.get(n)]
        assert result.state == ("CURRENT" if then == now else "STALE")


def nested_submodules(repo):
    """Give `repo` the submodule lib, which has the submodule lib/inner."""
    inner, library = (Repo.init(repo.path.parent / name) for name in ("inner", "library"))
    inner.write("inner.py", "1")
    inner.commit()
    library.git("submodule", "add", "-q", inner.path, "inner")
    library.git("config", "-f", ".gitmodules", "submodule.inner.ignore", "all")
    library.git("add", ".gitmodules")
    library.git("commit", "-qm", "Start")
    repo.git("submodule", "add", "-q", library.path, "lib")
    repo.commit()


@pytest.mark.extended
def test_submodules_are_looked_into_at_any_depth(repo):
    def hidden():
        return repo.wrap("true").claim.git.hidden

    nested_submodules(repo)
    assert hidden() == {"lib/inner": "a submodule that is not checked out"}
    repo.git("submodule", "update", "-q", "--init", "--recursive")
    assert hidden() == {}
    git = repo.wrap("touch", "lib/inner/new.py", "lib/out.txt").claim.git
    assert (git.moved_paths, git.appeared) == (("lib/inner/new.py",), ("lib/out.txt",))
    repo.git("submodule", "foreach", "--recursive", "git clean -qf")
    Repo(repo.path / "lib/inner").git("update-index", "--assume-unchanged", "inner.py")
    repo.write("lib/inner/inner.py", "2")
    assert list(hidden()) == ["lib/inner/inner.py"]
    repo.write("lib/inner/new.py", "")
    assert list(hidden()) == ["lib/inner"]


def test_an_absent_submodule_takes_nothing_from_a_pass_that_was_made_with_it(repo):
    submodule(repo)
    repo.commit()
    repo.wrap("true")
    repo.git("submodule", "deinit", "-f", "lib")
    assert repo.states() == ["CURRENT"]


@pytest.mark.parametrize("setting", ["core.trustctime false", "core.checkStat minimal"])
def test_an_edit_that_keeps_size_and_time_under_lax_settings(repo, setting):
    path = repo.path / "app.py"
    repo.git("config", *setting.split())
    os.utime(path, (1e9, 1e9))
    repo.commit()
    assert repo.wrap("true").claim.git.hidden == {}
    path.write_text("print('two')\n")
    os.utime(path, (1e9, 1e9))
    assert list(repo.wrap("true").claim.git.hidden) == ["app.py"]


def test_an_executable_bit_that_the_commit_lacks(repo):
    repo.git("config", "core.fileMode", "false")
    repo.write("run.sh", "#!/bin/sh\n").chmod(0o755)
    repo.commit()
    assert list(repo.wrap("sh", "-c", "./run.sh").claim.git.hidden) == ["run.sh"]
    (repo.path / "app.py").chmod(0o755)  # as on a disk where every file is executable
    assert repo.wrap("sh", "run.sh").claim.git.hidden == {}
    assert list(repo.wrap("./run.sh").claim.git.hidden) == ["run.sh"]


def test_a_new_files_folder_is_spelled_as_the_index_has_it_where_case_is_ignored(repo):
    repo.write("Src/Deep/a.py", "1")
    repo.commit()
    repo.git("config", "core.ignoreCase", "true")
    repo.write("src/deep/New.py", "2")
    repo.write("src/Other/b.py", "3")
    git = repo.wrap("true").claim.git
    assert (list(git.changes), git.moved) == (["Src/Deep/New.py", "Src/Other/b.py"], False)
    repo.commit()
    assert git.tree == repo.git("rev-parse", "HEAD^{tree}")


@pytest.mark.extended
def test_a_large_untracked_file_is_hashed_once_until_it_or_its_filter_changes(repo, tmp_path):
    reads = tmp_path / "reads"

    def look(*argv):
        reads.write_text("")
        return repo.wrap(*argv or ["true"]).claim.git, len(reads.read_text())

    repo.git("config", "filter.counted.clean", f"printf x >>{reads}; cat")
    repo.git("config", "filter.upper.clean", "tr a b")
    repo.write(".git/info/attributes", "*.bin filter=counted\n")
    path = repo.write("data.bin", b"a" * (5 << 20))
    first, _ = look()
    wait_for(lambda: look() == (first, 0))
    assert look("sh", "-c", "printf c | dd of=data.bin conv=notrunc")[0].moved_paths == (path.name,)
    assert wait_for(lambda: (found := look())[1] == 0 and found[0]).tree != first.tree
    repo.write(".git/info/attributes", "*.bin filter=upper\n")
    last, _ = look()
    repo.commit()
    assert last.tree == repo.git("rev-parse", "HEAD^{tree}")
