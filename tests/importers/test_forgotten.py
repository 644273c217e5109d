"""What was forgotten or purged comes back by no import."""

import json

import pytest
from facts.bundling import Sketch
from importers.stores import copy_store, imports, replace_in


@pytest.fixture
def old(tmp_path):
    return copy_store("ccr-files", tmp_path / "old" / ".ccr")


def found(repo, query):
    return [hit.text for hit in repo.open().recall.search(query, kinds=["memory", "summary"]).hits]


def test_a_forgotten_commit_stays_hidden_when_ccr_folds_or_quotes_it(repo, old):
    imports(repo).ccr(old)
    repo.open().memory.forget("main/C005")
    replace_in(old / "branches/main/commits.md", "| Print a week", "| Print a week + Print a day")
    (old / "overview.md").write_text("Latest: Print a week")
    for _ in range(2):
        report = imports(repo).ccr(old)
        assert report.imported == 0
        assert sum("was forgotten here" in one.reason for one in report.skipped) == 2
    assert not any("Print a week" in text for text in found(repo, "print a week"))


def test_other_work_under_the_id_of_a_forgotten_commit_comes_in(repo, old):
    imports(repo).ccr(old)
    repo.open().memory.forget("main/C005")
    replace_in(old / "branches/main/commits.md", "| Print a week", "| Draw the moon")
    assert imports(repo).ccr(old).imported == 1


def test_a_forgotten_turn_is_not_imported_again(repo):
    turns = repo.open().turns
    oid = turns.log(user="ZEBRA?", assistant="Yes", session="talk").id
    turns.log(user="More?", assistant="No", session="talk")
    exported = repo.write("../talk.json", turns.export("talk", format="json"))
    repo.open().recall.forget(oid)
    opened = repo.open()
    assert opened.turns.import_file(exported).to_json()["imported"] == 0
    assert "that you forgot here" in opened.store.reporter.messages[0]
    assert "ZEBRA" not in json.dumps([entry.to_json() for entry in opened.turns.history("talk")])


def test_a_purged_fact_and_its_source_stay_out_of_a_second_import(repo, tmp_path):
    bundle = Sketch().claim("a", "region", "east").claim("b", "size", "9").verified(tmp_path / "b")
    repo.open().facts.import_bundle(bundle)
    repo.open().purge(repo.open().facts.get("region").id)
    opened = repo.open()
    assert opened.facts.import_bundle(bundle).to_json()["imported"] == 0
    assert "which you purged here" in opened.store.reporter.messages[0]
    assert [entry.key for entry in opened.facts.find()] == ["size"]
