"""Installs the pinned agents, and gives each test a small project in which one is set up.

TEST_LIVE_AGENTS names the agents to run, with commas between, or is `all`.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from live.agents import AGENTS
from support import Repo

from git_chimera.store.signing.keyring import generate_key
from git_chimera.system.locks import FileLock

CHOSEN = os.environ.get("TEST_LIVE_AGENTS", "claude-code,codex,gemini-cli")
#: npm needs the user's own settings, which each test's sealed home hides.
_REAL_ENVIRONMENT = dict(os.environ)
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "git-chimera-ci/agents")

FILES = {
    "prices.py": "def total(a, b):\n    return a - b\n",
    "tests/test_prices.py": (
        "from prices import total\n\n\ndef test_total():\n    assert total(2, 3) == 5\n"
    ),
    "sub/slow_check.py": "import time\n\n\ndef test_slow():\n    time.sleep(1)\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    ".gitignore": "__pycache__/\n.pytest_cache/\n.venv/\n.claude/worktrees/\ntrees/\n",
    ".chimera/policy.toml": '[checks.test]\nrun = ["pytest", "-q"]\n',
}


def _installed(package):
    """Return the folder with the package's programs. It is installed once, and then kept."""
    folder = _CACHE / package.replace("/", "-").lstrip("@")
    with FileLock(folder / ".lock").held(600):
        if not (folder / ".ready").exists():
            argv = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", package]
            done = subprocess.run(argv, env=_REAL_ENVIRONMENT, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            (folder / ".ready").touch()
    return folder / "node_modules/.bin"


@pytest.fixture
def agent(request, tmp_path):
    """The agent that the test's parameter names, installed in a project whose one test fails."""
    kind = AGENTS[request.param]
    if CHOSEN != "all" and kind.NAME not in CHOSEN.split(","):
        pytest.skip(f"TEST_LIVE_AGENTS does not name {kind.NAME}")
    for program in ("npm", "node", "unshare"):
        assert shutil.which(program), f"the live tests need {program}"
    repo = Repo.init(tmp_path / "shop")
    for name, text in FILES.items():
        repo.write(name, text)
    repo.write(".chimera/allowed_signers", generate_key().line + "\n")
    made = kind(_installed(kind.PACKAGE), repo, tmp_path)
    made.installed = repo.chimera("install", "--agent", kind.NAME).stdout
    repo.commit("Start")
    repo.git("tag", "start")
    return made
