"""How often `search` finds the evidence, beside ccr-memory and plain BM25.

BENCH_LOCOMO names a file of LoCoMo conversations (docs/performance.md has its shape), and
BENCH_MODEL the model's folder. What is not given is left out.
"""

import json
import os
import re
import sqlite3
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from harness import peer, project, run, sealed

import git_chimera

CODING = Path(__file__).parents[1] / "fixtures/memory/coding.json"

# ccr-memory joins a query's words with AND, and fails on a `?`: so it is given them with OR.
CCR = """
import json, sys
from ccr.core.session_store import SessionStore
texts, queries = json.load(sys.stdin)
store = SessionStore(sys.argv[1])
session = store.create_session()
for text in texts:
    store.log_turn(session, text, "")
print(json.dumps([[hit["turn_number"] - 1 for hit in store.search_turns(q)] for q in queries]))
"""


class Collection(NamedTuple):
    texts: list
    questions: list  # each a text, and the places in `texts` of its evidence
    store: object  # puts the texts in a repository, and returns their ids


def coding():
    data = json.loads(CODING.read_text())

    def store(opened):
        for *_, path in data["memories"]:
            file = opened.store.repo.top / path
            file.parent.mkdir(exist_ok=True)
            file.touch()
        return [
            opened.memory.commit(title, what=what, why=why, files=[path]).id
            for title, what, why, path in data["memories"]
        ]

    return [
        Collection(["\n".join(memory) for memory in data["memories"]], data["questions"], store)
    ]


def locomo(path):
    for conversation in json.loads(Path(path).read_text()):
        turns = conversation["turns"]
        texts = [f"{turn['speaker']}: {turn['text']}" for turn in turns]
        places = {turn["id"]: place for place, turn in enumerate(turns)}
        sessions = {}
        for turn, text in zip(turns, texts, strict=True):
            sessions.setdefault(f"s{turn['session']}", []).append({"role": "user", "content": text})

        def store(opened, sessions=sessions):
            lines = (json.dumps({"session_id": s, "messages": m}) for s, m in sessions.items())
            opened.turns.import_chat("\n".join(lines).encode(), "LoCoMo")
            return [entry.id for session in sessions for entry in opened.turns.history(session)]

        asked = conversation["questions"]
        questions = [(q["question"], [places[name] for name in q["evidence"]]) for q in asked]
        yield Collection(texts, questions, store)


def any_word(question):
    return " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))


def plain_bm25(collection):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize='porter unicode61')")
    db.executemany("INSERT INTO t (rowid, text) VALUES (?, ?)", enumerate(collection.texts))
    query = "SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10"
    return [[n for (n,) in db.execute(query, (any_word(q),))] for q, _ in collection.questions]


def ccr(collection, python, folder):
    given = json.dumps([collection.texts, [any_word(q) for q, _ in collection.questions]])
    return json.loads(run(python, "-c", CCR, folder / "sessions.db", input=given.encode()))


def ours(collection, folder, model):
    project(folder, files=1)
    if model:
        run("git", "config", "chimera.semanticModel", model, cwd=folder)
    opened = git_chimera.open(folder)
    places = {oid: place for place, oid in enumerate(collection.store(opened))}
    for mode in ("keyword", "hybrid") if model else ("keyword",):
        found = [opened.recall.search(question, mode=mode) for question, _ in collection.questions]
        if found[0].mode != mode:
            sys.exit(found[0].note)
        yield f"git chimera, {mode}", [[places[hit.id] for hit in one.hits] for one in found]


def measure(name, collections, home, ccr_bin, model):
    answers, evidence = {}, []
    for number, collection in enumerate(collections):
        folder = home / f"{name}-{number}"
        found = dict(ours(collection, folder, model)) | {"plain BM25": plain_bm25(collection)}
        if ccr_bin:
            found["ccr-memory, words joined by OR"] = ccr(collection, ccr_bin / "python", folder)
        evidence += (set(places) for _, places in collection.questions)
        for method, lists in found.items():
            answers.setdefault(method, []).extend(lists)
    print(f"{name}, {len(evidence)} questions: recall@1 / @5 / @10")
    for method, lists in answers.items():
        pairs = list(zip(lists, evidence, strict=True))
        recalls = (
            statistics.fmean(len(right.intersection(got[:k])) / len(right) for got, right in pairs)
            for k in (1, 5, 10)
        )
        print(f"  {method:32} {' / '.join(f'{recall:.3f}' for recall in recalls)}", flush=True)


def main():
    ccr_bin = peer("ccr-memory")
    model, conversations = (os.environ.get(f"BENCH_{name}") for name in ("MODEL", "LOCOMO"))
    model = model and os.path.abspath(model)
    with sealed() as home:
        measure("Coding memories", coding(), home, ccr_bin, model)
        if conversations:
            measure("LoCoMo", locomo(conversations), home, ccr_bin, model)
        else:
            print("LoCoMo is left out: BENCH_LOCOMO names no file")


if __name__ == "__main__":
    main()
