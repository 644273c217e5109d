"""The environment that a wrapped command gets: the user's own, as far as possible."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from git_chimera.git.process import LOCATION_VARIABLES


def as_started() -> dict[str, str]:
    """Without the LC_CTYPE that Python adds for itself under the C locale."""
    env = dict(os.environ)
    if env.get("LC_CTYPE") in ("C.UTF-8", "C.utf8"):
        with suppress(OSError):
            given = Path("/proc/self/environ").read_bytes().split(b"\0")
            del env["LC_CTYPE"]
            for name, _, value in (os.fsdecode(one).partition("=") for one in given):
                if name == "LC_CTYPE":
                    env[name] = value
    return env


def redirected(env: dict[str, str], original: Path, checkout: Path, program: str) -> dict[str, str]:
    """For a run in a temporary `checkout`: what would load from `original` loads from there."""

    def moved(entry: str) -> str | None:
        path = Path(os.path.realpath(entry))
        if not os.path.isabs(entry) or not path.is_relative_to(original):
            return None
        twin = checkout / path.relative_to(original)
        return str(twin) if twin.exists() else None

    env = {name: value for name, value in env.items() if name not in LOCATION_VARIABLES}
    for name in ("PATH", "PYTHONPATH", "NODE_PATH"):
        if name in env:
            env[name] = os.pathsep.join(moved(e) or e for e in env[name].split(os.pathsep))
    editable = filter(None, map(moved, _editable_folders(program)))
    if folders := list(dict.fromkeys([*filter(None, [env.get("PYTHONPATH")]), *editable])):
        env["PYTHONPATH"] = os.pathsep.join(folders)
    return env


def _editable_folders(program: str) -> Iterator[str]:
    """The import roots of packages installed as editable, where the command is likely to look."""
    import shutil

    programs = filter(None, map(shutil.which, (program, "python", "python3")))
    for prefix in dict.fromkeys(Path(found).absolute().parent.parent for found in programs):
        for path in prefix.glob("lib/python3*/site-packages/*"):
            with suppress(OSError, ValueError):
                if path.suffix == ".pth":
                    yield from path.read_text().splitlines()
                elif path.name.startswith("__editable__"):  # setuptools maps each package
                    mapping = re.findall(r"(?m)^MAPPING.*", path.read_text())
                    yield from map(os.path.dirname, re.findall(r"'(/[^']+)'", "".join(mapping)))
