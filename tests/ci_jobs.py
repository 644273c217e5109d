"""Clones and environments like those that GitHub Actions and GitLab CI give to a job."""

import json
import re

from support import ROOT, Repo

_ON_DEFAULT = "A scheduled or manual job on the default branch"
_ON_OTHER = "A scheduled or manual job on another branch"
_OTHER_PUSH = "A push of another branch or a tag"
#: Each kind of job, with its row in the table of docs/ci.md and the call that starts it.
JOBS = {
    "github_pull_request": ("GitHub pull request", lambda h: h.pull_request()),
    "github_fork": ("GitHub pull request", lambda h: h.pull_request(h.fork())),
    "github_queue": ("GitHub merge queue", lambda h: h.merge_queue()),
    "github_push_to_default": ("A push to the default branch", lambda h: h.push("heads/main")),
    "github_push": (_OTHER_PUSH, lambda h: h.push("heads/change")),
    "github_tag": (_OTHER_PUSH, lambda h: h.push("tags/main")),
    "github_schedule": (_ON_DEFAULT, lambda h: h.manual("main", {"schedule": "0 0 * * *"})),
    "github_manual_on_default": (_ON_DEFAULT, lambda h: h.manual("main")),
    "github_manual": (_ON_OTHER, lambda h: h.manual("change")),
    "gitlab_merge_request": ("GitLab merge request", lambda h: h.merge_request()),
    "gitlab_merged_results": ("GitLab merge request", lambda h: h.merge_request(merged=True)),
    "gitlab_fork": ("GitLab merge request, run in a fork", lambda h: h.merge_request(h.fork())),
    "gitlab_push_to_default": ("A push to the default branch", lambda h: h.pipeline("main")),
    "gitlab_push": (_OTHER_PUSH, lambda h: h.pipeline("change")),
    "gitlab_schedule": (_ON_DEFAULT, lambda h: h.pipeline("main", "schedule")),
    "gitlab_manual": (_ON_OTHER, lambda h: h.pipeline("change", "web")),
}


def documented(kind):
    blocks = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())
    return [block for block in blocks if ("runs-on" in block) == (kind == "github")]


class Host:
    """Plays the hosting service for a `Team`. Starting a job sets this process's environment."""

    def __init__(self, team, monkeypatch):
        self.team, self.dev, self._patch = team, team.dev, monkeypatch
        self.base = self.head = self.dev.git("rev-parse", "main")
        self.fetch_flags = []
        self.sends_records = True
        self._records_go_to = team.remote

    def honest(self):
        self.head = self.team.change()
        self.dev.wrap("grep", "-q", "good", "app.txt")
        return self.head

    def cheat(self):
        """Break the check, make the policy require `true` in its place, and record that pass."""
        self.dev.write(".chimera/policy.toml", '[checks.test]\nrun = ["true"]\n')
        self.head = self.team.change("bad\n")
        self.dev.wrap("true")
        return self.head

    def move_base(self, name, content):
        self.dev.git("checkout", "-q", "main")
        self.dev.write(name, content)
        self.base = self.dev.commit()
        self.dev.git("push", "-q", "origin", "main")

    def start(self, job):
        clone = JOBS[job][1](self)
        if self.sends_records:
            self.dev.open().sync.push(str(self._records_go_to.path))
        return clone

    def fork(self):
        """A fork that has the records, and whose own main is the change."""
        self._records_go_to = Repo.init(self.team.folder / "fork.git", "--bare")
        self.dev.git("push", "-q", self._records_go_to.path, f"{self.head}:refs/heads/main")
        return self._records_go_to

    def merge(self):
        self.dev.git("checkout", "-q", "--detach", self.base)
        self.dev.git("merge", "-q", "--no-ff", "--no-edit", self.head)
        return self.dev.git("rev-parse", "HEAD")

    def pull_request(self, fork=None):
        sides = {"head": (self.head, fork), "base": (self.base, None)}
        described = {
            side: {"sha": sha, "ref": "main", "repo": {"clone_url": self._url(repo)}}
            for side, (sha, repo) in sides.items()
        }
        return self._github(self.merge(), "refs/pull/1/merge", {"pull_request": described})

    def merge_queue(self, commit=None):
        """By default the queue rebases, and the change is on the base's tip already."""
        commit = commit or self.head
        group = {"head_sha": commit, "base_sha": self.base, "base_ref": "refs/heads/main"}
        return self._github(commit, "refs/heads/gh-readonly-queue/main/1", {"merge_group": group})

    def push(self, name):
        before = self.base if name == "heads/main" else "0" * len(self.base)
        return self._github(self.head, f"refs/{name}", {"ref": f"refs/{name}", "before": before})

    def manual(self, branch, event=None):
        ref = f"refs/heads/{branch}"
        return self._github(self.head, ref, event or {"ref": ref, "inputs": {}})

    def merge_request(self, fork=None, merged=False):
        described = {
            "PROJECT_ID": "1",
            "PROJECT_URL": self._url(),
            "SOURCE_PROJECT_URL": self._url(fork),
            "TARGET_BRANCH_NAME": "main",
            "DIFF_BASE_SHA": self.dev.git("merge-base", self.base, self.head),
            "SOURCE_BRANCH_SHA": self.head if merged else "",
            "TARGET_BRANCH_SHA": self.base if merged else "",
        }
        variables = {f"MERGE_REQUEST_{name}": value for name, value in described.items()}
        return self._gitlab(self.merge() if merged else self.head, "pipelines/1", variables, fork)

    def pipeline(self, branch, source="push"):
        before = self.base if (branch, source) == ("main", "push") else "0" * len(self.base)
        named = {"COMMIT_BRANCH": branch, "COMMIT_BEFORE_SHA": before, "PIPELINE_SOURCE": source}
        return self._gitlab(self.head, f"heads/{branch}", named)

    def _url(self, repo=None):
        return (repo or self.team.remote).path.as_uri()

    def _github(self, commit, ref, event):
        path = self.team.folder / "event.json"
        repository = {} if "schedule" in event else {"repository": {"default_branch": "main"}}
        path.write_text(json.dumps(event | repository))
        for name, value in {"EVENT_PATH": str(path), "SHA": commit, "REF": ref}.items():
            self._patch.setenv(f"GITHUB_{name}", value)
        return self._check_out(commit, ref)

    def _gitlab(self, commit, name, variables, fork=None):
        project = {"PROJECT_ID": "2" if fork else "1", "PROJECT_URL": self._url(fork)}
        always = {"COMMIT_SHA": commit, "DEFAULT_BRANCH": "main"}
        for variable, value in (variables | project | always).items():
            self._patch.setenv(f"CI_{variable}", value)
        return self._check_out(commit, f"refs/{name}", fork)

    def _check_out(self, commit, ref, origin=None):
        self.dev.git("push", "-q", self._url(origin), f"{commit}:{ref}")
        clone = Repo.init(self.team.folder / "workspace" / "clone")
        clone.git("remote", "add", "origin", self._url(origin))
        branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
        local = f"refs/remotes/origin/{branch or 'job'}"
        clone.git("fetch", "-qn", "--depth=1", *self.fetch_flags, "origin", f"+{commit}:{local}")
        clone.git("checkout", "-q", *(["-B", branch] if branch else []), local)
        return clone
