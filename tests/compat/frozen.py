"""The stores in fixtures/frozen: opening one, and comparing its answers."""

import json
import tarfile
from contextlib import contextmanager
from datetime import datetime

import pytest
import time_machine
from compat.program import ask
from support import ROOT, Repo

from git_chimera.store.schema import Record
from git_chimera.verify.spec import record_types

FROZEN = ROOT / "fixtures/frozen"
STORES = sorted(path.parent.name for path in FROZEN.glob("*/store.tar.gz"))


def answers_of(name):
    return json.loads((FROZEN / name / "answers.json").read_text())


@contextmanager
def thawed(name, folder, now=None):
    """Unpack a store, and yield its project, on the day that its answers are of."""
    with tarfile.open(FROZEN / name / "store.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    now = datetime.fromisoformat(now or answers_of(name)["now"])
    with pytest.MonkeyPatch.context() as patch, time_machine.travel(now):
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        yield Repo(folder / "project")


def answer(project, question):
    """The exit status and JSON of a command, wherever the store was unpacked."""
    reply = ask(project.path, *question)
    text = json.dumps(reply.json).replace(str(project.path.parent.resolve()), "<store>")
    return {"exit": reply.exit, "json": json.loads(text)}


def differences(frozen, now, where=""):
    """Each value of `frozen` that `now` has lost or changed. New keys are fine."""
    if isinstance(frozen, dict) and isinstance(now, dict):
        for key, value in frozen.items():
            if key in now:
                yield from differences(value, now[key], f"{where}.{key}")
            else:
                yield f"{where}.{key} is gone"
    elif isinstance(frozen, list) and isinstance(now, list):
        if len(frozen) != len(now):
            yield f"{where} had {len(frozen)} items, and has {len(now)}"
        else:
            for number, pair in enumerate(zip(frozen, now, strict=True)):
                yield from differences(*pair, f"{where}[{number}]")
    elif not _is_same(frozen, now):
        yield f"{where} was {frozen!r:.200}, and is {now!r:.200}"


def _is_same(frozen, now):
    if type(frozen) is float and type(now) in (int, float):
        return now == pytest.approx(frozen, rel=1e-4)  # the clock runs on, and weights decay
    return type(frozen) is type(now) and frozen == now


def stored_records(project):
    """Every record of the shared, private and global logs by id, as plain git reads them."""
    stores = [".git", ".git/chimera/private.git", "../data/git-chimera/global.git"]
    records = {}
    for store in stores:
        listing = project.git("--git-dir", store, "rev-list", "--objects", "--glob=refs/chimera")
        ids = [line.split()[0] for line in listing.splitlines() if line.endswith(".json")]
        shown = project.git("--git-dir", store, "show", *ids).split("\n")
        records |= zip(ids, map(json.loads, shown), strict=True)
    return records


def all_record_types():
    """By `type`: those that a log's rules know, and those that are only kept."""
    import git_chimera.importers.chimera_memory  # noqa: F401

    found, classes = {name: cls for name, (_, cls) in record_types().items()}, [Record]
    for cls in classes:
        classes += cls.__subclasses__()
        if "TYPE" in vars(cls) and cls.__module__.startswith("git_chimera."):
            found[cls.TYPE] = cls
    return found
