import json

import pytest
from importers.stores import copy_store
from input.hostile import in_process


@pytest.mark.parametrize(
    ("name", "line", "kind"),
    [
        ("chimera-memory", "import chimera-memory", "claim"),
        ("evidence-bundle", "evidence import --write", "claim"),
        ("ccr-files", "import ccr", "decision"),
    ],
)
def test_a_rerun_leaves_out_what_was_purged(repo, tmp_path, name, line, kind):
    def run():
        return json.loads(in_process(repo.path, *line.split(), old, "--json").stdout)

    def newest(db):
        return db.execute(
            "SELECT id FROM records WHERE type = ? ORDER BY at DESC", (kind,)
        ).fetchone()

    old = copy_store(name, tmp_path / "old")
    run()
    store = repo.open().store
    (oid,) = store.cache.query(newest, logs=["ledger", "memory"])
    assert in_process(repo.path, "purge", oid).status == 0
    again = run()
    assert (again["imported"], "it was purged here" in json.dumps(again)) == (0, True)
    (store.folder / "purged-imports").unlink()
    assert run()["imported"] == 1
