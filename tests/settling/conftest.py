import pytest
from settling.shop import Shop


@pytest.fixture
def shop(repo, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return Shop(repo).set_up()
