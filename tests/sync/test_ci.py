"""The gate in clones like those that GitHub Actions and GitLab CI make."""

import json
import os
import re
import shutil
import sysconfig
from pathlib import Path

import pytest
import yaml
from support import ROOT, Repo, run


def documented(kind):
    blocks = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())
    return [block for block in blocks if ("runs-on" in block) == (kind == "github")]


@pytest.fixture
def pull_request(team):
    """A checked change whose base has moved on, and a one-commit clone of the test merge."""
    dev = team.dev
    head = team.change()
    dev.open().check()
    dev.git("checkout", "-q", "main")
    dev.write("other.txt", "meanwhile")
    base = dev.commit()
    dev.git("checkout", "-q", "--detach")
    dev.git("merge", "-q", "--no-edit", head)
    dev.git("push", "-q", "origin", "main", "HEAD:refs/pull/1/merge", "change:refs/pull/1/head")
    clone = Repo.init(team.folder / "ci")
    clone.git("remote", "add", "origin", team.remote.path.as_uri())
    clone.git("fetch", "-q", "--depth=1", "origin", "refs/pull/1/merge")
    clone.git("checkout", "-q", "FETCH_HEAD")
    return clone, head, base


def github(team, pull_request, source=None):
    clone, head, base = pull_request
    sides = {"head": (head, source or team.remote), "base": (base, team.remote)}
    described = {
        side: {"sha": sha, "repo": {"clone_url": r.path.as_uri()}}
        for side, (sha, r) in sides.items()
    }
    (team.folder / "event.json").write_text(json.dumps({"pull_request": described}))
    return {
        "GITHUB_EVENT_PATH": str(team.folder / "event.json"),
        "GITHUB_SHA": clone.git("rev-parse", "HEAD"),
    }


def test_the_actions_steps(team, pull_request):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    install, step = action["runs"]["steps"]
    inputs = {
        name: action["inputs"][value.split(".")[1][:-3]]["default"]
        for name, value in step["env"].items()
    }
    files = {name: team.folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    env = {**inputs, **github(team, pull_request), "RUNNER_TEMP": str(team.folder)}
    env |= {name: str(path) for name, path in files.items()}
    # Without a network: the dependencies, and the tools to build with, are our own.
    env |= {"PYTHONPATH": sysconfig.get_path("purelib"), "GITHUB_ACTION_PATH": str(ROOT)}
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    run(["bash", "-eo", "pipefail", "-c", install["run"]], None, env=env | offline)

    def play(code, **more):
        return run(
            ["bash", "-eo", "pipefail", "-c", step["run"]],
            pull_request[0].path,
            env=env | more,
            code=code,
        )

    assert "::error title=test is MISSING::" in play(1).stdout
    play(0, FAIL="false")
    team.dev.open().sync.sync()
    assert "behind the base" in play(0).stdout
    assert files["GITHUB_OUTPUT"].read_text().split() == [
        "status=FAIL",
        "status=FAIL",
        "status=PASS",
    ]
    assert f"## PASS: commit {pull_request[1][:10]}" in files["GITHUB_STEP_SUMMARY"].read_text()


def test_a_forks_evidence_is_fetched_from_the_fork(team, pull_request):
    fork = Repo.init(team.folder / "fork.git", "--bare")
    team.dev.open().sync.push(str(fork.path))
    report = pull_request[0].json("gate", "--fetch", "origin", env=github(team, pull_request, fork))
    assert (report["commit"], report["base"], report["behind_base"]) == (*pull_request[1:], True)


def test_the_gitlab_snippet_reads_the_policy_from_the_targets_tip(team, pull_request):
    clone, head, base = pull_request
    team.dev.open().sync.sync()
    env = {
        "CI_COMMIT_SHA": clone.git("rev-parse", "HEAD"),
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": head,
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": team.dev.git("rev-parse", "main~"),
    }
    job = yaml.safe_load(documented("gitlab")[0])["evidence"]
    assert (
        f"by the policy of {base[:10]}"
        in run(["sh", "-ec", "\n".join(job["script"])], clone.path, env=env).stdout
    )
    assert 'failures="0"' in (clone.path / job["artifacts"]["reports"]["junit"]).read_text()


def test_with_a_base_given_the_head_is_still_found(team, pull_request):
    clone, head, _ = pull_request
    team.dev.open().sync.sync()
    env = github(team, pull_request)
    assert (
        clone.json("gate", "--base", "origin/main", "--fetch", "origin", env=env)["commit"] == head
    )


def test_outside_ci_the_base_must_be_named(team):
    assert "--base" in team.dev.chimera("gate", code=2).stderr


def test_actionlint_accepts_the_documented_workflows(repo):
    actionlint = shutil.which("actionlint") or shutil.which(
        "actionlint", path=os.environ.get("TEST_NEWEST_GIT", "")
    )
    if actionlint is None:
        pytest.skip("needs actionlint")
    shutil.copy(ROOT / "action.yml", repo.write("action/action.yml", ""))
    for number, workflow in enumerate(documented("github")):
        repo.write(
            f".github/workflows/{number}.yml",
            re.sub(r"OWNER/git-chimera@\w+", "./action", workflow),
        )
    assert list(Path(repo.path, ".github/workflows").iterdir())
    run([actionlint], repo.path)
