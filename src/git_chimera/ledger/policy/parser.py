"""`.chimera/policy.toml`: the checks that a team requires, and how strictly."""

import hashlib
import os
import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NoReturn

from git_chimera.errors import BadInputError, NotFoundError
from git_chimera.store.record import canonical_json
from git_chimera.util.text import one_line

POLICY_PATH = ".chimera/policy.toml"
MAX_POLICY_BYTES = 1 << 20
_CHECK_KEYS = ("run", "cwd", "task_type", "timeout", "platform", "paths", "ignore")
_OPERATORS = ("&&", "||", "|", "|&", ";", "&", ">", ">>", "<", "2>", "2>&1")
# tomllib takes time and memory by the square of the parts of a dotted key.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_MANY_DOTS = rf"(?m)(?:^[ \t]*+\[{{0,2}}|[{{,])(?:{_KEY_PART}\.){{32}}"


@dataclass(frozen=True, kw_only=True)
class Check:
    """A command whose passing matters. Without a policy, any wrapped command is one."""

    name: str
    argv: tuple[str, ...]
    cwd: str = "."
    task_type: str | None = None
    timeout: float | None = None
    platform: str | None = None
    paths: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    digest: str | None = None  # where `argv` is known only redacted

    @property
    def argv_sha256(self) -> str:
        return self.digest or argv_digest(self.argv)

    def accepts_platform(self, platform: object) -> bool:
        """`linux` accepts any Linux; `linux-x86_64` only that."""
        return self.platform is None or f"{platform}-".lower().startswith(f"{self.platform}-")


def argv_digest(argv: Sequence[str]) -> str:
    return hashlib.sha256(canonical_json(argv)).hexdigest()


@dataclass(frozen=True, kw_only=True)
class Policy:
    checks: dict[str, Check] = field(default_factory=dict)
    require: tuple[str, ...] = ()
    signed: bool | None = None  # None: whether a signers file exists
    allow_flaky: bool = True
    quarantine: frozenset[str] = frozenset()
    signed_since: frozenset[str] = frozenset()

    def check_for(self, argv: Sequence[str], cwd: str) -> Check | None:
        fitting = (c for c in self.checks.values() if (c.argv, c.cwd) == (tuple(argv), cwd))
        return next(fitting, None)

    def named(self, name: str) -> Check:
        if name not in self.checks:
            raise NotFoundError(
                "UNKNOWN_CHECK",
                f"the policy has no check called {one_line(name, 60)!r}",
                f"It has: {', '.join(self.checks) or 'none'}.",
            )
        return self.checks[name]


class _Table:
    """One TOML table, whose getters name the key and the way out when a value is wrong."""

    def __init__(self, file: str, name: str, values: object, keys: Sequence[str] | None) -> None:
        self._file, self._name = file, name
        if not isinstance(values, dict):
            self.refuse("", "must be a table", f"Start it with a line [{name}].")
        self.values: dict[str, Any] = {}
        for written, value in values.items():
            key = written if keys is None else written.lower().replace("-", "_")
            if keys is not None and key not in keys:
                self.refuse(written, "is not a known key", _suggestion(key, keys))
            if key in self.values:
                self.refuse(written, "is given twice", "Remove one.")
            self.values[key] = value

    def refuse(self, key: str, problem: str, hint: str) -> NoReturn:
        where = one_line(".".join(filter(None, [self._name, key])), 100)
        raise BadInputError("BAD_POLICY", f"{self._file}: {where} {problem}", hint)

    def table(self, key: str, keys: Sequence[str] | None) -> "_Table":
        name = ".".join(filter(None, [self._name, key]))
        return _Table(self._file, name, self.values.get(key, {}), keys)

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if value is not None and not (isinstance(value, str) and value and "\0" not in value):
            self.refuse(key, "must be text", f'Write {key} = "...".')
        return value

    def flag(self, key: str) -> bool | None:
        value = self.values.get(key)
        if value is not None and not isinstance(value, bool):
            self.refuse(key, "must be true or false", f"Write {key} = true, without quotes.")
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key, [])
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list) or not all(
            isinstance(i, str) and "\0" not in i for i in items
        ):
            self.refuse(key, "must be a list of texts", f'Write {key} = ["...", "..."].')
        return tuple(items)

    def path(self, key: str, written: str) -> str:
        path = posixpath.normpath(written)
        if not written or path.startswith(("/", ":", "!", "../")) or path == ".." or "\\" in path:
            self.refuse(
                key,
                f"holds {written!r}, which is not a path inside the repository",
                "Write it from the top of the repository, with forward slashes and no leading '/'.",
            )
        return path

    def ids(self, key: str) -> frozenset[str]:
        ids = frozenset(text.strip().lower() for text in self.texts(key))
        for oid in sorted(ids):
            if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", oid):
                self.refuse(
                    key, f"holds {oid!r}", "Give full ids, as `git chimera verify` prints them."
                )
        return ids


@lru_cache(maxsize=4)
def parse_policy(data: bytes, name: str) -> Policy:
    """Read a whole policy file. `name` is how errors call it."""
    top = _Table(name, "", _document(data, name), ("checks", "gate", "verify"))
    listed = top.table("checks", None)
    checks = {key: _parse_check(key, listed.table(key, _CHECK_KEYS)) for key in listed.values}
    gate = top.table("gate", ("require", "signed", "allow_flaky"))
    verify = top.table("verify", ("quarantine", "signed_since"))
    require = gate.texts("require") if "require" in gate.values else tuple(checks)
    for wanted in require:
        if wanted not in checks:
            gate.refuse(
                "require", f"names {wanted!r}, which is no check", _suggestion(wanted, list(checks))
            )
    return Policy(
        checks=checks,
        require=tuple(dict.fromkeys(require)),
        signed=gate.flag("signed"),
        allow_flaky=gate.flag("allow_flaky") is not False,
        quarantine=verify.ids("quarantine"),
        signed_since=verify.ids("signed_since"),
    )


def _document(data: bytes, name: str) -> dict[str, Any]:
    import tomllib

    from git_chimera.util.read import decode_user_file, lookalike_in

    text, hint = "", "Mend that place, and save the file as UTF-8."
    try:
        if len(data) > MAX_POLICY_BYTES:
            hint = "Move long commands into scripts."
            raise ValueError(f"it is larger than {MAX_POLICY_BYTES:,} bytes")
        text = decode_user_file(data)
        if text.count(".") > 1000 and re.search(_MANY_DOTS, text):
            raise RecursionError
        return tomllib.loads(text)
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = str(error)
    if place := re.search(r"\(at line (\d+), column \d+\)$", problem):
        line = text.split("\n")[int(place[1]) - 1]
        odd = lookalike_in(line)
        problem += f": the line has {odd}" if odd else f": {one_line(line, 80)}"
    raise BadInputError("BAD_POLICY", f"{name} cannot be read as TOML: {problem}", hint)


def _parse_check(name: str, table: _Table) -> Check:
    if not re.fullmatch(r"\w[\w.:-]{0,63}", name):
        table.refuse("", "is not a usable name", "Use letters, digits, '_', '.', ':' and '-'.")
    timeout = table.values.get("timeout")
    if timeout is not None and not (type(timeout) in (int, float) and 0 < timeout < 1e9):
        table.refuse("timeout", "must be a positive number of seconds", "Write timeout = 600.")
    filters = {
        key: tuple(table.path(key, p) for p in table.texts(key)) for key in ("paths", "ignore")
    }
    if "paths" in table.values and not filters["paths"]:
        table.refuse(
            "paths",
            "is empty, so it matches nothing",
            "Name what can affect the check, or remove it.",
        )
    if "." in filters["ignore"]:
        table.refuse("ignore", "leaves no file", "Name only what cannot affect the check.")
    platform = table.text("platform")
    return Check(
        name=name,
        argv=_parse_command(table),
        cwd=table.path("cwd", table.text("cwd") or "."),
        task_type=table.text("task_type"),
        timeout=timeout,
        platform=platform and platform.lower().replace("macos", "darwin"),
        paths=() if "." in filters["paths"] else filters["paths"],
        ignore=filters["ignore"],
    )


def _parse_command(table: _Table) -> tuple[str, ...]:
    from git_chimera.util.read import lookalike_in

    hint = 'No shell runs it. Make separate checks, or write run = ["sh", "-c", "..."].'
    argv = table.texts("run")
    if isinstance(table.values.get("run"), str):
        line = argv[0].replace("\\\n", "").strip()
        try:
            argv = tuple(shlex.split(line))
        except ValueError as error:
            table.refuse(
                "run", f"cannot be split into words: {error}", 'Write run = ["...", "..."].'
            )
        if re.search(r"(?:^|\s)~/", line):
            table.refuse("run", "uses the shell's '~'", hint)
        # A shell acts on these outside quotes, and on $ and ` inside double quotes too.
        for piece in re.findall(r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|.""", line):
            active = re.sub(r"\\.", "", piece)
            special = "" if piece[0] == "'" else "$`" if piece[0] == '"' else "$`&|;<>()*?\n"
            if found := next((character for character in active if character in special), None):
                table.refuse("run", f"uses the shell's {found!r}", hint)
            if not piece.isascii() and len(piece) == 1 and (odd := lookalike_in(piece)):
                table.refuse("run", f"has {odd}", "Type it again, or quote it if it is meant.")
    elif operator := next((word for word in argv if word in _OPERATORS and word != ";"), None):
        table.refuse("run", f"uses the shell's {operator!r}", hint)
    if not argv or not argv[0]:
        table.refuse("run", "is missing or empty", 'Write, for example, run = ["pytest", "-q"].')
    if re.match(r"\w+=", argv[0]):
        table.refuse("run", "starts by setting a variable", "No shell runs it: put `env` in front.")
    if " " in argv[0] and os.sep not in argv[0]:
        table.refuse(
            "run",
            "has a whole command line as its first item",
            "Give one string, or one item a word.",
        )
    return argv


def _suggestion(word: str, known: Sequence[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word, known, 1)
    return f"Did you mean {close[0]}?" if close else f"Known here: {', '.join(known) or 'none'}."
