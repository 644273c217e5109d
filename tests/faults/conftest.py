import random

import pytest
from faults.harness import IS_FULL, SEED, Team
from faults.launcher import Launcher


@pytest.fixture(scope="session")
def launcher():
    started = Launcher()
    yield started
    started.close()


@pytest.fixture
def chance(request):
    return random.Random(f"{SEED} {request.node.name}")


@pytest.fixture
def team(tmp_path, launcher, monkeypatch):
    (tmp_path / "tmp").mkdir()  # a killed command leaves its scratch folder behind
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    yield Team(tmp_path, launcher)
    launcher.settle()


@pytest.fixture
def dev(team):
    return team.clone("dev")


def pytest_itemcollected(item):
    if IS_FULL:
        item.add_marker(pytest.mark.timeout(3600))
