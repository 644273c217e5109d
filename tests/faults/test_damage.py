"""Each file that we keep beside the records, damaged in each way.

A command then works, or names the file and what to do with it; once that is done, all is well.
"""

import json
import shutil

import pytest
from faults.harness import IS_FULL, KINDS, rounds

SQLITE_PAGE = 4096
COMMANDS = [
    "status",
    "log",
    "context",
    "search value",
    "session current",
    "memory scratch get",
    "index search print",
    "map status",
    "playbook show",
    "verify",
    "sync",
    "pack",
]


def truncate(path, chance):
    path.write_bytes(path.read_bytes()[: chance.randrange(path.stat().st_size + 1)])


def empty(path, chance):
    path.write_bytes(b"")


def garbage(path, chance):
    path.write_bytes(chance.randbytes(max(path.stat().st_size, 50)))


def folder(path, chance):
    path.unlink()
    (path / "something").mkdir(parents=True)


def page(path, chance):
    with path.open("r+b") as file:
        file.seek(chance.randrange(path.stat().st_size // SQLITE_PAGE) * SQLITE_PAGE)
        file.write(chance.choice([bytes(SQLITE_PAGE), chance.randbytes(SQLITE_PAGE)]))


def use_everything(dev):
    dev.works("init")
    dev.works("install", "--agent", "claude-code")
    dev.works("session", "start", "--task-label", "Task")
    dev.works("memory", "commit", "--title", "Start")
    dev.works("memory", "branch", "side")
    dev.works("memory", "scratch", "set", "port", "8123")
    dev.works("map", "scan")
    dev.works("wrap", "--", "true", "--password=hunter2hunter2")
    dev.works("hook", "claude-code", input=event(dev, "SessionStart"))
    for kind in KINDS:
        dev.add(kind)
    for command in COMMANDS:
        dev.run(*command.split())
    dev.add("pass")


def event(dev, name):
    return json.dumps({"hook_event_name": name, "session_id": "one", "cwd": str(dev.path)})


def kept_files(dev, home):
    """All but the objects and refs of the private and the global store, which are the records."""
    tops = [dev.path / ".git/chimera", home / ".config", home / ".local"]
    return sorted(
        path
        for top in tops
        for path in top.rglob("*")
        if path.is_file() and not {"objects", "refs", "reftable"} & set(path.relative_to(top).parts)
    )


class Backup:
    def __init__(self, place, folders):
        self._copies = {folder: place / str(number) for number, folder in enumerate(folders)}
        for original, copy in self._copies.items():
            shutil.copytree(original, copy)

    def restore(self):
        for original, copy in self._copies.items():
            shutil.rmtree(original)
            shutil.copytree(copy, original)


def test_every_file_that_we_keep(team, dev, chance, sealed_home, tmp_path):
    use_everything(dev)
    folders = [dev.path, team.remote.path, sealed_home / ".config", sealed_home / ".local"]
    backup, acknowledged = Backup(tmp_path / "backup", folders), dict(dev.acknowledged)
    files = kept_files(dev, sealed_home)
    cases = [(path, harm) for path in files for harm in (truncate, empty, garbage, folder)]
    cases += [(path, page) for path in files if path.suffix == ".sqlite"] * 8
    assert len(files) > 25
    failures = []
    for path, harm in cases if IS_FULL else chance.sample(cases, 1):
        backup.restore()
        dev.acknowledged = dict(acknowledged)
        harm(path, chance)
        try:
            survive(dev, path)
        except AssertionError as error:
            failures.append(f"{harm.__name__} {path}: {error}"[:900])
    print(f"\n{len(files)} files, {len(cases)} cases")
    assert not failures, "\n\n".join(failures)


def survive(dev, path):
    complaints = [dev.run("hook", "claude-code", input=event(dev, "UserPromptSubmit"))]
    assert complaints.pop().code == 0
    for kind in ("pass", "memory", "turn", "bullet"):
        ran, is_stored = dev.try_to_add(kind)
        complaints += [ran] * (not is_stored or "warning" in ran.stderr)
    for command in COMMANDS:
        ran = dev.run(*command.split())
        complaints += [ran] * ("chimera: " in ran.stderr or (command == "verify" and ran.code))
    for ran in complaints:
        assert any(sign in ran.stderr for sign in (path.name, str(path.parent), "memory switch")), (
            ran
        )
    if complaints or path.name == "memory-branch":
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        dev.run("log")  # takes in what went to the spool meanwhile
    if path.name == "memory-branch":  # which branch is active is all that it held
        dev.works("memory", "switch", "main")
        dev.works("memory", "merge", "side", "--outcome", "success")
    dev.assert_lists()
    assert dev.works("verify", "--json").json()["errors"] == []


@pytest.mark.parametrize("harm", rounds([truncate], [truncate, empty, garbage, folder]))
def test_a_damaged_spool_file_is_reported_and_its_record_saved(dev, chance, harm):
    blocker = dev.write(".git/chimera", "")
    for kind in ("pass", "fact", "pass", "pass"):
        assert dev.try_to_add(kind)[1]
    first = min((dev.path / ".chimera/spool").glob("*.json"))
    harm(first, chance)
    blocker.unlink()
    assert first.stem in dev.run("log").stderr
    dev.assert_whole()


@pytest.mark.parametrize("harm", rounds([truncate], [truncate] * 5 + [empty, garbage, folder]))
def test_a_damaged_key_signs_nothing_wrongly(dev, chance, sealed_home, harm):
    key = sealed_home / ".config/git-chimera/signing_key"
    harm(key, chance)
    ran, is_stored = dev.try_to_add("pass")
    report = dev.works("verify", "--json").json()
    assert is_stored
    assert report["errors"] == []
    assert report["signed"] or ("NOT SIGNED" in ran.stderr and str(key) in ran.stderr)
