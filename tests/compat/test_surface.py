"""A program that was written against an earlier release keeps working."""

import importlib
import re

import pytest
from compat import declared, promises, tour
from compat.frozen import thawed
from compat.program import EXTEND, IS_EXTENDING
from compat.python_api import IMPORTS, python_api
from support import ROOT

import git_chimera
from git_chimera.settings import Config

EVERY_POLICY_KEY = f"""
[checks.test]
run = "true"
cwd = "."
task_type = "test"
timeout = 1.5
platform = "linux"
paths = ["app.py"]
ignore = ["docs"]
[gate]
require = ["test"]
signed = false
allow_flaky = false
[verify]
quarantine = ["{"a" * 40}"]
signed_since = ["{"b" * 40}"]
"""


def hold(**parts):
    broken, added = [], []
    for part, now in parts.items():
        lost = list(promises.breaks(promises.read(part), now))
        if IS_EXTENDING and not lost:
            promises.extend(part, now)
        broken += lost
        added += promises.additions(promises.read(part), now)
    assert not broken, "\n  ".join(["This breaks callers of an earlier release:", *broken])
    assert not added, "\n  ".join([f"The surface grew. To promise this too, run {EXTEND}", *added])


def test_commands_and_flags():
    hold(commands=declared.commands())


def test_error_codes():
    hold(errors=declared.error_codes(ROOT / "src"))


def test_every_public_name_can_be_imported_from_the_top():
    for module, names in IMPORTS.items():
        for name in names.split():
            assert name in git_chimera.__all__
            assert getattr(git_chimera, name) is getattr(importlib.import_module(module), name)


def test_mcp_tools(repo):
    hold(mcp=declared.tools(repo.path))


def test_python_api():
    surface = python_api()
    assert not {"api:Repository.store", "store:Store", "git:GitRepo"} & surface.keys()
    hold(python=surface)


def test_json_keys_exit_statuses_and_names(tmp_path, monkeypatch):
    read, get = set(), Config.get
    monkeypatch.setattr(Config, "get", lambda self, key: read.add(key) or get(self, key))
    with thawed(tour.STORE, tmp_path) as project:
        shown = tour.tour(project)
    commands = dict(declared.every_command())  # a command with an alias is here twice
    covered = {command for path, command in commands.items() if f"{path}: ." in shown}
    uncovered = [
        path
        for path, command in commands.items()
        if any("--json" in one.opts for one in command.params) and command not in covered
    ]
    assert not uncovered, f"Add a line that works to tests/compat/tour.py for {uncovered}"
    hold(json=shown, names=declared.names(read))


def test_every_policy_key_is_still_known(repo):
    repo.write(".chimera/policy.toml", EVERY_POLICY_KEY)
    assert [result.check.name for result in repo.open().status().checks] == ["test"]


KEPT = {"log": set(), "log <- -n": {"optional", "default 20"}}


@pytest.mark.parametrize(
    ("change", "broken", "added"),
    [
        ({}, 0, 0),
        ({"log <- -n": None}, 1, 0),
        ({"log <- -n": {"optional", "default 10"}}, 1, 1),
        ({"log <- -n": {"default 20"}}, 1, 0),
        ({"log <- -n": {"optional", "default 20", "max 50"}}, 1, 1),
        ({"log <- --since": set()}, 1, 1),
        ({"log <- --since": {"optional"}}, 0, 1),
        ({"new": set(), "new <- argument 1": set()}, 0, 2),
    ],
)
def test_a_break_is_told_from_an_addition(change, broken, added):
    now = {name: traits for name, traits in (KEPT | change).items() if traits is not None}
    assert len(list(promises.breaks(KEPT, now))) == broken
    assert len(list(promises.additions(KEPT, now))) == added


def test_extending_the_snapshot_drops_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(promises, "SNAPSHOT", tmp_path)
    (tmp_path / "part.json").write_text('{"old": [], "both": ["a"]}')
    promises.extend("part", {"both": {"b"}, "new": set()})
    assert promises.read("part") == {"old": set(), "both": {"a", "b"}, "new": set()}


def test_the_manual_lists_the_public_imports():
    page = (ROOT / "docs/compatibility.md").read_text()
    rows = re.findall(r"(?m)^\| `(git_chimera[\w.]*)` \| (.*) \|$", page)
    assert {module: re.sub("[`,]", "", names) for module, names in rows} == IMPORTS
