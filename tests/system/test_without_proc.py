"""What `wrap` does where there is no /proc and `ps` cannot run, as in a sandbox on macOS."""

import os
import sys

import pytest
from support import run, wait_for

from git_chimera.system import processes

WITHOUT_PROC = """
from git_chimera.system import environment
environment.Path = lambda name: __import__("pathlib").Path("/no/such/file")
print(environment.as_started().get("LC_CTYPE"))
"""


def is_running(pid):
    state = run(["ps", "-o", "stat=", "-p", pid], None, code=None).stdout.strip()
    return state[:1] not in ("", "Z")


def test_a_timeout_ends_grandchildren_although_processes_cannot_be_listed(repo, monkeypatch):
    monkeypatch.setattr(processes, "_can_list", lambda: False)
    monkeypatch.setattr(processes, "_parents", list)
    wrapped = repo.wrap("sh", "-c", "sleep 60 & echo $!; wait", timeout=1)
    assert wrapped.exit_code == 124
    assert wait_for(lambda: not is_running(wrapped.claim.stdout_excerpt.strip()))


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        ({}, None),
        ({"LANG": "C"}, None),
        ({"LANG": "C.UTF-8", "LC_CTYPE": "C"}, "C"),
        ({"LC_CTYPE": "C.UTF-8"}, "C.UTF-8"),
    ],
)
def test_a_command_does_not_inherit_the_locale_that_python_chose(monkeypatch, given, passed_on):
    monkeypatch.delenv("LANG")
    done = run([sys.executable, "-c", WITHOUT_PROC], os.getcwd(), env=given)
    assert done.stdout.strip() == str(passed_on)
