"""Real test runners at pinned versions, installed once into the cache folder of `.ci/tools.sh`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from git_chimera.system.locks import FileLock

# This is read while tests are collected. Package managers need what a sealed home hides.
REAL_ENV = dict(os.environ)
CACHE = Path(REAL_ENV.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "git-chimera-ci"


def conda(package):
    """The folder with the programs of a package from conda-forge."""
    create = ["micromamba", "create", "-q", "-y", "-c", "conda-forge", package, "-p"]
    return _installed([package], lambda folder: [[*create, folder]]) / "bin"


def npm(*packages):
    """A `node_modules` folder with these packages."""
    install = ["npm", "install", "--no-audit", "--no-fund", *packages, "--prefix"]
    return _installed(packages, lambda folder: [[*install, folder]]) / "node_modules"


def pip(*packages):
    """The folder with the programs of a virtual environment that has only these packages."""

    def commands(folder):
        yield [sys.executable, "-m", "venv", "--without-pip", folder]
        yield [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *packages]

    return _installed(packages, commands) / "bin"


def put_on_path(folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def _installed(packages, commands):
    folder = CACHE / "-".join(packages).replace("==", "-").replace("=", "-").replace("@", "-")
    with FileLock(folder.with_name(f"{folder.name}.lock")).held(900):
        if not (folder / ".ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            for command in commands(folder):
                if not shutil.which(command[0]):
                    pytest.skip(f"needs {command[0]} to install {', '.join(packages)}")
                subprocess.run(command, env=REAL_ENV, cwd=CACHE, check=True, capture_output=True)
            (folder / ".ready").touch()
    return folder
