"""On Windows, what needs no repository works, and everything else says to use WSL.

A Windows build of Python runs under wine. `.ci/tools.sh` installs both.
"""

import json
import os
import shutil
import subprocess

import pytest
from support import ROOT, chimera, run

from git_chimera.cli.catalog import HIDDEN, VISIBLE

PYTHON = os.environ.get("TEST_WINDOWS_PYTHON")
pytestmark = [
    pytest.mark.extended,
    pytest.mark.timeout(600),
    pytest.mark.skipif(
        not (PYTHON and shutil.which("wine")), reason="needs wine and TEST_WINDOWS_PYTHON"
    ),
]
#: Starting a program under wine is slow, so this script runs all the command lines in turn.
SCRIPT = """
import json, subprocess, sys
lines = json.load(open("lines.json"))
command = [sys.executable, "-m", "git_chimera"]
done = [subprocess.run(command + line, capture_output=True) for line in lines]
found = [[one.returncode, one.stdout.decode(), one.stderr.decode()] for one in done]
json.dump(found, open("found.json", "w"))
"""


def on_windows(folder, lines):
    """The exit status, stdout and stderr of each command line."""
    (folder / "lines.json").write_text(json.dumps(lines))
    env = {
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        "PYTHONPATH": f"Z:{ROOT / 'src'}",
        "PYTHONPYCACHEPREFIX": f"Z:{folder / 'bytecode'}",
    }
    try:
        run(["wine", f"{PYTHON}/python.exe", "-c", SCRIPT], folder, env=env, timeout=580)
    finally:
        subprocess.run(["wineserver", "--kill"], env=os.environ | env, check=False)
    return json.loads((folder / "found.json").read_text())


def test_portable_commands_answer_as_on_linux_and_the_others_point_to_wsl(tmp_path):
    shutil.copytree(ROOT / "fixtures/bundles", tmp_path / "b", symlinks=True)
    bundles = [
        ["bundle", "verify", "b/good"],
        ["fact", "bundle", "verify", "b/good"],
        ["bundle", "project", "b/good"],
        ["bundle", "trace", "b/good", "clm_moved"],
        *(["bundle", "verify", f"b/{name}"] for name in ("SOURCE_HASH_MISMATCH", "INVALID_JSON")),
    ]
    helps = [["--help"], ["--version"], ["help", "--all"], ["wrap", "-h"], ["report", "-h"]]
    refused = [[name] for name in (*VISIBLE, *HIDDEN) if name != "help"]
    refused += [["wrap", "--", "ls", "--help"], ["hook", "codex"], ["bundle", "import", "b/good"]]
    found = iter(on_windows(tmp_path, [*bundles, *helps, *refused]))
    for line in bundles:
        here = chimera(*line, cwd=tmp_path, code=None)
        assert next(found) == [here.returncode, here.stdout, ""], line
    for line in helps:
        status, out, err = next(found)
        assert (status, err) == (0, ""), line
        assert out.split() == chimera(*line).stdout.split(), line
    for line in refused:
        status, out, err = next(found)
        assert (status, out, len(err.splitlines())) == (3, "", 1), (line, err)
        assert "WSL" in err
