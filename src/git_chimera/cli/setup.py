"""What `install`, `install-global` and `uninstall` share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from git_chimera.cli.options import choice, dry_run_option, json_option, open_repository, together
from git_chimera.cli.output import say, say_json
from git_chimera.errors import BadInputError

if TYPE_CHECKING:
    from git_chimera.agents.git_install import HookChange
    from git_chimera.agents.setup.api import FileChange
    from git_chimera.git.repo import GitRepo

NAMES = "claude-code, codex, gemini-cli, cursor, kimi-code, continue"
_WOULD = {
    "created": "would be created",
    "updated": "would be updated",
    "removed": "would be removed",
}

global_option = click.option(
    "--global", "is_global", is_flag=True, help="In your own settings, for every project."
)
install_options: Callable[[Any], Any] = together(
    click.option(
        "--agent",
        "agents",
        multiple=True,
        default=["auto"],
        metavar="NAME",
        help=f"{NAMES}, all, or auto for those that are found (default: auto). Repeatable.",
    ),
    click.option(
        "--tools", type=choice(("core", "all")), help="The MCP tools to serve (at first: core)."
    ),
    dry_run_option,
    json_option,
)


def project() -> "GitRepo":
    try:
        return open_repository().store.repo
    except BadInputError as error:
        if error.code != "NOT_A_REPOSITORY" or error.hint:
            raise
        hint = "Add --global for your own settings, which hold in every project."
        raise BadInputError(error.code, error.message, hint) from None


def install(
    names: Sequence[str], tools: str | None, *, is_global: bool, dry_run: bool, as_json: bool
) -> int:
    from git_chimera.agents.git_install import install_hooks
    from git_chimera.agents.setup.api import Setup

    repo = None if is_global else project()
    setup = Setup(repo, dry_run=dry_run)
    agents = setup.choose(names)
    files = setup.install(agents, tools)
    hooks = install_hooks(repo) if repo and not dry_run else []
    steps = setup.next_steps(agents)
    if as_json:
        say_json({**changes_json(files, hooks, dry_run), "agents": agents, "next_steps": steps})
    else:
        say(*change_lines(files, hooks, dry_run, "Add this to it yourself:"))
        if repo and dry_run:
            say("git: its hooks would be installed, as by `git chimera init`")
        elif any(change.action in ("created", "updated") for change in files):
            steps = [*steps, "Restart the agent. `git chimera doctor` tries it all out."]
        say(*(["", *steps] if steps else []))
    return exit_code(files)


def exit_code(files: "Sequence[FileChange]") -> int:
    return int(any(change.action == "manual" for change in files))


def changes_json(
    files: "Sequence[FileChange]", hooks: "Sequence[HookChange]", dry_run: bool
) -> dict[str, object]:
    return {
        "dry_run": dry_run,
        "files": [change.to_json() for change in files],
        "hooks": [change.to_json() for change in hooks],
    }


def change_lines(
    files: "Sequence[FileChange]", hooks: "Sequence[HookChange]", dry_run: bool, by_hand: str
) -> list[str]:
    lines = []
    for file in files:
        what = f"{file.agent} {' and '.join(file.parts)}"
        if file.action == "manual":
            lines += [f"{what}: {file.path} is left alone: {file.reason}.", f"  {by_hand}"]
        else:
            action = _WOULD.get(file.action, file.action) if dry_run else file.action
            lines.append(f"{what}: {action} ({file.path})")
        lines += [f"    {line}".rstrip() for line in (file.snippet or "").splitlines()]
    return [*lines, *hook_lines(hooks)]


def hook_lines(hooks: "Sequence[HookChange]") -> list[str]:
    lines = []
    for hook in hooks:
        if hook.line:
            lines.append(f"git {hook.name}: not installed: {hook.reason}.")
            lines += [f"  Add this line to {hook.path}:", f"    {hook.line}"]
        else:
            lines.append(f"git {hook.name}: {hook.action} ({hook.path})")
    return lines
