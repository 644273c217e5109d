"""A first policy, proposed from the files that a project has."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from git_chimera.errors import BadInputError, NotFoundError, RefusedError
from git_chimera.ledger.policy.parser import POLICY_PATH
from git_chimera.store.record import Json
from git_chimera.util.files import write_atomically
from git_chimera.util.read import decode_user_file, read_user_file

_MAX_FILE_BYTES = 1 << 20
_TASKS = {
    "test": "test",
    "lint": "lint",
    "typecheck": "type",
    "type-check": "type",
    "check": "test",
}
_HEADER = """\
# The checks that `git chimera check` runs and `git chimera gate` requires.
# A check may also have: cwd, timeout, platform, and ignore = ["docs"] or paths = ["src"].
"""


class Proposed(NamedTuple):
    name: str
    run: list[str]
    task_type: str
    source: str


class Proposal(NamedTuple):
    checks: list[Proposed]
    text: str
    written: bool

    def to_json(self) -> Json:
        checks = [check._asdict() for check in self.checks]
        return {"path": POLICY_PATH, "checks": checks, "text": self.text, "written": self.written}


def propose_policy(top: Path, *, write: bool) -> Proposal:
    if write and os.path.lexists(top / POLICY_PATH):
        raise RefusedError(
            "POLICY_EXISTS",
            f"{POLICY_PATH} exists, and is left as it is",
            "--dry-run prints the proposal.",
        )
    checks: dict[str, Proposed] = {}
    for found in (*_python(top), *_node(top), *_compiled(top)):
        name = found.name if found.name not in checks else f"{found.run[0]}-{found.name}"
        checks[name] = found._replace(name=name)
    for found in _make(top):  # a make target usually wraps a command found above
        if all(found.task_type != other.task_type for other in checks.values()):
            checks[found.name] = found
    if not checks:
        raise NotFoundError(
            "NO_CHECKS_FOUND",
            "found no check in pyproject.toml, package.json, Cargo.toml, go.mod or a Makefile",
            f'Write {POLICY_PATH} with two lines: [checks.test] and run = ["your", "command"].',
        )
    text = _HEADER + "".join(
        f"\n[checks.{c.name}]  # from {c.source}\n"
        f'run = {json.dumps(c.run)}\ntask_type = "{c.task_type}"\n'
        for c in checks.values()
    )
    if write:
        write_atomically(top / POLICY_PATH, text.encode())
    return Proposal(list(checks.values()), text, write)


def _read(path: Path) -> str:
    try:
        return decode_user_file(read_user_file(path, _MAX_FILE_BYTES, regular=True))
    except (BadInputError, ValueError):
        return ""


def _python(top: Path) -> Iterator[Proposed]:
    text = _read(top / "pyproject.toml")
    try:
        tools = tomllib.loads(text).get("tool", {})
    except (ValueError, RecursionError):
        tools = {}
    runner = next(([r, "run"] for r in ("uv", "poetry", "pdm") if (top / f"{r}.lock").exists()), [])

    def configured(tool: str, *files: str) -> str | None:
        in_pyproject = isinstance(tools, dict) and tool in tools
        return (
            "pyproject.toml"
            if in_pyproject
            else next((f for f in files if (top / f).exists()), None)
        )

    has_tests = (
        any(top.glob("test*/**/test_*.py")) or any(top.glob("test_*.py")) or "pytest" in text
    )
    if source := configured("pytest", "pytest.ini", "conftest.py") or (
        "the tests" if has_tests else None
    ):
        yield Proposed("test", [*runner, "pytest", "-q"], "test", source)
    if source := configured("ruff", "ruff.toml", ".ruff.toml"):
        yield Proposed("lint", [*runner, "ruff", "check", "."], "lint", source)
    if source := configured("mypy", "mypy.ini"):
        has_files = source == "pyproject.toml" and re.search(r"(?m)^(files|packages) *=", text)
        yield Proposed("types", [*runner, "mypy", *([] if has_files else ["."])], "type", source)


def _node(top: Path) -> Iterator[Proposed]:
    try:
        scripts = dict(json.loads(_read(top / "package.json"))["scripts"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return
    locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
    manager = next((name for lock, name in locks.items() if (top / lock).exists()), "npm")
    for name, task_type in _TASKS.items():
        if name in scripts and "no test specified" not in str(scripts[name]):
            words = ["test"] if name == "test" and manager != "bun" else ["run", name]
            yield Proposed(name, [manager, *words], task_type, "package.json")


def _compiled(top: Path) -> Iterator[Proposed]:
    if (top / "Cargo.toml").exists():
        yield Proposed("test", ["cargo", "test"], "test", "Cargo.toml")
    if (top / "go.mod").exists():
        yield Proposed("test", ["go", "test", "./..."], "test", "go.mod")
        yield Proposed("vet", ["go", "vet", "./..."], "lint", "go.mod")


def _make(top: Path) -> Iterator[Proposed]:
    text = "\n".join(_read(top / name) for name in ("GNUmakefile", "makefile", "Makefile"))
    for name, task_type in _TASKS.items():
        if re.search(rf"(?m)^{name}[ \t]*:(?!=)", text):
            yield Proposed(name, ["make", name], task_type, "Makefile")
