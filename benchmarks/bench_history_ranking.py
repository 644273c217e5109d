"""How often `search` finds the commit that a changelog's entry describes, beside plain BM25.

Name repositories whose commits add their own entry to the changelog. Each is copied with the
changelog taken out of all its history, and the entries become the questions.
"""

import re
import sqlite3
import sys
from pathlib import Path

from harness import run, sealed

import git_chimera

QUESTIONS = 300  # the newest
CHANGELOGS = [f":(top,icase,glob){name}*" for name in ("CHANGE", "HISTORY", "NEWS")]
BULLET = r" {0,2}[-*] +"
LINKS = r"[:{](?:issue|pr|ghsa)[:}]`[^`]*`|\[#\d+\]\(.*?\)|#\d+|https?://\S+|- by .*"


def text(*argv, **options):
    return run(*argv, **options).decode(errors="replace")


def questions(source):
    """Yield each entry that was the only one that its commit added, with that commit."""
    log = ("log", "--no-merges", "--full-history", "-p", "-U0", "--format=%x00%H", "--")
    for commit in text("git", *log, *CHANGELOGS, cwd=source).split("\0")[1:]:
        added = re.findall(rf"\n\+{BULLET}(.*(?:\n\+ +\S.*)*)", commit)
        if len(added) == 1 and not re.search(rf"\n-{BULLET}", commit):
            entry = " ".join(added[0].replace("\n+", " ").split())
            if len(entry.split()) >= 4:
                yield entry, commit.split()[0]


def copy_without_changelog(source, folder):
    """Return the id of each commit in the copy, by its id in the source."""
    run("git", "init", "-q", folder)
    objects = text(
        "git", "rev-parse", "--path-format=absolute", "--git-path", "objects", cwd=source
    )
    (folder / ".git/objects/info/alternates").write_text(objects)
    run(
        "git",
        "update-ref",
        "HEAD",
        text("git", "rev-parse", "HEAD", cwd=source).strip(),
        cwd=folder,
    )
    export = ("fast-export", "--no-data", "--show-original-ids", "--reencode=yes", "--full-history")
    excluded = [pattern.replace("top", "top,exclude") for pattern in CHANGELOGS]
    stream = run("git", *export, "main", "--", ".", *excluded, cwd=folder)
    run("git", "fast-import", "--force", "--export-marks=.git/marks", input=stream, cwd=folder)
    copies = dict(map(str.split, (folder / ".git/marks").read_text().splitlines()))
    marks = re.findall(rb"\nmark (:\d+)\noriginal-oid (\w+)\n", stream)
    return {original.decode(): copies[mark.decode()] for mark, original in marks}


def plain_bm25(folder):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(id UNINDEXED, text, tokenize='porter unicode61')")
    commits = text("git", "log", "--no-merges", "-z", "--format=%H %B", cwd=folder).split("\0")[:-1]
    db.executemany("INSERT INTO t VALUES (?, ?)", (commit.split(" ", 1) for commit in commits))

    def search(question):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question) or "x")
        query = "SELECT id FROM t WHERE t MATCH ? ORDER BY rank LIMIT 5"
        return [oid for (oid,) in db.execute(query, (match,))]

    return search


def measure(source, folder):
    copies = copy_without_changelog(source, folder)
    asked = [(entry, copies[oid]) for entry, oid in questions(source) if oid in copies][:QUESTIONS]
    recall = git_chimera.open(folder).recall
    methods = {
        "git chimera": lambda q: [hit.id for hit in recall.search(q, mode="keyword", limit=5).hits],
        "BM25 over messages": plain_bm25(folder),
    }
    print(f"{source}: {len(copies):,} commits, {len(asked)} questions; hit@1 / hit@5")
    for case, dropped in (("as written", "^$"), ("without links and numbers", LINKS)):
        for name, search in methods.items():
            found = [(oid, search(re.sub(dropped, "", entry))) for entry, oid in asked]
            rates = (sum(oid in got[:k] for oid, got in found) / len(found) for k in (1, 5))
            print(f"  {case:26} {name:19} {' / '.join(f'{r:.3f}' for r in rates)}", flush=True)


def main():
    sources = [Path(name).absolute() for name in sys.argv[1:]]
    if not sources:
        print("History ranking is left out: name repositories that have a changelog")
    with sealed() as home:
        for number, source in enumerate(sources):
            measure(source, home / str(number))


if __name__ == "__main__":
    main()
