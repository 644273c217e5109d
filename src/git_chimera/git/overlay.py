"""Trees that are made in a scratch folder from another tree and some changed paths."""

from collections.abc import Iterable, Mapping

from git_chimera.git.diff import Content
from git_chimera.git.process import nul_terminated
from git_chimera.git.scratch import Scratch


def tree_with(scratch: Scratch, tree: str, contents: Mapping[str, Content]) -> str:
    """Return the id of `tree` with these paths replaced, added or, for None, removed."""
    if not contents:
        return tree
    git = scratch.blank_index("overlay")
    git.run("read-tree", tree)
    absent = f"0 {'0' * len(tree)}"
    # Removals go first, because a file may have become a folder.
    ordered = sorted(contents.items(), key=lambda item: item[1] is not None)
    entries = [f"{content or absent}\t{path}" for path, content in ordered]
    git.run("update-index", "-z", "--replace", "--index-info", stdin=nul_terminated(entries))
    return git.line("write-tree", "--missing-ok")


def blob_id(scratch: Scratch, data: bytes) -> str:
    """Store `data` in the scratch folder, and return its id."""
    return scratch.git("overlay").line("hash-object", "-w", "--stdin", stdin=data)


def store_files(scratch: Scratch, paths: Iterable[str]) -> None:
    """Store these files of the working tree in the scratch folder, so that git can read them."""
    if names := list(paths):
        add = ("update-index", "-z", "--add", "--remove", "--replace", "--stdin")
        scratch.blank_index("overlay").run(*add, stdin=nul_terminated(names))
