"""Putting our git hooks in place beside the user's own, and taking them out again."""

import os
import re
import shlex
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from git_chimera.git.repo import GitRepo
from git_chimera.store.record import Json
from git_chimera.util.files import write_atomically

NOTE_HOOKS = ("post-commit", "post-rewrite")
SYNC_HOOK = "pre-push"
_MARKER = b"# Installed by `git chimera init`"
_SET_ASIDE = ".before-chimera"
_MADE_FOLDER = ".made-by-chimera"
_MANAGERS = {
    b"pre-commit.com": "pre-commit",
    b"husky": "husky",
    b"lefthook": "lefthook",
    b"overcommit": "overcommit",
}
_READS_ITS_NAME = rb"basename|\$\{0[#%]|argv\[[01]\]|__file__|PROGRAM_NAME|BASH_SOURCE|case \"?\$0"

Action = Literal["installed", "unchanged", "manual", "removed"]


@dataclass(frozen=True)
class HookChange:
    name: str
    action: Action
    path: Path
    #: For `manual`: why we kept out, and the line that the user can add.
    reason: str | None = None
    line: str | None = None

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "action": self.action,
            "path": str(self.path),
            "reason": self.reason,
            "line": self.line,
        }


def program_path() -> str:
    """This program's full path, since an editor may run hooks with a bare PATH."""
    started = Path(sys.argv[0])
    if started.name != "git-chimera":
        started = Path(sysconfig.get_path("scripts")) / "git-chimera"
    return str(started.absolute())


def install_hooks(repo: GitRepo, *, auto_sync: bool = False) -> list[HookChange]:
    folder = hooks_folder(repo)
    names = [*NOTE_HOOKS, *([SYNC_HOOK] if auto_sync or _is_ours(folder / SYNC_HOOK) else [])]
    shared = _why_shared(repo, folder)
    if not shared and not folder.exists():
        write_atomically(folder / _MADE_FOLDER, b"")
    return [_install(folder / name, shared) for name in names]


def uninstall_hooks(repo: GitRepo) -> list[HookChange]:
    changes = []
    # The setting may have changed since `init`.
    for folder in dict.fromkeys([hooks_folder(repo), repo.common_dir / "hooks"]):
        for name in (*NOTE_HOOKS, SYNC_HOOK):
            # pre-commit moves a hook that it finds to NAME.legacy, and goes on running it there.
            for path in (folder / name, folder / f"{name}.legacy"):
                if _is_ours(path):
                    earlier = folder / f"{name}{_SET_ASIDE}"
                    if os.path.lexists(earlier):
                        earlier.replace(path)
                    else:
                        path.unlink()
                    changes.append(HookChange(name, "removed", path))
        with suppress(OSError):
            (folder / _MADE_FOLDER).unlink()
            folder.rmdir()
    return changes


def _install(path: Path, shared: str | None) -> HookChange:
    name, script = path.name, _script(path.name)
    content = b"" if shared else _content(path)
    if _is_ours(path.with_name(f"{name}.legacy")) and _MARKER not in content:
        return HookChange(name, "unchanged", path)
    if _MARKER in content:
        if content == script and os.access(path, os.X_OK):
            return HookChange(name, "unchanged", path)
    elif re.search(rb"chimera\S* hook " + name.encode(), _content(path)):
        return HookChange(name, "unchanged", path)
    elif reason := shared or _why_not_chain(path, content):
        arguments = ' "$@"' + (" </dev/null" if name == SYNC_HOOK else "")
        return HookChange(
            name, "manual", path, reason, f"git chimera hook {name}{arguments} || true"
        )
    elif os.path.lexists(path):
        _chain(path, script)
        return HookChange(name, "installed", path)
    write_atomically(path, script, mode=0o777)
    return HookChange(name, "installed", path)


def _chain(path: Path, script: bytes) -> None:
    """Set the user's hook aside for ours to run. If ours cannot be written, theirs comes back."""
    aside = path.rename(path.with_name(path.name + _SET_ASIDE))
    try:
        write_atomically(path, script, mode=0o777)
    except BaseException:
        aside.replace(path)
        raise


def hooks_folder(repo: GitRepo) -> Path:
    asked = repo.git.unconfigured().line(
        "rev-parse", "--path-format=absolute", "--git-path", "hooks"
    )
    return Path(asked)


def _why_shared(repo: GitRepo, folder: Path) -> str | None:
    """Why files in `folder` would not be this clone's alone."""
    real = folder.resolve()
    if real.is_relative_to(repo.common_dir.resolve()):
        return None
    if repo.worktree and real.is_relative_to(repo.worktree.resolve()):
        return "the hooks folder lies in the working tree, among your own files"
    scope = (
        repo.git.unconfigured().attempt("config", "--show-scope", "--get", "core.hooksPath").stdout
    )
    if not scope.startswith((b"local", b"worktree")):
        return "the hooks folder serves other repositories too"
    return "core.hooksPath turns hooks off" if real.exists() and not real.is_dir() else None


def _why_not_chain(path: Path, content: bytes) -> str | None:
    for sign, manager in _MANAGERS.items():
        if sign in content.lower():
            return f"{manager} manages this hook, so add it to {manager}'s configuration"
    if re.search(_READS_ITS_NAME, content):
        return "the hook that is there may depend on its own file name"
    if os.path.lexists(path) and os.path.lexists(path.with_name(path.name + _SET_ASIDE)):
        return f"{path.name}{_SET_ASIDE} already holds another hook"
    return None


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _is_ours(path: Path) -> bool:
    return _MARKER in _content(path)


def _script(name: str) -> bytes:
    package = Path(__file__).parents[2]
    packaged = package / "git-hooks"
    template = (packaged if packaged.is_dir() else package.parents[1] / "git-hooks") / name
    return template.read_bytes().replace(b"@PROGRAM@", os.fsencode(shlex.quote(program_path())))
