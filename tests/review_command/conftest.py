import pytest
from review_command.projects import QUICK, Project


@pytest.fixture(autouse=True)
def quick_pytest(sealed_home, monkeypatch):
    for name, value in QUICK.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def project(tmp_path):
    return Project.make(tmp_path / "shop")
