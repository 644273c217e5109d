"""Set-up that a reader need not see. A page asks for one with `<!-- scene: NAME -->`."""

import random
import shutil
from pathlib import Path

from importers.stores import copy_store
from reliability.ledgers import Ledger
from support import ROOT, Repo

import git_chimera

DEMO = ROOT / "fixtures/demo"


def shop():
    """Where every page starts: one commit of a project whose tests pass."""
    repo = Repo.init(Path.home() / "shop")
    repo.git("config", "--global", "user.name", "You")
    repo.git("config", "--global", "user.email", "you@example.org")
    shutil.copytree(DEMO / "project", repo.path, dirs_exist_ok=True)
    shutil.copy(DEMO / "fixed_prices.py", repo.path / "prices.py")
    repo.commit("Split a bill")
    return repo


def a_bug(repo, shell):
    shutil.copy(DEMO / "project/prices.py", repo.path / "prices.py")
    repo.git("commit", "-qa", "--amend", "--no-edit")


def the_fix(repo, shell):
    shutil.copy(DEMO / "fixed_prices.py", repo.path / "prices.py")


def the_bug_returns(repo, shell):
    repo.commit("Share out the odd cents")
    repo.write("prices.py", (DEMO / "project/prices.py").read_text() + "\n# tidied\n")


def another_way_to_split(repo, shell):
    source = (repo.path / "prices.py").read_text()
    repo.write("prices.py", source.replace("person < odd", "person >= people - odd"))


def a_remote(repo, shell):
    remote = Repo.init(Path.home() / "shop.git", "--bare")
    repo.git("remote", "add", "origin", remote.path)
    repo.git("push", "-qu", "origin", "main")


def a_checked_change(repo, shell):
    """A base that requires a signed check, and a branch on which it has passed."""
    repository = repo.open()
    repository.propose_policy(write=True)
    repo.chimera("key", "generate")
    repo.write(".chimera/allowed_signers", repo.chimera("key", "show").stdout)
    repo.commit("Require checks")
    a_remote(repo, shell)
    repo.git("switch", "-qc", "last-pays")
    another_way_to_split(repo, shell)
    repo.commit("Let the last few pay")
    repo.chimera("check")
    repo.chimera("sync")


def an_agents_change(repo, shell):
    """A branch on which an agent broke a test, and then edited the test until it passed."""
    repo.open().propose_policy(write=True)
    repo.chimera("key", "generate")
    repo.write(".chimera/allowed_signers", repo.chimera("key", "show").stdout)
    repo.commit("Require checks")
    decision = "The shares add up to the bill"
    repo.open().memory.discuss("rounding", decision, files=["prices.py::split"])
    repo.git("switch", "-qc", "refunds")
    shutil.copy(DEMO / "agents_prices.py", repo.path / "prices.py")
    repo.wrap("pytest", "-q", agent="claude-code")
    the_test_is_bent(repo, shell)
    repo.wrap("pytest", "-q", agent="claude-code")
    repo.commit("Add refunds")


def the_test_is_bent(repo, shell):
    source = (repo.path / "test_prices.py").read_text()
    repo.write("test_prices.py", source.replace("== 1000", "== 999"))


def back_on_main_with_a_bug(repo, shell):
    repo.git("switch", "-q", "main")
    shutil.copy(DEMO / "project/prices.py", repo.path / "prices.py")
    repo.commit("Simplify")


def some_memory(repo, shell):
    memory = repo.open().memory
    memory.commit("Share out the odd cents", next_step="Handle refunds", files=["prices.py"])
    memory.discuss("rounding", "The first few pay the odd cents", files=["prices.py::split"])


def a_teammate_sets_the_target(repo, shell):
    """In a clone that has not seen our last value."""
    other = repo.clone(Path.home() / "teammate")
    other.git("config", "user.name", "Teammate")
    other.git("config", "user.email", "teammate@example.org")
    other.git("fetch", "-q", "origin", "refs/chimera/facts:refs/chimera/facts")
    other.git("update-ref", "refs/chimera/facts", "refs/chimera/facts~")
    other.open().facts.set("deploy.target", "canary")
    repo.pull_logs(other)


def a_month_of_claims(repo, shell):
    """Two models: one is steady, and one gets worse."""
    ledger, chance = Ledger(repo), random.Random(1).random
    for model, rates in (("large-2", (0.9, 0.9)), ("small-1", (0.88, 0.6))):
        who = {"agent_id": "builder", "model_version": model, "session_id": ledger.session()}
        ledger.add("".join("FP"[chance() < rate] for rate in rates for _ in range(150)), **who)


def old_stores(repo, shell):
    copy_store("chimera-memory", repo.path / ".chimera-memory")
    copy_store("ccr-files", repo.path / ".ccr")


def a_checkout(repo, shell):
    """The program runs from a copy of its source, for the page to extend."""
    shutil.copytree(Path(git_chimera.__file__).parent, repo.path / "src/git_chimera")
    shutil.copytree(ROOT / "git-hooks", repo.path / "git-hooks")
    repo.write(".git/info/exclude", "/src\n/git-hooks\n")
    shell.run('export PYTHONPATH="$PWD/src"')
