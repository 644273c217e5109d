import json
from datetime import UTC, datetime, timedelta

import pytest

from git_chimera.errors import BadInputError, ChimeraError, NotFoundError, RefusedError
from git_chimera.playbook.records import BulletRecord
from git_chimera.playbook.requests import parse_batch
from git_chimera.settings import data_home
from git_chimera.store.schema import Origin, timestamp


@pytest.fixture
def playbook(repo):
    return repo.open().playbook


def rate(playbook, bullet, tag, times=1, **more):
    return playbook.rate([{"id": bullet.id, "tag": tag, **more}] * times)


def in_days(days):
    return datetime.now(UTC).date() + timedelta(days)


def test_the_command_line(repo):
    made = repo.json("playbook", "add", "Use cents", "--section", "mistakes", "--trigger", "prices")
    for _ in range(2):
        repo.chimera("playbook", "rate", made["id"][:6], "helpful", "--key", "run-1")
    (shown,) = repo.json("playbook", "show", "--as-of", str(in_days(30)))["bullets"]
    assert (shown["helpful"], shown["section"]) == (1, "COMMON MISTAKES TO AVOID")
    assert shown["weight"] == shown["score"] == pytest.approx(0.2146, abs=1e-4)
    batch = json.dumps([{"type": "UPDATE", "bullet_id": made["id"], "content": "a\x1b[2J\nb"}])
    repo.chimera("playbook", "apply", "-", input=batch)
    details = repo.chimera("playbook", "show", made["id"]).stdout
    assert "\x1b" not in details
    assert "content: Use cents" in details
    assert repo.json("playbook", "rate", "ffff", "helpful", code=1)["error"]["code"] == "UNKNOWN_ID"
    assert repo.open().verify().to_json()["errors"] == []


def test_decay_runs_from_the_last_use(repo, playbook):
    bullet = playbook.add("Use cents")
    weights = [playbook.get(bullet.id, as_of=in_days(days)).weight for days in (0, 30, 90)]
    assert [round(weight, 2) for weight in weights] == [1, 0.21, 0.01]
    assert playbook.show(as_of=in_days(-1)).bullets == []
    then = timestamp(datetime.now(UTC) - timedelta(30))
    old = BulletRecord(origin=Origin("ccr", "str-1"), at=then, section="OTHERS", content="Old")
    repo.open().store.append("playbook", [old], "Import")
    assert round(playbook.get("str-1").weight, 2) == 0.21
    assert playbook.rate([{"id": "str-1", "tag": "neutral"}]).bullets[0].weight == 1


def test_a_batch_runs_grouped_and_a_merge_pools(playbook):
    one, two = playbook.add("One", trigger="a"), playbook.add("Two", trigger="b", action="c")
    gone = playbook.add("Three")
    rate(playbook, one, "helpful", weight=0.5)
    rate(playbook, two, "harmful", failure_lesson={"failure_point": "broke"})
    applied = playbook.apply(
        [
            {"type": "REMOVE", "bullet_id": gone.id},
            {"type": "merge", "bullet_id": one.id, "merge_target": two.id},
            {"type": "UPDATE", "bullet_id": gone.id, "content": "Last words"},
            {"type": "UPDATE", "bullet_id": one.id, "section": "code", "content": ""},
        ]
    )
    assert [change.type for change in applied.changes] == ["UPDATE", "UPDATE", "MERGE", "REMOVE"]
    (merged,) = playbook.bullets()
    assert (merged.id, merged.content, merged.trigger, merged.action) == (
        one.id,
        "One",
        "a; b",
        "c",
    )
    assert (merged.helpful, merged.harmful, merged.score, merged.conflicts) == (1, 1, -0.5, {})
    assert merged.lessons[0].lesson.failure_point == "broke"
    assert playbook.get(two.id[:8]).id == one.id
    with pytest.raises(RefusedError, match="archived"):
        rate(playbook, gone, "helpful")
    playbook.restore(gone.id)
    assert playbook.get(gone.id).content == "Last words"
    assert len(playbook.bullets()) == 2


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (
            {"type": "UPDATE", "bullet_id": "ffff", "content": "x"},
            "operation 2 .*no project bullet",
        ),
        ({"type": "UPSERT"}, "operation 2 has the unknown type 'UPSERT'"),
        ({"type": "ADD", "content": " "}, "needs `content`"),
        ({"type": "ADD", "content": 3}, "must be text"),
        ({"type": "ADD", "content": "x", "triger": "y"}, "unknown key, 'triger'"),
        ({"type": "ADD", "content": "x" * 20_001}, "the limit is 20,000"),
        ("ADD", "not an object"),
    ],
)
def test_a_bad_operation_stores_nothing(repo, playbook, bad, message):
    with pytest.raises(ChimeraError, match=message):
        playbook.apply([{"type": "ADD", "content": "Fine"}, bad])
    assert repo.open().store.tips() == {}


def test_a_dry_run_and_a_read_make_nothing(repo, playbook):
    for scope in ("project", "global"):
        applied = playbook.apply([{"type": "ADD", "content": "x"}], scope=scope, dry_run=True)
        assert [(change.id, change.content) for change in applied.changes] == [(None, "x")]
    assert playbook.bullets() == []
    assert not data_home().exists()


@pytest.mark.parametrize(
    "data",
    [
        b'\xef\xbb\xbf[{"a": 1},\r\n{"a": 2}]',
        '{"Operations": [{"a": 1}, {"a": 2}]}'.encode("utf-16"),
        b'```json\n[{"a": 1}, {"a": 2}]\n```\n',
        b'{"a": 1}\n\n{"a": 2}\n',
    ],
)
def test_forms_of_a_batch(data):
    assert parse_batch(data, "f") == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize("bad", [{"weight": 2}, {"weight": float("nan")}, {"tag": "great"}])
def test_a_bad_rating_stores_none(playbook, bad):
    good = {"id": playbook.add("x").id, "tag": "helpful"}
    with pytest.raises(BadInputError):
        playbook.rate([good, good | bad])
    assert playbook.bullets()[0].helpful == 0


def test_ranking_for_a_task_within_a_budget(playbook):
    star = playbook.add("Write the changelog last")
    cents = playbook.add("Keep amounts in integer cents", trigger="parsing prices")
    bad = playbook.add("Parse prices with float()")
    rate(playbook, star, "helpful", 5)
    rate(playbook, bad, "harmful", 2)
    task = "parse the supplier's price list"
    assert [b.id for b in playbook.show(task=task).bullets] == [cents.id, bad.id]
    assert [b.id for b in playbook.best(task)] == [cents.id, star.id]
    assert [b.id for b in playbook.best()] == [star.id, cents.id]
    assert [b.id for b in playbook.best(task, budget=20)] == [cents.id]
    assert playbook.best(budget=3) == []


def test_similar_merges_twins_but_not_opposites_nor_across_scopes(playbook):
    text = "Always run the database migrations before the integration tests"
    first, twin = playbook.add(text), playbook.add(text + " run")
    playbook.add(text.replace("Always", "Never"))
    playbook.add(text, scope="global")
    playbook.add("Keep amounts in cents")
    rate(playbook, twin, "helpful")
    assert len(playbook.similar()) == 6
    merged = [pair for pair in playbook.similar(merge_above=0.6) if pair.merged]
    assert [(pair.keep.id, pair.other.id) for pair in merged] == [(twin.id, first.id)]
    assert len(playbook.bullets()) == 4


def test_lessons_become_bullets_once_and_a_prune_can_be_undone(playbook):
    bad, mixed = playbook.add("Cache everything"), playbook.add("Cache a little")
    lesson = {"prevention_principle": "Plan invalidation", "task_context": "adding a cache"}
    rate(playbook, bad, "harmful", 3, lesson=lesson)
    rate(playbook, mixed, "harmful", 3)
    rate(playbook, mixed, "helpful", 4)
    assert playbook.learn().changes == []
    pruned = playbook.prune()
    assert pruned.ids("REMOVE") == [bad.id]
    (learnt,) = map(playbook.get, pruned.ids("ADD"))
    assert (learnt.content, learnt.trigger) == ("Plan invalidation", "adding a cache")
    assert playbook.prune().changes == []
    playbook.evolve(settings={"max_characters": 70})
    assert playbook.prune().ids("REMOVE") == [learnt.id]
    assert playbook.prune(undo=True).ids("RESTORE") == [learnt.id]
    assert playbook.prune(undo=True).ids("RESTORE") == [bad.id]
    with pytest.raises(NotFoundError):
        playbook.prune(undo=True)


def test_a_recurring_pattern_is_promoted_once(repo, playbook):
    memory = repo.open().memory
    for title in ("Fix the parser", "Speed up search", "Write the manual"):
        memory.commit(title, patterns=["Pin the locale in tests", f"{title} alone"])
    (oid,) = playbook.promote().ids("ADD")
    assert playbook.get(oid).content == "Pin the locale in tests"
    playbook.apply([{"type": "UPDATE", "bullet_id": oid, "content": "Set LC_ALL"}])
    assert playbook.promote().changes == []


def test_evolve_proposes_applies_and_rolls_back(repo, playbook):
    texts = [f"Docker image layers {word}" for word in ("cache", "grow", "leak")]
    playbook.apply([{"type": "ADD", "section": "oth", "content": text} for text in texts])
    rate(playbook, playbook.add("Bad"), "harmful")
    first = playbook.evolve()
    assert [proposal.kind for proposal in first.proposals] == ["ADD_SECTION", "ADJUST_PRUNING"]
    assert first.health.overall == pytest.approx(0.25 * (0.8113 + 0.25) + 0.15 * 0.25 + 0.1, 1e-3)
    playbook.evolve(apply=1)
    assert len(playbook.show(section="DOCKER IMAGE LAYERS").bullets) == 3
    assert playbook.evolve(settings={"decay_rate": "0.5"}).version == 3
    assert playbook.show(as_of=in_days(2)).bullets[0].weight == 0.25
    assert playbook.evolve(rollback=True).settings.decay_rate == 0.95
    assert playbook.evolve(rollback=True).settings == first.settings
    assert len(playbook.show(section="OTHERS").bullets) == 3
    for wrong in ({"rollback": True}, {"apply": 9}, {"settings": {"decay_rate": "nan"}}):
        with pytest.raises(ChimeraError):
            playbook.evolve(**wrong)
    assert repo.open().verify().to_json()["errors"] == []


def test_global_bullets_stay_out_of_the_project_until_moved(repo, playbook):
    mine = playbook.add("My private habit", scope="global")
    rate(playbook, mine, "harmful", lesson={"prevention_principle": "A private lesson"})
    rate(playbook, mine, "helpful", 2)
    playbook.prune("project")
    playbook.export()
    assert [bullet.scope for bullet in playbook.bullets()] == ["global"]
    assert "private" not in repo.git("cat-file", "--batch-all-objects", "--batch")
    assert "private" not in (repo.path / "AGENTS.md").read_text()
    for to in ("project", "global"):
        moved = playbook.move(mine.id, to)
        assert (moved.scope, moved.helpful, moved.harmful, len(moved.lessons)) == (to, 2, 1, 1)
        assert playbook.bullets() == [playbook.get(mine.id)] == [moved]


def test_odd_text_and_broken_records(repo, playbook):
    bullet = playbook.add("caf\udce9 ghp_" + "a" * 30)
    assert bullet.content == "caf\udce9 [REDACTED:github-token]"
    stamp = {"v": 1, "at": "2026-13-45T00:00:00Z", "bullet_id": bullet.id}
    records = [
        {"type": "rating", "tag": "helpful", "weight": 1e9},
        {"type": "bullet_edit", "absorbs": ["nothing"], "retires": [bullet.id]},
        {"type": "bullet", "content": 7},
    ]
    repo.forge("playbook", {f"00{n}.json": stamp | one for n, one in enumerate(records)})
    opened = repo.open()
    assert [(b.content, b.helpful) for b in opened.playbook.best("caf\udce9")] == [
        (bullet.content, 0)
    ]
    assert len(opened.store.reporter.messages) == 2
