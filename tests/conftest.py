"""Every test runs in a sealed home, with the program under test first on PATH.

TEST_GIT names a folder with another git. TEST_OBJECT_FORMAT (`sha256`) and TEST_REF_FORMAT
(`reftable`) choose the kind of every new repository. `.ci/matrix` sets all three.
"""

import os
import signal
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import OBJECT_FORMAT, REF_FORMAT, RELEASE, ROOT, Repo, run, seal

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_configure():
    """Stop unless the git and the formats that were asked for are the ones that tests will get."""
    # `nohup` and a shell's `&` ignore these, and every process that a test starts would too.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    if folder := os.environ.get("TEST_GIT"):
        if not os.access(os.path.join(folder, "git"), os.X_OK):
            raise pytest.UsageError(f"TEST_GIT: there is no git in {folder}")
        os.environ["PATH"] = folder + os.pathsep + os.environ["PATH"]
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        seal(Path(home), patch)
        made = Repo.init(Path(home, "probe")).formats()
    if made != (OBJECT_FORMAT, REF_FORMAT):
        raise pytest.UsageError(f"this git cannot make {OBJECT_FORMAT}, {REF_FORMAT} repositories")


def pytest_report_header():
    git = run(["git", "--version"], None).stdout.strip()
    return f"Python {sys.version.split()[0]}, {git}, {OBJECT_FORMAT} objects, {REF_FORMAT} refs"


@pytest.fixture(autouse=True)
def sealed_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    seal(home, monkeypatch)
    return home


@pytest.fixture
def repo(tmp_path, request):
    """A repository with one commit, which holds app.py."""
    init = Repo.init_classic if request.node.get_closest_marker("classic") else Repo.init
    made = init(tmp_path / "repo")
    made.write("app.py", "print('one')\n")
    made.commit("Start")
    return made


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The folder with the last release's program, installed from this repository's history."""
    folder = tmp_path_factory.mktemp("release")
    if run(["git", "cat-file", "-e", RELEASE], ROOT, code=None).returncode:
        pytest.skip(f"needs the commit {RELEASE}, which this checkout lacks")
    run(["git", "archive", "--prefix=source/", "-o", folder / "source.tar", RELEASE], ROOT)
    run(["tar", "-xf", "source.tar"], folder)
    pip = [sys.executable, "-m", "pip"]
    run([*pip, "wheel", "-q", "--no-deps", "--no-build-isolation", "./source"], folder)
    run([sys.executable, "-m", "venv", "--without-pip", "venv"], folder)
    wheel = next(folder.glob("*.whl"))
    run([*pip, "--python", "venv/bin/python", "install", "-q", "--no-deps", wheel], folder)
    # It borrows our dependencies. A path in a .pth file does not bring our editable install along.
    packages = next(folder.glob("venv/lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv" / "bin"
