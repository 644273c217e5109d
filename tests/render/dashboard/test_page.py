from reliability.ledgers import Ledger
from render.dashboard.projects import fill
from support import Repo

from git_chimera.render.dashboard import page
from git_chimera.render.dashboard.contents import gather
from git_chimera.render.dashboard.page import dashboard


def test_private_things_stay_out_unless_asked_for(repo, tmp_path):
    fill(repo, tmp_path)
    status = repo.git("status", "--porcelain")
    written = repo.json("dashboard")
    text = (repo.path / written["output"]).read_text()
    assert (written["bytes"], repo.git("status", "--porcelain")) == (len(text.encode()), status)
    assert not any(word in text for word in ("Whispered", "Personal habit", str(tmp_path)))
    assert "Whispered" in dashboard(repo.open(), include_turns=True)


def test_a_repository_without_commits_or_with_a_broken_policy_has_a_page(repo, tmp_path):
    assert "no commit to judge" in dashboard(Repo.init(tmp_path / "new").open(), include_turns=True)
    repo.write(".chimera/policy.toml", "[checks")
    assert "policy.toml" in dashboard(repo.open())


def test_lists_are_shortened_until_the_page_fits(repo, monkeypatch):
    Ledger(repo).add("F" * 220, stdout_excerpt="&" * 4000)
    assert "The page holds 200 of 220" in dashboard(repo.open())
    monkeypatch.setattr(page, "MAX_BYTES", 700_000)
    text = dashboard(repo.open())
    assert len(text.encode()) < 700_000
    assert "The page holds 50 of 220" in text


def test_a_branch_has_its_own_lane_from_its_fork_to_its_merge(repo, tmp_path):
    fill(repo, tmp_path)
    rows = gather(repo.open(), 50, include_turns=False)["graph"]
    assert [row[1:] for row in rows] == [
        (0, [], [0], 1, None),  # the merge
        (1, [0, 1], [0, 1], None, None),
        (1, [0, 1], [0], None, 0),  # the fork
        (0, [0], [0], None, None),
    ]
