"""The git hooks do nothing in the middle of a rebase or a cherry-pick, and catch up at its end."""

import re
import shlex

import pytest
from support import wait_for

from git_chimera.agents.git_hooks.install import install_hooks


@pytest.fixture
def calls(repo, tmp_path):
    """Make a branch of seven commits and install the hooks. Lists the program's starts."""
    repo.git("checkout", "-q", "-b", "topic")
    for name in "abcdefg":
        repo.write(name, name)
        repo.commit(name)
    log, spy = tmp_path / "calls", tmp_path / "spy"
    log.touch()
    spy.write_text(f'#!/bin/sh\necho "$2" >>{shlex.quote(str(log))}\nexec git-chimera "$@"\n')
    spy.chmod(0o755)
    for hook in install_hooks(repo.open().store.repo):
        hook.path.write_text(re.sub(r"(?m)^program=.*", f"program={spy}", hook.path.read_text()))
    return lambda: log.read_text().split()


def passed_on(repo, revision):
    repo.git("checkout", "-q", revision)
    return repo.wrap("true").id


def test_a_rebase_starts_the_program_once_also_in_a_linked_worktree(repo, calls, tmp_path):
    claim = passed_on(repo, "topic~3")
    repo.git("worktree", "add", "-q", tmp_path / "linked", "topic")
    rebase = ("-C", tmp_path / "linked", "rebase", "-qif", "main")
    repo.git(*rebase, env={"GIT_SEQUENCE_EDITOR": "sed -i.bak 2s/pick/fixup/"})
    assert calls() == ["post-rewrite"]
    wait_for(lambda: claim in repo.note("topic~3"))


def test_a_commit_at_a_stop_of_a_rebase_gets_its_note_at_once(repo, calls):
    repo.git("rebase", "-qi", "main", env={"GIT_SEQUENCE_EDITOR": "sed -i.bak 2s/pick/edit/"})
    repo.write("new", "")
    claim = repo.wrap("true").id
    repo.commit()
    assert claim in repo.note()


def test_a_cherry_pick_of_many_starts_the_program_once(repo, calls):
    claim = passed_on(repo, "topic~5")
    repo.git("checkout", "-q", "main")
    repo.git("cherry-pick", "-x", "main..topic")
    assert calls() == ["post-commit"]
    wait_for(lambda: claim in repo.note("main~5"))
    assert not (repo.path / ".git/chimera-picked").exists()


def test_a_cherry_pick_that_ends_in_a_conflict_catches_up_with_the_users_commit(repo, calls):
    repo.git("rm", "-q", "g")
    repo.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Remove g")
    claim = passed_on(repo, "topic~7")
    repo.git("checkout", "-q", "main")
    repo.git("cherry-pick", "-x", "topic~7", "topic~6", "topic", code=1)
    repo.commit()
    assert calls() == ["post-commit"]
    assert claim in repo.note("main~2")


def test_a_hook_that_a_manager_runs_also_waits_for_the_end(repo, calls):
    line = "#!/bin/sh\ngit chimera hook post-commit; git notes --ref=chimera show >>.git/seen\n"
    repo.write(".git/hooks/post-commit", line)
    claim = passed_on(repo, "topic~6")
    repo.git("checkout", "-q", "main")
    repo.git("cherry-pick", "-x", "topic~6", "topic~5")
    assert (repo.path / ".git/seen").read_text() == ""
    assert claim in repo.note("main~")
