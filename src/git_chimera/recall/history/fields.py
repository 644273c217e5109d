"""The terms under which a commit or a document is indexed."""

import re
from functools import lru_cache

from git_chimera.git.commit_changes import Changes
from git_chimera.git.commits import CodeCommit
from git_chimera.recall.history.document import Doc
from git_chimera.recall.history.postings import Field
from git_chimera.recall.history.reverts import is_revert_subject
from git_chimera.util.terms import terms, terms_of_word, with_short_links

MAX_MESSAGE_CHARACTERS = 20_000

_MOST_PATHS = 200
# The lines of a diff that are git's own. The group is the function that a hunk lies in.
_HEADERS = re.compile(
    rb"\n(?:diff --git [^\n]*(?:\n[^@][^\n]*)*|\\[^\n]*"
    rb"|@@ [^@\n]*@@(?: func \([^)\n]*\))?([^(\n]*)[^\n]*)"
)
_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256)
)
_TRAILERS = re.compile(r"\n(?i:signed-off-by|co-authored-by|reviewed-by|change-id): .*")


def commit_terms(commit: CodeCommit, changes: Changes) -> tuple[dict[Field, set[str]], set[bytes]]:
    """Return the terms of a commit's fields, and the words of the lines that it changed."""
    subject, _, body = with_short_links(commit.message[:MAX_MESSAGE_CHARACTERS]).partition("\n")
    body = _TRAILERS.sub("", f"\n{body}") + (" tried undone" if is_revert_subject(subject) else "")
    pieces = _HEADERS.split(changes.patch)
    functions = _words(b" ".join(set(filter(None, pieces[1::2]))))
    names = set[str]().union(
        *map(_path_terms, changes.paths[:_MOST_PATHS]), *map(terms_of_word, functions)
    )
    fields = {
        Field.SUBJECT: set(terms(subject)),
        Field.BODY: set(terms(body)),
        Field.NAMES: names,
    }
    return fields, _words(b" ".join(pieces[::2]))


def document_terms(doc: Doc) -> dict[Field, set[str]]:
    text = with_short_links(doc.text)
    if doc.type == "changelog":
        return {Field.TITLE: set(terms(f"{text} {doc.title}"))}
    return {Field.TITLE: set(terms(doc.title)), Field.TEXT: set(terms(f"{text} decision"))}


def _words(text: bytes) -> set[bytes]:
    return set(text.translate(_SPACES).split())


@lru_cache(maxsize=1 << 14)
def _path_terms(path: str) -> list[str]:
    return terms(path)
