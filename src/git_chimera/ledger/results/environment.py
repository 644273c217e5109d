"""The environment variables that make test runners load our reporters."""

import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

#: Holds JSON: the `folder` for reports, and what was `added` to other variables.
VARIABLE = "CHIMERA_REPORT"
REPORTERS = os.path.join(os.path.dirname(__file__), "reporters")

#: For each variable, the text that is put at its start and the separator that follows the text.
Additions = dict[str, tuple[str, str]]


def with_reporters(env: Mapping[str, str], folder: Path, added: Additions) -> dict[str, str]:
    """`env` with the additions. A reporter takes them out again before the first test runs."""
    changed = {
        name: separator.join(filter(None, [text, env.get(name)]))
        for name, (text, separator) in added.items()
    }
    return {**env, **changed, VARIABLE: json.dumps({"folder": str(folder), "added": added})}


def without_reporters(env: Mapping[str, str]) -> dict[str, str]:
    """`env` without what an enclosing `wrap` has added to it."""
    plain = dict(env)
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        for name, (text, separator) in json.loads(plain.pop(VARIABLE))["added"].items():
            if plain.get(name) == text:
                del plain[name]
            elif name in plain:
                plain[name] = (
                    plain[name].replace(text + separator, "").replace(separator + text, "")
                )
    return plain


def for_python() -> Additions:
    folder = os.path.join(REPORTERS, "startup")
    return {} if os.pathsep in folder else {"PYTHONPATH": (folder, os.pathsep)}


def for_node(argv: Sequence[str], env: Mapping[str, str], package: Path | None) -> Additions:
    """Nothing if Node.js may be unable to read the reporter, since it would refuse to start.

    `package` is the nearest `package.json`, whose scripts may turn on Node's permission model.
    """
    preload = os.path.join(REPORTERS, "node", "preload.cjs")
    commands = " ".join([*argv, env.get("NODE_OPTIONS", "")])
    if package and package.is_file():
        with suppress(OSError):
            commands += package.read_text(errors="replace")
    if "-permission" in commands or not os.access(preload, os.R_OK):
        return {}
    # Without spaces, it survives the tools that split NODE_OPTIONS at each of them.
    is_plain = not set(preload) & set(' "\\')
    path = preload if is_plain else json.dumps(preload, ensure_ascii=False)
    return {"NODE_OPTIONS": (f"--require={path}", " ")}


def for_go(scratch: Path, program: str) -> Additions:
    """Put a `go` of ours first on the PATH. It hands all but `go test` straight to `program`."""
    folder = scratch / "bin"
    if os.pathsep in str(folder):
        return {}
    script = os.path.join(REPORTERS, "go_command.py")
    reporter = shlex.join([sys.executable, "-I", "-S", script, program])
    folder.mkdir()
    (folder / "go").write_bytes(
        os.fsencode(
            "#!/bin/sh\n"
            f"ours={shlex.quote(str(folder))}:\n"
            'case $PATH in *"$ours"*) PATH=${PATH%%"$ours"*}${PATH#*"$ours"};; esac\n'
            f'case " $* " in *" test "*) exec {reporter} "${{LC_CTYPE-}}" "$@";; esac\n'
            f'exec {shlex.quote(program)} "$@"\n'
        )
    )
    (folder / "go").chmod(0o700)
    return {"PATH": (str(folder), os.pathsep)} if os.access(folder / "go", os.X_OK) else {}
