"""What an earlier release stored still opens whole, and gives the answers that it gave then."""

import shlex
import shutil
import sys

import pytest
from compat.frozen import (
    FROZEN,
    STORES,
    all_record_types,
    answer,
    answers_of,
    differences,
    stored_records,
    thawed,
)
from compat.program import ask
from support import Repo, run


@pytest.fixture(params=STORES)
def name(request):
    return request.param


@pytest.fixture
def project(name, tmp_path):
    with thawed(name, tmp_path) as opened:
        yield opened


def wrong_answers(name, project, *starts):
    return [
        f"`{question}`: {difference}"
        for question, frozen in answers_of(name)["answers"].items()
        if question.startswith(starts or "")
        for difference in differences(frozen, answer(project, shlex.split(question)))
    ]


@pytest.mark.parametrize("caches", ["kept", "deleted"])
def test_the_answers_are_those_of_the_release_that_made_it(name, project, caches):
    if caches == "deleted":
        found = list(project.path.parent.glob("**/chimera/cache"))
        assert len(found) == 3
        for folder in found:
            shutil.rmtree(folder)
    wrong = wrong_answers(name, project)
    assert not wrong, "\n".join([f"The frozen store {name} answers differently:", *wrong])


def test_every_record_type_is_frozen(tmp_path):
    held = set()
    for name in STORES:
        with thawed(name, tmp_path / name) as project:
            held |= {fields["type"] for fields in stored_records(project).values()}
    missing = sorted(all_record_types().keys() - held)
    assert not missing, (
        f"No frozen store holds {missing}. Add them to fixtures/frozen/story.py, then freeze a "
        "new store beside the others: python fixtures/frozen/make.py NAME"
    )


def test_it_takes_new_records_and_syncs_with_a_new_clone(name, project, tmp_path):
    before, (objects, _) = stored_records(project), project.formats()
    remote = Repo.init(tmp_path / "remote.git", "--bare", f"--object-format={objects}")
    project.git("push", "-q", "origin", "main")
    assert ask(project.path, "sync").exit == 0
    clone = remote.clone(tmp_path / "clone")
    assert ask(clone.path, "sync").exit == 0
    shared = ("gate", "log", "fact", "memory log", "memory discussions", "errata", "report")
    assert not wrong_answers(name, clone, *shared)

    for repo, word in ((project, "old"), (clone, "new")):
        repo.wrap("echo", word)
        repo.open().memory.commit(f"From the {word} one")
        repo.open().facts.set(f"added.{word}", word, scope="project")
        repo.open().playbook.add(f"Advice of the {word} one")
    project.open().turns.log(user="More?", assistant="Yes.", session="chat-1")
    project.open().map.scan()
    project.open().playbook.add("For all projects", scope="global")
    for repo in (project, clone, project):
        assert ask(repo.path, "sync").exit == 0

    verified = ask(project.path, "verify").json
    assert (verified["errors"], verified["warnings"]) == ([], [])
    assert project.git("for-each-ref", "refs/chimera") == remote.git("for-each-ref", "refs/chimera")
    assert project.open().facts.get("added.new").value == "new"
    assert [entry.turn.number for entry in project.open().turns.history("chat-1")] == [1, 2]
    assert before.items() < stored_records(project).items()


def test_a_store_is_never_replaced():
    done = run([sys.executable, FROZEN / "make.py", STORES[0]], None, code=1)
    assert "is frozen" in done.stderr


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ({"a": [1, {"b": True, "new": 1}], "more": 2}, []),
        ({"a": [1, {}]}, [".a[1].b is gone"]),
        ({"a": [1, {"b": 1}]}, [".a[1].b was True, and is 1"]),
        ({"a": [1]}, [".a had 2 items, and has 1"]),
    ],
)
def test_only_new_keys_are_no_difference(now, found):
    assert list(differences({"a": [1, {"b": True}]}, now)) == found
