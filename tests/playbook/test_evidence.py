from git_chimera.ledger.process.runner import DETACHED
from git_chimera.ledger.wrap import WrapOptions


def use(repo, bullet, script):
    options = WrapOptions(console=DETACHED, using=(bullet.id,))
    return repo.open().wrap(["sh", "-c", script], options).id


def runs(repo, bullet):
    evidence = repo.open().playbook.get(bullet.id).evidence
    kinds = (evidence.validated, evidence.contradicted, evidence.flaky)
    return [[run.claim_id for run in kind] for kind in kinds]


def test_runs_count_once_for_each_tree_and_outrank_ratings(repo):
    playbook = repo.open().playbook
    praised, proven = playbook.add("Praised"), playbook.add("Proven")
    playbook.rate([{"id": praised.id, "tag": "helpful"}] * 2)
    repo.chimera("wrap", "--using", proven.id[:6], "--", "true")
    passed = use(repo, proven, "true")
    assert [(b.id, b.helpful) for b in playbook.bullets()] == [(proven.id, 0), (praised.id, 2)]
    repo.write("app.py", "two")
    use(repo, proven, "true")
    failed = use(repo, proven, "false")
    repo.write("app.py", "three")
    flaky = use(repo, proven, "test -e ../seen")
    (repo.path.parent / "seen").touch()
    use(repo, proven, "test -e ../seen")
    use(repo, proven, "echo moved >> app.py")
    assert runs(repo, proven) == [[passed], [failed], [flaky]]
    repo.open().claims.label(failed, "invocation_artifact", "a typo")
    assert [len(kind) for kind in runs(repo, proven)] == [2, 0, 1]
    assert playbook.get(proven.id).evidence.uncounted == 2


def test_runs_follow_a_merge_and_a_move(repo):
    playbook = repo.open().playbook
    kept, absorbed = playbook.add("One", scope="global"), playbook.add("Two", scope="global")
    claim = use(repo, absorbed, "true")
    merge = {"type": "MERGE", "bullet_id": kept.id, "merge_target": absorbed.id}
    playbook.apply([merge], scope="global")
    assert runs(repo, playbook.move(kept.id, "project")) == [[claim], [], []]
    assert repo.open().verify().to_json()["errors"] == []


def test_an_unknown_bullet_stops_the_run_before_it_starts(repo):
    done = repo.chimera("wrap", "--using", "ffff", "--", "touch", "ran", code=2)
    assert "no bullet has the id 'ffff'" in done.stderr
    assert not (repo.path / "ran").exists()


def test_where_signatures_are_required_only_signed_runs_and_bullets_count(repo):
    unsigned = repo.open().playbook.add("Unsigned")
    use(repo, unsigned, "true")
    repo.chimera("key", "generate")
    repo.write(".chimera/allowed_signers", repo.chimera("key", "show").stdout)
    playbook = repo.open().playbook
    signed = playbook.add("Signed")
    use(repo, signed, "true")
    assert [bullet.id for bullet in playbook.best()] == [signed.id]
    assert runs(repo, unsigned) == [[], [], []]
    (run,) = playbook.get(signed.id).to_json()["evidence"]["validated"]
    assert run["signer"] == "test@example.org"
