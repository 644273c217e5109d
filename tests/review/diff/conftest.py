import pytest
from support import Repo


@pytest.fixture
def repo(tmp_path):
    """A repository without a commit, since each of these many tests makes its own."""
    return Repo.init(tmp_path / "repo")
