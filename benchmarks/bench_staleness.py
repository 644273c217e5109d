"""Needless alerts and missed changes, when every function of a real history is cited.

Give it the folders of git repositories; by default it replays this project's own history. For each
commit, every function that the commit edits is cited in the parent and checked in the commit.
Whether the edit is a real change is decided without our parser: by Python's own syntax tree less
docstrings and annotations, by what esbuild prints for JavaScript and TypeScript if it is on PATH,
and otherwise by Pygments' tokens less comments. BENCH_COMMITS limits the history, and BENCH_SHOW=1
prints each disagreement.
"""

import ast
import difflib
import os
import re
import shutil
import subprocess
import sys
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

from harness import run, sealed
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, String

from git_chimera.code.grammars import language_of
from git_chimera.git.repo import GitRepo
from git_chimera.memory.citations import Place, cite_content
from git_chimera.memory.freshness import Checker, Freshness

COMMITS = int(os.environ.get("BENCH_COMMITS", "2000"))
MINIFIED = 2000  # with such lines, the text of a function cannot be told from its neighbours
SCRIPTS = {"javascript": "jsx", "typescript": "ts", "tsx": "tsx"}


class WithoutProse(ast.NodeTransformer):
    def visit_Expr(self, node):
        is_prose = isinstance(node.value, ast.Constant)  # a docstring, or `...`
        return None if is_prose else self.generic_visit(node)

    def visit_Pass(self, node):
        return None

    def visit_AnnAssign(self, node):
        return node.value and self.generic_visit(ast.Assign([node.target], node.value))

    def generic_visit(self, node):
        for field in ("annotation", "returns", "kind"):
            if hasattr(node, field):
                setattr(node, field, None)
        return super().generic_visit(node)


def meaning(path, text):
    """Return the code without its spelling, or None if the other parser cannot read it."""
    language = language_of(path)
    if language == "python":
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            block = ast.parse(f"if 1:\n{text}").body[0] if text[0].isspace() else ast.parse(text)
            return [ast.dump(WithoutProse().visit(node) or ast.Pass()) for node in block.body]
        return None
    if language in SCRIPTS and shutil.which("esbuild"):
        argv = ["esbuild", f"--loader={SCRIPTS[language]}", "--minify-whitespace"]
        for form in ("{}", "class A {{\n{}\n}}", "x = {{\n{}\n}}"):
            source = form.format(text).encode()
            done = subprocess.run(argv, input=source, capture_output=True, check=False)
            if done.returncode == 0:
                return done.stdout
        return None
    words = (
        word if kind in String else "".join(word.split())
        for kind, word in get_lexer_for_filename(path).get_tokens(text)
        if kind in (Comment.Preproc, Comment.PreprocFile)
        or (kind not in Comment and kind not in String.Doc)
    )
    return re.sub(r",(?=[)\]}])", "", "".join(words))


def edited_functions(repo):
    """Yield the checker of a commit, a citation in its parent, and the text before and after."""
    log = ("log", f"-{COMMITS}", "--no-merges", "--format=%x00%H %P", "--name-only")
    listing = run("git", *log, "--diff-filter=M", cwd=repo.top).decode(errors="replace")
    for block in listing.split("\0")[1:]:
        ids, *paths = block.splitlines()
        commit, parent = ids.split()
        before, after = Checker(repo, parent), Checker(repo, commit)
        for path in filter(language_of, paths):
            old, new = before.content(path), after.content(path)
            if not (old and new) or max(map(len, old.lines), default=0) > MINIFIED:
                continue
            functions = (s.name for s in old.parsed(path).symbols if s.kind == "function")
            for name in dict.fromkeys(functions):
                then, now = (text_of(content, path, name) for content in (old, new))
                if then and then != now:
                    yield after, cite_content(old, Place(path, symbol=name)), then, now


def text_of(content, path, name):
    """Return the text of each definition of that name, such as overloads."""
    spans = [(s.first, s.last) for s in content.parsed(path).symbols if s.name == name]
    return [b"\n".join([*content.lines[a - 1 : b], b""]).decode(errors="replace") for a, b in spans]


def replay(repo):
    seen = Counter()
    for checker, citation, then, now in edited_functions(repo):
        if not now:
            continue  # removed or moved: bytes and syntax agree, which would flatter the ratio
        old, new = ([meaning(citation.path, text) for text in texts] for texts in (then, now))
        if None in old or None in new:
            seen["unread"] += 1
            continue
        is_alert = checker.check(citation, None).freshness is not Freshness.FRESH
        seen.update(edits=1, real=old != new, alerts=is_alert, missed=old != new and not is_alert)
        if is_alert != (old != new) and os.environ.get("BENCH_SHOW"):
            print("NEEDLESS" if is_alert else "MISSED", citation.path, citation.symbol)
            lines = ("".join(texts).splitlines() for texts in (then, now))
            diff = difflib.unified_diff(*lines, n=0, lineterm="")
            print("\n".join(list(diff)[2:14]))
    return seen


def main():
    folders = [Path(name).resolve() for name in sys.argv[1:]] or [Path(__file__).parents[1]]
    with sealed() as home:
        for number, folder in enumerate(folders):
            run("git", "clone", "-q", "--shared", "--no-checkout", folder, home / str(number))
            seen = replay(GitRepo.discover(home / str(number)))
            real = max(seen["real"], 1)
            print(
                f"{folder}: {seen['alerts'] / real:.3f} alerts per real change (by bytes"
                f" {seen['edits'] / real:.2f}; target 1.05), {seen['missed']} missed (target 0);"
                f" {seen['real']:,} real changes, {seen['unread']:,} edits that the other parser"
                " cannot read",
                flush=True,
            )


if __name__ == "__main__":
    main()
