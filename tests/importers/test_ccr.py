import json
import sqlite3
from contextlib import closing

import pytest
from importers.stores import (
    RESAVES,
    SECRET,
    all_objects,
    contents,
    copy_store,
    execute,
    imports,
    replace_in,
    resave,
)
from support import SHARED, Repo

from git_chimera.memory.branch_view import BranchView
from git_chimera.memory.index import MEMORIES
from git_chimera.memory.records import Commit, Decision, Summary
from git_chimera.playbook.reader import PlaybookReader

MAIN_TITLES = [
    "Parse tide tables",
    "Quote | a header, Öresund",
    "Merge: spline (failure)",
    "Use a cosine",
    "Print a week",
]


@pytest.fixture
def old(tmp_path):
    return copy_store("ccr-files", tmp_path / "old" / ".ccr")


def remembered(repo, kind, branch=None):
    """What stands, by old id, oldest first."""
    store = repo.open().store
    found = store.cache.query(lambda db: list(BranchView(store, db, branch).newest(kind)), MEMORIES)
    return {entry.record.origin.id: entry for entry in reversed(found)}


def bullets(repo, scope="project", **options):
    return {
        one.old_ids[0]: one for one in PlaybookReader(repo.open().store, scope).bullets(**options)
    }


@pytest.mark.parametrize("backend", ["files", "sqlite"])
def test_everything_comes_over(repo, tmp_path, sealed_home, backend):
    old = copy_store(f"ccr-{backend}", tmp_path / "old" / ".ccr")
    copy_store(f"ccr-{backend}-global", sealed_home / ".ccr")
    before = contents(old)
    report = repo.json("import", "ccr", old.parent)
    assert (report["skipped"], report["active_branch"], contents(old)) == ([], "moon", before)

    commits = remembered(repo, Commit)
    titles = [entry.record.title for name, entry in commits.items() if name.startswith("main/")]
    assert (titles, len(commits)) == (MAIN_TITLES, 7)
    first, quoting = commits["main/C001"].record, commits["main/C002"].record
    assert first.what == "Reads the harbour file:\n- date\n- height"
    assert (first.at, first.agent_id) == ("2026-12-25T06:39:00.000000Z", "night-agent")
    assert quoting.what.endswith("| branch:main | Not a commit\n---\nand went on")
    assert (quoting.ci, quoting.patterns[1]) == ({"run": "7"}, "Name the time zone")
    assert commits["main/C004"].record.related == (commits["main/C001"].id,)
    tried = commits["spline/C001"]
    assert tried.failed
    assert tried.record.experiment.metrics == {"error_mm": 31.5, "points": 96, "note": "noisy, wet"}
    assert set(commits) - set(remembered(repo, Commit, "main")) == {"moon/C001"}
    assert set(remembered(repo, Commit, "spline")) == {"main/C001", "main/C002", "spline/C001"}
    decision = remembered(repo, Decision)["main/D001"].record
    assert (decision.rationale, decision.related) == (
        "No rounding\nat all",
        (commits["main/C001"].id,),
    )
    assert set(remembered(repo, Summary)) == {"main/S001", "phase/P001", "overview"}

    helped, harmed = bullets(repo)["str-00001"], bullets(repo)["heu-00002"]
    assert (helped.helpful, helped.weighted_helpful, helped.trigger) == (2, 1.5, "storing a height")
    assert (harmed.harmful, harmed.lessons[0].lesson.counterfactual) == (1, "Use a cosine")
    assert list(bullets(repo, archived=True)) == ["mis-00003"]
    assert bullets(repo, "global")["oth-00001"].helpful == 1

    assert repo.open().memory.scratch.get("harbour").value == "Kiel"
    assert [entry.turn.assistant for entry in repo.open().turns.history()] == [
        "At 06:40.",
        "At 12:55.",
    ]
    public = all_objects(repo)
    assert "high water" in all_objects(repo, ".git/chimera/private.git")
    assert not any(text in public for text in (SECRET, "high water", "Read the error", "Kiel"))
    assert repo.open().verify().findings == []
    assert imports(repo).ccr(old).imported == 0


def test_a_dry_run_counts_the_same_and_makes_no_store(repo, old, sealed_home):
    copy_store("ccr-files-global", sealed_home / ".ccr")
    planned, store = imports(repo).ccr(old, dry_run=True), repo.open().store
    assert (store.tips(), store.has_private, list(sealed_home.rglob("global.git"))) == (
        {},
        False,
        [],
    )
    assert imports(repo).ccr(old, with_global=False).imported == planned.imported - 2
    assert imports(repo).ccr(sealed_home / ".ccr").new == {"bullet": 1, "rating": 1}


def test_both_backends_in_one_store_are_joined_by_content(repo, old):
    copy_store("ccr-sqlite", old.parent / "second")
    (old.parent / "second/memory.db").rename(old / "memory.db")
    execute(
        old / "memory.db",
        "UPDATE commits SET raw_block = replace(raw_block, 'Print a week', 'Print a month');"
        "UPDATE playbook_bullets SET helpful = 5, weighted_helpful = 4.5,"
        " last_updated = '2027-01-01'"
        " WHERE id = 'str-00001'",
    )
    imports(repo).ccr(old)
    commits = remembered(repo, Commit)
    assert len(commits) == 8
    assert [commits[n].record.title for n in ("main/C005", "main/C005~2")] == [
        "Print a week",
        "Print a month",
    ]
    assert (len(bullets(repo)), bullets(repo)["str-00001"].weighted_helpful) == (2, 4.5)
    assert len(remembered(repo, Decision)) == 1
    assert imports(repo).ccr(old).imported == 0


def test_a_rerun_follows_folds_edits_and_counters(repo, old):
    imports(repo).ccr(old)
    replace_in(old / "branches/main/commits.md", "| Print a week", "| Print a week + Print a day")
    replace_in(old / "playbook.txt", "helpful=2", "helpful=6")
    replace_in(old / "playbook.txt", "in millimetres", "in whole millimetres\nand never in feet")
    replace_in(old / "playbook.txt", "Smooth every curve", "An id that ccr gave out twice")
    (old / "overview.md").write_text("Tides now prints days.")
    imports(repo).ccr(old)
    assert "main/C005" not in remembered(repo, Commit)
    assert remembered(repo, Commit)["main/C005~2"].record.title == "Print a week + Print a day"
    assert "overview" not in remembered(repo, Summary)
    edited = bullets(repo)["str-00001"]
    assert (edited.helpful, edited.conflicts) == (6, {})
    assert edited.content == "Keep heights in whole millimetres\nand never in feet"
    assert set(bullets(repo)) == {"str-00001", "heu-00002", "heu-00002~2"}
    assert imports(repo).ccr(old).imported == 0
    assert repo.open().verify().findings == []


@pytest.mark.parametrize("how", RESAVES)
def test_a_store_saved_anew_gives_the_same_records(repo, old, how):
    imports(repo).ccr(old)
    resave(old, how)
    report = imports(repo).ccr(old)
    assert (report.imported, report.skipped) == (0, [])


def test_wherever_the_journal_is_torn_the_commits_before_it_stay(repo, old):
    path = old / "branches/main/commits.md"
    text, importer = path.read_text(), imports(repo)
    for end in range(text.rindex("## [C001]"), len(text), 23):
        path.write_text(text[:end])
        report = importer.ccr(old, dry_run=True)
        assert report.new["memory"] + len(report.skipped) >= 6
        assert len(report.skipped) <= 1


def test_damaged_files_are_listed_and_the_rest_comes_over(repo, old):
    for name in ("patterns.json", "scratchpad.json", "metadata.yaml", "sessions.db"):
        (old / name).write_text("{[ not this" * 20)
    with (old / "playbook.txt").open("a") as file:
        file.write("\n[oth-00009] helpf")
    report = imports(repo).ccr(old)
    places = {skipped.place.partition(":")[0] for skipped in report.skipped}
    assert places == {
        "patterns.json",
        "scratchpad.json",
        "metadata.yaml",
        "sessions.db",
        "playbook.txt",
    }
    assert (len(report.skipped), report.new["memory"], report.new["bullet"]) == (5, 7, 3)


def test_a_bad_value_beside_a_bullet_does_not_cost_the_bullet(repo, old):
    replace_in(old / "failure_lessons.json", "1.5", '"n/a"')
    replace_in(old / "failure_lessons.json", '"curves"', "null")
    (skipped,) = imports(repo).ccr(old).skipped
    assert skipped.place == "failure_lessons.json:str-00001"
    assert (bullets(repo)["str-00001"].helpful, len(bullets(repo)["heu-00002"].lessons)) == (2, 1)


def test_archives_written_summaries_loose_patterns_and_odd_names(repo, old):
    journal = (old / "branches/main/commits.md").read_text()
    start = journal.rindex("## [C001]")
    (old / "archive").mkdir()
    (old / "archive/2026-12-26_main.md").write_text(journal[start:])
    (old / "branches/main/commits.md").write_text(
        journal[:start].replace("Summary\n", "Summary\nIn short. ", 1)
    )
    replace_in(old / "patterns.json", "Name the time zone", "A pattern of a lost commit")
    (old / "branches/moon").rename(old / "branches/Full Moon")
    (old / "playbook_schema.json").write_text('{"current": {"version": 3, "decay_rate": 0.9}}')
    reworded = {"original_what": "Cubic between readings", "evolved_what": "A cubic spline"}
    (old / "evolved_summaries.json").write_text(json.dumps({"evolved": {"C001": reworded}}))
    imports(repo).ccr(old)
    commits = remembered(repo, Commit)
    assert commits["main/C001"].record.title == MAIN_TITLES[0]
    assert commits["pattern/P002"].record.patterns == ("A pattern of a lost commit",)
    assert commits["Full Moon/C001"].record.branch == "full-moon"
    assert commits["spline/C001~2"].record.what == "A cubic spline"
    assert remembered(repo, Summary)["main/rolling"].record.content.startswith("In short.")
    assert PlaybookReader(repo.open().store, "project").settings.decay_rate == 0.9
    assert imports(repo).ccr(old).imported == 0


def test_the_scratchpad_keeps_newer_values_and_drops_expired_ones(repo, old):
    entries = {
        "kept": {"value": "old", "updated_at": "2020-01-01T00:00:00"},
        "expired": {"value": "gone", "expires_at": "2020-01-01T00:00:00"},
        "timed": {"value": "soon", "expires_at": "2090-01-01T00:00:00+00:00"},
    }
    (old / "scratchpad.json").write_text(json.dumps({"entries": entries}))
    scratch = repo.open().memory.scratch
    scratch.set("kept", "new")
    places = {skipped.place for skipped in imports(repo).ccr(old).skipped}
    assert places == {"scratchpad.json:kept", "scratchpad.json:expired"}
    assert (scratch.get("kept").value, scratch.get("timed").expires_at[:10]) == (
        "new",
        "2090-01-01",
    )


def test_turns_still_in_the_write_ahead_log_come_over(repo, old):
    with closing(sqlite3.connect(old / "sessions.db", isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(
            "INSERT INTO turns (session_id, turn_number, user_message) VALUES ('s', 1, 'new')"
        )
        before = contents(old)
        assert imports(repo).ccr(old).new["turn"] == 3
        assert contents(old) == before


def test_two_clones_that_import_one_store_count_it_once(repo, old, tmp_path):
    other = Repo.init(tmp_path / "other")
    imports(repo).ccr(old)
    imports(other).ccr(old)
    repo.pull_logs(other)
    assert (len(remembered(repo, Commit)), bullets(repo)["str-00001"].helpful) == (7, 2)


@pytest.mark.skipif(not (SHARED / "stores").is_dir(), reason="needs the sample stores")
def test_the_sample_store(repo):
    expected = json.loads((SHARED / "stores/ccr-memory/expected.json").read_text())
    report = imports(repo).ccr(SHARED / "stores/ccr-memory/dot-ccr")
    assert (report.skipped, report.new["turn"]) == ([], expected["counts"]["turns"])
    commits = {name: entry.record for name, entry in remembered(repo, Commit).items()}
    assert {name: commit.title for name, commit in commits.items()} == {
        f"{branch}/{commit['id']}": commit["title"]
        for branch, about in expected["branches"].items()
        for commit in about["commits"]
    }
    for one in expected["experiments"]:
        assert commits[f"{one['branch']}/{one['commit']}"].experiment.metrics == one["metrics"]
    assert len(remembered(repo, Decision, "main")) == expected["counts"]["discussions"]
    for one in expected["playbook"]:
        bullet = bullets(repo)[one["id"]]
        assert (bullet.content, bullet.helpful, bullet.harmful) == (
            one["content"],
            one["helpful"],
            one["harmful"],
        )
    assert bullets(repo)["code-00002"].weighted_helpful == 0.5


def test_what_was_deleted_here_stays_deleted(repo, old):
    imports(repo).ccr(old)
    opened = repo.open()
    opened.turns.delete(opened.turns.history()[0].id)
    opened.memory.scratch.clear()
    report = imports(repo).ccr(old)
    assert (report.imported, [one.reason[:9] for one in report.skipped]) == (0, ["2 records"])
    assert (len(repo.open().turns.history()), opened.memory.scratch.notes()) == (1, [])

    replace_in(old / "scratchpad.json", "Kiel", "Bremen")
    assert imports(repo).ccr(old).new == {"scratchpad_note": 1}
    (repo.open().store.folder / "imported-from-ccr").unlink()
    assert imports(repo).ccr(old).new == {"turn": 1}


def test_a_note_keeps_its_time(repo, old):
    entries = {"harbour": {"value": "Kiel", "updated_at": "2020-01-01T00:00:00"}}
    (old / "scratchpad.json").write_text(json.dumps({"entries": entries}))
    imports(repo).ccr(old)
    assert repo.open().memory.scratch.get("harbour").updated_at == "2020-01-01T00:00:00.000000Z"


def test_nothing_is_dropped_without_a_word(repo, old):
    patterns = {"P001": {"text": "Name the time zone", "success_count": 3}, "P002": {}}
    (old / "patterns.json").write_text(json.dumps({"patterns": patterns}))
    reworded = {"original_what": "Of a lost commit", "evolved_what": "Reworded"}
    (old / "evolved_summaries.json").write_text(json.dumps({"evolved": {"C009": reworded}}))
    (old / "branches/moon/summary.md").write_text("## Key Decisions\n- Count in lunar days\n")
    report = imports(repo).ccr(old)
    assert [one.place for one in report.skipped] == [
        "patterns.json:P002",
        "evolved_summaries.json:C009",
    ]
    derived = dict(report.derived)
    assert derived["patterns.json:P001"].startswith("successes 3, failures 0")
    assert "decay_step=0.002" in derived["failure_lessons.json:personal_decay_rate"]
    assert "lunar days" in remembered(repo, Summary)["moon/key-decisions"].record.content
    first = json.loads(repo.git("show", remembered(repo, Commit)["main/C001"].id))
    journal = (old / "branches/main/commits.md").read_text()
    assert first["admission_score"] == float(journal.rpartition("**Score**:")[2].split()[0])


def test_teammates_whose_stores_use_the_same_ids_can_both_rerun(repo, old, tmp_path):
    other, theirs = Repo.init(tmp_path / "other"), copy_store("ccr-files", tmp_path / "theirs")
    replace_in(theirs / "branches/main/commits.md", "| Print a week", "| Draw a chart")
    replace_in(theirs / "playbook.txt", "Keep heights in millimetres", "Label both axes")
    replace_in(theirs / "playbook.txt", "helpful=2", "helpful=7")
    imports(repo).ccr(old)
    imports(other).ccr(theirs)
    repo.pull_logs(other)
    assert (imports(repo).ccr(old).imported, imports(repo).ccr(theirs).imported) == (0, 0)

    replace_in(old / "playbook.txt", "helpful=2", "helpful=3")
    replace_in(theirs / "playbook.txt", "helpful=7", "helpful=9")
    assert (imports(repo).ccr(old).imported, imports(repo).ccr(theirs).imported) == (1, 1)
    counts = {
        one.content: one.helpful for one in PlaybookReader(repo.open().store, "project").bullets()
    }
    assert (counts["Keep heights in millimetres"], counts["Label both axes"]) == (3, 9)
    assert repo.open().verify().findings == []


def test_a_branch_name_used_again_does_not_inherit_the_failure(repo, old):
    def prepend(branch, heading):
        block = f"## {heading}\n**What**: More\n**Why**: y\n**Files**: (none)\n**Next**: n\n\n---\n"
        path = old / f"branches/{branch}/commits.md"
        replace_in(path, "# Milestone Journal\n", f"# Milestone Journal\n\n{block}")

    imports(repo).ccr(old)
    prepend("spline", "[C002] 2026-12-26 09:00 | branch:spline | Fit it again")
    prepend("main", "[C006] 2026-12-26 09:00 | branch:main | Merge: spline (success)")
    assert imports(repo).ccr(old).new == {"memory": 2, "memory_branch": 1, "memory_merge": 1}
    commits = remembered(repo, Commit, "main")
    again = commits["spline/C002"]
    assert (commits["spline/C001"].failed, again.failed) == (True, False)
    assert again.record.branch == "spline.2"
    assert (imports(repo).ccr(old).imported, repo.open().verify().findings) == (0, [])
