"""A small project with a real test suite, on which changes are reviewed."""

from support import Repo, run

from git_chimera.review.api import ReviewOptions

PYTEST = ("python", "-m", "pytest", "-q")
POLICY = '[checks.test]\nrun = "python -m pytest -q"\n'
TAX = '''\
def due(net):
    """The tax on a net amount."""
    return net * 30 // 100


def gross(net):
    return net + due(net)
'''
TESTS = """\
import pytest

import tax


def test_due():
    assert tax.due(100) == 30


@pytest.mark.parametrize("net", [0, 1, 2])
def test_small_amounts(net):
    assert tax.gross(net) == net
"""
#: These keep each start of pytest short.
QUICK = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}


class Project(Repo):
    @classmethod
    def make(cls, path, files=None):
        """A repository with its first commit on main, and the branch `topic` checked out."""
        project = cls.init(path)
        usual = {
            ".gitignore": "__pycache__/\n.pytest_cache/\n",
            ".chimera/policy.toml": POLICY,
            "tax.py": TAX,
            "tests/test_tax.py": TESTS,
        }
        for name, content in (usual | (files or {})).items():
            if content is not None:
                project.write(name, content)
        project.commit("Start")
        project.git("checkout", "-q", "-b", "topic")
        return project

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))
        for stale in self.path.rglob("*.pyc"):  # an edit within a second may keep the file's size
            stale.unlink()

    def append(self, name, text):
        self.write(name, (self.path / name).read_text() + text)

    def test(self, *more, **options):
        """Run and record the tests, as an agent would. Returns whether they passed."""
        return self.wrap(*PYTEST, *more, **options).exit_code == 0

    def review(self, range=None, **options):
        self.started = []
        wanted = ReviewOptions(range=range, on_run=self.started.append, **options)
        return self.open().review(wanted)

    def become(self, name):
        """Go on as another person, who has a key of their own."""
        key = self.path.parent / f"{name}.key"
        if not key.exists():
            run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key], None)
        self.git("config", "user.email", f"{name}@example.org")
        self.git("config", "chimera.signingKey", key)
        return f"{name}@example.org {key.with_suffix('.key.pub').read_text()}"

    def allow(self, *names):
        """Require signatures on main from these people, and go on as the last of them."""
        self.git("checkout", "-q", "main")
        self.write(".chimera/allowed_signers", "".join(map(self.become, names)))
        self.commit("Allow keys")
        self.git("checkout", "-q", "-B", "topic")


def found(review, *kinds):
    """The findings of these kinds, or of all, as (kind, level, path, test)."""
    return [
        (one.kind.value, one.level, one.path, one.test)
        for one in review.findings
        if not kinds or one.kind in kinds
    ]


def only(review, kind):
    (finding,) = (one for one in review.findings if one.kind == kind)
    return finding
