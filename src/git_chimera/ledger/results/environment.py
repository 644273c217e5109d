"""The environment variables that make test runners load our reporters."""

import json
import os
from collections.abc import Mapping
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
