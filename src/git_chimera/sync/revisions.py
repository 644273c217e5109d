"""Finds the head and the base of a change, and fetches what a CI clone lacks of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from git_chimera.errors import BadInputError, SystemFailureError
from git_chimera.git.ancestry import merge_base, stored_parents
from git_chimera.store.log import Store
from git_chimera.sync import code_transport
from git_chimera.sync.ci import DEFAULT_BRANCH, Change, JobBranch, detect_change, job_commits
from git_chimera.sync.remote import Remote, choose_remote, remote_names
from git_chimera.util.text import short_id

#: How many more commits each attempt to find a merge base fetches. The last fetches all.
DEEPENING = (100, 1_000, 10_000, 1 << 30)


@dataclass
class Revisions:
    """The two ends of a change, as ids of commits whose trees are in this clone."""

    store: Store
    head: str
    base: str  # the tip of the branch that the change aims at, which holds the policy
    #: False if neither the caller nor a CI job named the head, so that it is merely HEAD.
    head_is_named: bool
    job: Change
    #: The remotes whose records bear on the change, apart from a fork's.
    remotes: Sequence[Remote]
    code_remotes: Sequence[Remote]
    remarks: list[str] = field(default_factory=list)

    def merge_base(self, steps: Sequence[int] = DEEPENING) -> str | None:
        """The commit at which the head left the base, deepening a shallow clone as far as needed.

        Returns None if the two share no history, or if the clone is too shallow to tell and
        there is no remote to fetch from.
        """
        repo = self.store.repo
        found, is_certain = merge_base(repo, self.head, self.base)
        for step in steps:
            for remote in self.code_remotes:
                if not is_certain:
                    code_transport.deepen(self.store, remote, [self.base, self.head], step)
                    found, is_certain = merge_base(repo, self.head, self.base)
        if found is None or not is_certain:
            return None
        code_transport.fetch_trees(self.store, found)
        return found


def resolve_revisions(
    store: Store,
    head: str | None = None,
    base: str | None = None,
    fetch: Sequence[str] = (),
    *,
    use_default_branch: bool = True,
) -> Revisions:
    """Resolve the head and the base: as given, else from the CI job, else from the clone.

    Outside CI the head is HEAD and the base is the default branch. `fetch` names the remotes of
    `--fetch`. Without any, no remote is asked. With one, a remote branch is always asked for
    anew, since our copy of it may still allow a key that has been revoked.
    """
    # With a base of the user's own, the surrounding CI job may be about another repository.
    is_jobs_clone = base is None or store.repo.head().commit in job_commits()
    job = detect_change() if is_jobs_clone else Change()
    remotes = [choose_remote(store, name) for name in fetch]
    has_origin = remotes and "origin" in remote_names(store)
    code_remotes = list(
        dict.fromkeys([*([choose_remote(store, "origin")] if has_origin else []), *remotes])
    )
    finder = _Finder(store, code_remotes)
    commit = finder.first([head or job.head or "HEAD"], "commit")

    names = [base] if base else list(job.bases)
    if not names and use_default_branch and job == Change():
        names = [DEFAULT_BRANCH]
    if job.branch and commit == job.branch.tip and _is_own_branch(job.branch, base):
        names = _earlier_tip(store, job.branch, commit)
    if not names:
        raise _no_base()
    if job.upstream and _is_the_forks(store, names[0]):
        upstream = _upstream(store, job.upstream, can_fetch=bool(remotes))
        target = _find_upstream(store, upstream, names[0])
        remotes.append(upstream)
        code_remotes.append(upstream)
    else:
        target = finder.first(names, "base")
    is_named = bool(head or job.head)
    return Revisions(store, commit, target, is_named, job, remotes, code_remotes, finder.remarks)


class _Finder:
    def __init__(self, store: Store, remotes: Sequence[Remote]) -> None:
        self._store, self._remotes = store, remotes
        self.remarks: list[str] = []

    def first(self, names: Sequence[str], role: str) -> str:
        """The commit for the first of `names` that exists. A remote that fails is an error."""
        for name in names:
            if found := self._default_branch() if name == DEFAULT_BRANCH else self._find(name):
                if name != names[0]:
                    self.remarks.append(
                        f"{_shown(names[0])} was not found, so the {role} is {short_id(found)}"
                        " from the job's event, whose policy may be out of date."
                    )
                code_transport.fetch_trees(self._store, found)
                return self._store.repo.commit(found)[0]
        if names[0] == DEFAULT_BRANCH:
            raise _no_base()
        raise BadInputError(
            "UNKNOWN_REVISION",
            f"the {role} {names[0]!r} is not in this clone"
            + "".join(f", nor in {remote.label}" for remote in self._remotes),
            "Check its spelling."
            + ("" if self._remotes else " In a shallow clone, --fetch origin brings it."),
        )

    def _find(self, name: str) -> str | None:
        store, remotes = self._store, self._remotes
        for remote in remotes:
            branch = name.removeprefix("refs/remotes/").removeprefix(f"{remote.target}/")
            if name.endswith(f"{remote.target}/{branch}"):
                ref = branch if branch == "HEAD" else f"refs/heads/{branch}"
                return code_transport.fetch_revision(store, remote, ref) or self._local(name)
        if (found := self._local(name)) or not remotes:
            return found
        if not store.repo.is_object_id(name):
            return code_transport.fetch_revision(store, remotes[0], f"refs/heads/{name}")
        failures = []
        for remote in remotes:
            try:
                if found := code_transport.fetch_revision(store, remote, name):
                    return found
            except SystemFailureError as error:
                failures.append(error)
        if failures:
            raise failures[0]
        return None

    def _local(self, name: str) -> str | None:
        return self._store.repo.resolve(f"{name}^{{commit}}")[0]

    def _default_branch(self) -> str | None:
        """The branch that the remote's HEAD names, else the first usual name that exists."""
        repo, known = self._store.repo, remote_names(self._store)
        remote = known[0] if len(known) == 1 else "origin"
        usual = ["main", "master", repo.config.get("init.defaultBranch") or "trunk"]
        for name in ["HEAD", *usual]:
            if found := self._find(f"refs/remotes/{remote}/{name}") if remote in known else None:
                return found
        return next(filter(None, (self._local(f"refs/heads/{name}") for name in usual)), None)


def _is_own_branch(branch: JobBranch, base: str | None) -> bool:
    """Whether the base is the very branch that the job runs on."""
    if base is None:
        return branch.is_default
    return _shown(base).removeprefix("origin/").removeprefix("refs/heads/") == branch.name


def _earlier_tip(store: Store, branch: JobBranch, commit: str) -> list[str]:
    """The branch's tip before the push, or the commit's parent if no push started the job.

    The list is empty if the push created the branch, or if the commit has no parent.
    """
    if branch.before is None:
        return stored_parents(store.repo, commit)[:1]
    return [branch.before] if branch.before.strip("0") else []


def _is_the_forks(store: Store, name: str) -> bool:
    """Whether a name for the base would be looked up in `origin`, or among the local branches."""
    remote = name.removeprefix("refs/remotes/").partition("/")[0]
    is_elsewhere = remote != "origin" and remote in remote_names(store)
    return not is_elsewhere and not store.repo.is_object_id(name)


_NAME_THE_TARGET = (
    "Add the target project with credentials that can read it, as in `git remote add upstream"
    " URL`, and pass `--fetch origin --fetch upstream --base upstream/BRANCH`."
)


def _upstream(store: Store, url: str, *, can_fetch: bool) -> Remote:
    if not can_fetch:
        raise BadInputError(
            "NO_BASE",
            "this pipeline runs in a fork, whose own branches must not set the policy",
            "Add --fetch origin, which also fetches the base from the target project.",
        )
    return choose_remote(store, url)


def _find_upstream(store: Store, upstream: Remote, name: str) -> str:
    """The tip of a branch in the target project. The fork's branch of that name never counts."""
    branch = _shown(name).removeprefix("origin/").removeprefix("refs/heads/")
    try:
        found = code_transport.fetch_revision(store, upstream, f"refs/heads/{branch}")
    except SystemFailureError as error:
        raise SystemFailureError(error.code, error.message, _NAME_THE_TARGET) from None
    if found is None:
        message = f"the target project {upstream.label} has no branch {branch!r}"
        raise BadInputError("UNKNOWN_REVISION", message, "Give --base one of its branches.")
    code_transport.fetch_trees(store, found)
    return found


def is_behind(revisions: Revisions) -> bool | None:
    """Whether a merge with the base could hold other bytes than the head. None if unknown."""
    repo, head, base = revisions.store.repo, revisions.head, revisions.base
    merged, own = repo.resolve(f"{revisions.job.test_merge}^{{tree}}", f"{head}^{{tree}}")
    parents = stored_parents(repo, str(revisions.job.test_merge)) if merged else []
    is_its_merge = head in parents[1:]
    if is_its_merge and merged != own:
        return True
    if repo.is_ancestor(base, head):
        return False
    with suppress(SystemFailureError):  # the verdict does not depend on this answer
        if found := revisions.merge_base(DEEPENING[:2]):
            return found != base
    if merge_base(repo, head, base)[1]:
        return True
    return False if is_its_merge and parents[0] == base else None


def _shown(name: str) -> str:
    return name.removeprefix("refs/remotes/")


def _no_base() -> BadInputError:
    return BadInputError(
        "NO_BASE",
        "the branch that the change aims at is unknown, and the policy is read from there",
        "Give it, as in `--base origin/main`.",
    )
