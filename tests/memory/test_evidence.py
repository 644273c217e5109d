"""Which passes a memory names as its evidence."""

import sys


def evidence(repo):
    return repo.open().memory.commit("Done").entry.evidence


def test_a_pass_that_a_failure_on_the_same_bytes_contradicts_is_left_out(repo, tmp_path):
    flaky = ("test", "-e", str(tmp_path / "flag"))
    steady = repo.wrap("true").id
    repo.wrap(*flaky)
    (tmp_path / "flag").touch()
    repo.wrap(*flaky)
    assert evidence(repo) == [steady]
    repo.write("app.py", "print('two')\n")
    again = repo.wrap(*flaky).id
    assert evidence(repo) == [again]


def test_a_partial_pass_is_left_out(repo, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    repo.write("test_it.py", "def test_a(): pass\ndef test_b(): pass\n")
    pytest = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
    repo.wrap(*pytest, "-k", "test_a")
    assert evidence(repo) == []
    whole = repo.wrap(*pytest).id
    assert evidence(repo) == [whole]
