"""Remaking a store with control codes in every text of every record."""

import copy
import dataclasses
import json
import re
import shutil
import typing

from input.hostile import Forge

from git_chimera.git.objects import FILE_MODE, TREE_MODE
from git_chimera.store.layout import LOG_PREFIX, log_kind, read_contents
from git_chimera.store.record import canonical_json
from git_chimera.store.walk import parents_first, walk
from git_chimera.verify.rules import check_record
from git_chimera.verify.spec import record_types

#: ESC with a colour and a title, BEL, backspace, CR, DEL, the C1 forms, and two bidi controls.
CODES = "\x1b[31m\x1b]0;t\x07\x08\r\x7f\x9b2J\x9d\u202e\u2066"
#: Also a raw C1 byte, a formula, a workflow command, and Markdown and HTML that would run.
POISON = f"=evil{CODES}\udc9b\n::error::evil ##[error]evil <script>![evil](//evil) |"

#: Left whole at first, so that records still find each other and get shown in full.
_LINKS = ("branch", "parent", "source", "scope", "key", "worktree", "domain", "platform", "cwd")
_POLICY_COMMANDS = (["sh", "lint.sh"], ["grep", "-q", "cents", "prices.py"])


def places(value, path=()):
    """The path to each value inside `value`."""
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key)
            yield from places(child, (*path, key))


def at(fields, path):
    for key in path:
        fields = fields[key]
    return fields


def changed(fields, path, value):
    fields = copy.copy(fields)
    fields[path[0]] = changed(fields[path[0]], path[1:], value) if path[1:] else value
    return fields


def encoded(fields):
    return canonical_json(fields) + b"\n"


def is_valid(fields, log):
    return check_record(encoded(fields), log_kind(log))[2] is None


def absent_texts(kind, fields, path=()):
    """The path and a poisoned value for each field of text that `fields` leaves out or empty."""
    for name, hint in typing.get_type_hints(kind).items():
        options = [hint, *typing.get_args(hint)]
        inner = next(filter(dataclasses.is_dataclass, options), None)
        if inner and isinstance(fields.get(name), dict):
            yield from absent_texts(inner, fields[name], (*path, name))
        elif name.islower() and not fields.get(name) and str in options:
            made = {tuple: [POISON], list: [POISON], dict: {POISON: POISON}}
            yield (*path, name), made.get(typing.get_origin(hint), POISON)


def poisoned(fields, log):
    """As much poison as leaves the record valid, and what it names as it was."""
    known = record_types().get(fields["type"])
    if known is None:
        return fields

    def named(fields):
        return list(check_record(encoded(fields), log_kind(log))[1].references())

    wanted = [
        (path, text + POISON)
        for path in places(fields)
        if isinstance(text := at(fields, path), str)
        and not re.search(r"[0-9a-f]{40}", text)
        and not (path[0] == "argv" and fields["argv"] in _POLICY_COMMANDS)
    ]
    before = named(fields)
    for path, value in [*wanted, *absent_texts(known[1], fields)]:
        if path[0] not in (*_LINKS, "type", "envelope", "seen", "argv_sha256", "git", "filter"):
            attempt = changed(fields, path, value)
            fields = attempt if is_valid(attempt, log) and named(attempt) == before else fields
    return fields


def one_by_one(fields, values):
    """A copy for each place of a record and each of `values(old)`, be it valid or not."""
    known = record_types().get(fields["type"])
    for path, value in absent_texts(known[1], fields) if known else ():
        yield path, changed(fields, path, value)
    for path in places(fields):
        old = at(fields, path)
        for value in values(old):
            yield (*path, repr(value)[:8]), changed(fields, path, value)


class Poisoner:
    """Works on one store: the project's, the private one or the global one."""

    def __init__(self, project, store, key, renamed):
        self._store, self._key = store, key
        self._forge = Forge(project, str(store.repo.common_dir))
        self._new = dict(renamed)  # what each old id has become
        self.records = []  # the log and the fields of each, as remade

    def remake(self):
        tips = self._store.tips()
        with self._store.reader() as reader:
            for log in sorted(tips, key=lambda log: log != "ledger"):
                commits = dict(walk(reader, [tips[log]], lambda oid: oid in self._new))
                for oid in parents_first({oid: one.parents for oid, one in commits.items()}):
                    self._new[oid] = self._remade(reader, log, commits[oid])
                self._forge.point(LOG_PREFIX + log, self._new[tips[log]])
                self._store.known_tips.replace(log, [])
        shutil.rmtree(self._store.folder / "cache", ignore_errors=True)

    def add_odd_copies(self, values):
        """Of each type of record, a copy for every one of its fields, with only that changed."""
        copies = {}
        for log, fields in self.records:
            for path, odd in one_by_one(fields, values):
                place = fields["type"], *(key for key in path if not isinstance(key, int))
                copies[place] = log, odd
        for log in {log for log, _ in copies.values()}:
            blobs = [self._forge.add("blob", encoded(f)) for to, f in copies.values() if to == log]
            tree = self._forge.batch(blobs, (FILE_MODE, f"stray{CODES}", blobs[0]))
            self._forge.point(LOG_PREFIX + log, self._commit(tree, [self._store.tip(log)]))
        return set(copies)

    def _remade(self, reader, log, commit):
        contents = read_contents(reader, commit.tree)
        blobs = []
        for oid in contents.records:
            text = reader.read(oid, "blob", 1 << 20).decode()
            text = re.sub(r"[0-9a-f]{40,64}", lambda old: self._new.get(old[0], old[0]), text)
            fields = poisoned(json.loads(text), log)
            self.records.append((log, fields))
            blobs.append(self._new.setdefault(oid, self._forge.add("blob", encoded(fields))))
        sources = [(FILE_MODE, name, oid) for name, oid in contents.sources.items()]
        folder = [(TREE_MODE, "sources", self._forge.tree(sources))] if sources else []
        parents = [self._new[parent] for parent in commit.parents]
        return self._commit(self._forge.batch(blobs, *folder), parents)

    def _commit(self, tree, parents):
        author = f"Evil{CODES} <evil{CODES}@example.org>"
        return self._forge.commit(tree, parents, author=author, subject=CODES, key=self._key)
