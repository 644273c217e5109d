"""docs/limits.md is true, and what lies past a limit is refused within a memory cap."""

import importlib
import json
import os
import re
import resource
import subprocess
import sys
import zlib
from hashlib import new as new_hash

import pytest
from input.hostile import EFFORT, Forge, slow
from support import ROOT, claim_fields

from git_chimera.errors import BadInputError
from git_chimera.git.objects import FILE_MODE, TREE_MODE
from git_chimera.git.reader import ObjectError
from git_chimera.store import layout
from git_chimera.store.record import MAX_NESTING, MAX_RECORD_BYTES

MIB = 1 << 20
CAP = 200 * MIB
CONSTANTS = {
    "A record, and so any one text in it": "store.record.MAX_RECORD_BYTES",
    "Nesting in a record or a playbook batch": "store.record.MAX_NESTING",
    "Records in one append": "store.layout.MAX_BATCH",
    "An attachment": "store.layout.MAX_SOURCE_BYTES",
    "A log's commit": "store.layout.MAX_COMMIT_BYTES",
    "A log's tree": "store.layout.MAX_TREE_BYTES",
    "A note on a commit": "store.notes.MAX_NOTE_BYTES",
    "Notes that one sync brings": "sync.foreign_notes.MAX_ARRIVING",
    "The size of those together": "sync.foreign_notes.MAX_ARRIVING_BYTES",
    "A spooled append": "store.spool._MAX_FILE_BYTES",
    "The command line of `wrap`": "ledger.wrap.MAX_COMMAND_BYTES",
    "Output kept whole for a fingerprint, at its start": "ledger.process.excerpt._WHOLE_START",
    "Output kept whole for a fingerprint, at its end": "ledger.process.excerpt._WHOLE_END",
    "Passages kept between the two": "ledger.process.excerpt._MOST_PASSAGES",
    "Error lines looked at between the two": "ledger.process.excerpt._MOST_HITS",
    "Tests in one run": "ledger.results.model.MAX_TESTS",
    "A runner's report, or a JUnit, TAP or CTRF file": "ledger.results.model.MAX_REPORT_BYTES",
    "The ids and messages of one run's tests": "ledger.results.tally.MAX_LIST_BYTES",
    "A test's id": "ledger.results.tally.MAX_ID_CHARACTERS",
    "A test's message": "ledger.results.tally.MAX_MESSAGE_CHARACTERS",
    "Files of a change that a review reads": "review.diff.change.MAX_CHANGED_FILES",
    "One file that a review reads": "review.diff.change.MAX_FILE_BYTES",
    "All files that a review reads": "review.diff.change.MAX_CHANGE_BYTES",
    "Files whose coverage a review measures": "review.running.MAX_MEASURED_FILES",
    "A coverage report": "review.coverage.reports.MAX_COVERAGE_BYTES",
    "The reason of an acknowledgement": "review.acknowledgements.MAX_REASON_CHARACTERS",
    "Tests, or paths, that a prediction names": "ledger.predictions.MAX_PREDICTED",
    "A `claim.toml`": "review.chimera_memory.locks.MAX_LOCK_FILE_BYTES",
    "A review in Markdown": "render.review.markdown.MAX_MARKDOWN_CHARACTERS",
    "`.chimera/policy.toml`": "ledger.policy.parser.MAX_POLICY_BYTES",
    "A signers file": "store.signing.signers.MAX_SIGNERS_BYTES",
    "A signed receipt": "verify.envelope.MAX_ENVELOPE_BYTES",
    "A cited file": "memory.citations.MAX_CITED_BYTES",
    "A fact's value": "facts.bundle.format.MAX_VALUE",
    "A fact's reason": "facts.bundle.format.MAX_REASON",
    "Sources of a fact": "facts.bundle.format.MAX_SOURCE_REFS",
    "One source of a fact or a bundle": "facts.bundle.format.MAX_SOURCE_BYTES",
    "All sources of a fact or a bundle": "facts.bundle.format.MAX_TOTAL_BYTES",
    "Facts, supersessions or sources in a bundle": "facts.bundle.format.MAX_ITEMS",
    "`bundle.json`": "facts.bundle.format.MAX_MANIFEST_BYTES",
    "Errors listed for a bundle": "facts.bundle.problems.MAX_PROBLEMS",
    "A playbook batch": "playbook.requests.MAX_FILE_BYTES",
    "Operations in a playbook batch": "playbook.requests.MAX_OPERATIONS",
    "A text of a bullet": "playbook.requests.MAX_TEXT",
    "A chat file for `turn import`": "memory.turns.importing.MAX_FILE_BYTES",
    "Items in one JSON value of a chat file": "memory.turns.importing.MAX_ITEMS_IN_A_VALUE",
    "Turns in a chat file": "memory.turns.importing.MAX_TURNS",
    "A row of an agent's transcript": "memory.turns.transcripts.messages.MAX_ROW_BYTES",
    "A JSONL file or a database for `import` and `evidence import`": (
        "importers.source.MAX_FILE_BYTES"
    ),
    "A line of such a file": "importers.source.MAX_LINE_CHARACTERS",
    "Any other file for `import`": "importers.source.MAX_DOCUMENT_BYTES",
    "A search query": "recall.search.query.MAX_QUERY_CHARACTERS",
    "Terms of a search query": "recall.search.phrase.MAX_TERMS",
    "A commit's diff, or a file in it, for search": "git.commit_changes.MAX_DIFF_BYTES",
    "A commit's message, for search": "recall.history.fields.MAX_MESSAGE_CHARACTERS",
    "A changelog or a decision record": "recall.history.documents.MAX_DOCUMENT_BYTES",
    "A query of the code index": "code.index.api.MAX_QUERY_CHARACTERS",
    "A line for `--stdin`": "util.read.MAX_LINE_BYTES",
    "Input piped to `chat`": "cli.commands.chat._MAX_INPUT_BYTES",
    "Code for `repl`": "repl.api.MAX_CODE_CHARACTERS",
    "A file for the REPL's `get_file`": "repl.helpers.MAX_FILE_BYTES",
    "An agent's settings file": "agents.install.settings_file._MOST_BYTES",
    "A hook's event": "agents.hooks.entry._MOST_BYTES",
    "A shell line in a hook's event": "agents.hooks.exit_codes._LONGEST_LINE",
    "A prompt or a reply that a hook logs": "agents.hooks.handler._MOST_CHARACTERS",
    "An MCP message, with all its arguments": "mcp.server.MAX_MESSAGE_BYTES",
    "An MCP result": "mcp.results.MAX_CHARACTERS",
}

needs_a_cap = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")


def test_the_table_gives_the_constants():
    rows = re.findall(r"(?m)^\| (.+?) \| ([\d,]+) ?(\w*) \|", (ROOT / "docs/limits.md").read_text())
    units = {"KiB": 1 << 10, "MiB": MIB, "GiB": 1 << 30}
    stated = {name: int(n.replace(",", "")) * units.get(unit, 1) for name, n, unit in rows}
    places = {name: f"git_chimera.{path}".rsplit(".", 1) for name, path in CONSTANTS.items()}
    assert stated == {
        name: getattr(importlib.import_module(module), constant)
        for name, (module, constant) in places.items()
    }


def capped(repo, line, cap=CAP):
    """The status and the output of `git chimera LINE`, which may redirect as a shell does."""
    done = subprocess.run(
        ["sh", "-c", f"git-chimera {line} 2>&1"],
        cwd=repo.path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        timeout=120,
        env={**os.environ, "MALLOC_ARENA_MAX": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
        check=False,
    )
    assert not re.search("(?i)internal error|memory ?error|out of memory", done.stdout), done.stdout
    return done.returncode, done.stdout


@needs_a_cap
@pytest.mark.parametrize(
    ("line", "limit", "cap"),
    [
        ("playbook apply /dev/zero", "16,777,216", CAP),
        ("playbook apply - </dev/zero", "16,777,216", CAP),
        ("verify --signers /dev/zero", "1,048,576", CAP),
        ("search --stdin </dev/zero", "1,048,576", CAP),
        ("index search --stdin </dev/zero", "1,048,576", CAP),
        ("repl </dev/zero", "1,048,576", CAP),
        ("turn import huge", "256 MiB", CAP),
        ("turn import - </dev/zero", "256 MiB", CAP + 300 * MIB),
        ("evidence import huge", "2,048 MiB", CAP),
        ("import chimera-memory old", "16,777,216", CAP),
        ("evidence import /dev/zero", "not a regular file", CAP),
        ("fact set key value --source huge", "262,144", CAP),
        ("memory commit --title T --file huge", "100 Mi?B", CAP),
        pytest.param("mcp </dev/zero", "33,554,432", CAP + 300 * MIB, marks=slow),
    ],
)
def test_endless_and_huge_input_is_refused(repo, line, limit, cap):
    for name, size in (("huge", 3 << 30), ("old/claims.jsonl", 1 << 30)):
        with repo.write(name, "").open("wb") as sparse:
            sparse.truncate(size)
    status, said = capped(repo, line, cap)
    assert status in (1, 2), said
    assert re.search(limit, said)
    assert "hint: " in said
    assert not repo.git("for-each-ref", "refs/chimera")


@needs_a_cap
def test_an_endless_event_does_not_fail_the_agent(repo):
    assert capped(repo, "hook claude-code </dev/zero") == (0, "")
    assert "over 64 MiB" in repo.chimera("doctor", "--offline", code=None).stdout


@pytest.mark.parametrize("name", ["policy.toml", "allowed_signers"])
def test_a_team_file_that_is_a_link_to_a_device_is_not_read(repo, name):
    repo.write(".chimera/keep", "").with_name(name).symlink_to("/dev/stdin")
    with pytest.raises(BadInputError, match="not a regular file"):
        repo.open().status()


def test_what_users_bring_fits_and_more_is_refused(repo):
    opened = repo.open()
    design_note = "A paragraph of a long design note. " * 20_000
    made = opened.memory.commit("Design", what=design_note)
    assert json.loads(repo.git("show", made.id))["what"].strip() == design_note.strip()
    with pytest.raises(BadInputError, match="the limit is 1,048,576"):
        opened.memory.commit("Dump", what="x" * (MAX_RECORD_BYTES + 1))
    for depth in (MAX_NESTING, 100_000):
        nested = {}
        for _ in range(depth):
            nested = {"inner": nested}
        with pytest.raises(BadInputError, match="nested deeper than 32"):
            opened.turns.log(user="Deep", tool_calls=[nested])


def test_a_huge_tool_result_does_not_stop_a_chat_import(repo):
    log = "first " + "line of a build log\n" * 60_000 + " last"
    roles = {"user": "Build it", "tool": log, "assistant": "Built"}
    chat = {"messages": [{"role": role, "content": text} for role, text in roles.items()]}
    turns = repo.open().turns
    assert turns.import_chat(json.dumps(chat).encode(), "chat").imported == 1
    (entry,) = turns.history(everything=True)
    assert (entry.turn.user, entry.turn.assistant) == ("Build it", "Built")
    assert re.fullmatch(r"(?s)first .*characters cut.* last", entry.turn.tool_calls[0]["content"])


def zeros(forge, folder, size):
    """A loose blob that is larger than the cap, and a thousandth of that on disk."""
    header, block = b"blob %d\0" % size, bytes(MIB)
    digest, packer = new_hash(forge.algorithm, header), zlib.compressobj(1)
    packed = [packer.compress(header)]
    for _ in range(size // MIB):
        digest.update(block)
        packed.append(packer.compress(block))
    oid = digest.hexdigest()
    path = folder / "objects" / oid[:2] / oid[2:]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join([*packed, packer.flush()]))
    return oid


@needs_a_cap
def test_oversized_history_is_refused_and_can_be_quarantined(repo, tmp_path):
    repo.write(".chimera/policy.toml", '[checks.test]\nrun = "true"\n')
    repo.commit()
    remote = repo.clone(tmp_path / "remote", "--bare")
    repo.git("remote", "add", "origin", remote.path)
    forge, tree = Forge(remote, "."), repo.git("rev-parse", "HEAD^{tree}")
    good = forge.add("blob", json.dumps(claim_fields(tree, argv=["survives"])).encode())
    nested = forge.add("blob", b"[" * 500_000 + b"]" * 500_000)
    # Git 2.34 loads what it receives, so the quick run keeps this one small.
    huge = zeros(forge, remote.path, 2 * CAP if EFFORT > 1 else 20 * MIB)
    wide = forge.add("tree", (b"100644 000.json\0" + bytes.fromhex(good)) * 400_000)
    first = forge.commit(forge.batch([]), subject="x" * 2 * MIB)
    second = forge.commit(forge.batch([good, nested, huge]), [first])
    forge.point("refs/chimera/ledger", forge.commit(wide, [second]))
    limits = ("limit is 1,048,576", "limit is 12,582,912", "nested deeper than 32")

    # Git's own processes would inherit the cap, so the first download is made without it.
    assert all(limit in repo.chimera("fetch", code=1).stderr for limit in limits)
    for line in ("sync", "gate --base HEAD --fetch origin"):
        status, said = capped(repo, line)
        assert (status, [limit for limit in limits if limit not in said]) == (1, []), said
    assert not repo.git("for-each-ref", "refs/chimera/")

    repo.git("update-ref", "refs/chimera/ledger", "refs/chimera-remotes/origin/ledger")
    status, said = capped(repo, "verify --json")
    errors = {error["object"]: error["kind"] for error in json.loads(said)["errors"]}
    assert errors == dict.fromkeys([first, nested, huge, wide], "RECORD_INVALID")
    status, said = capped(repo, "log")
    assert (status, "survives" in said, "warning" in said) == (0, True, True)
    repo.write(".chimera/policy.toml", f"[verify]\nquarantine = {json.dumps(list(errors))}\n")
    assert capped(repo, "verify")[0] == 0


def test_a_small_tree_cannot_have_one_object_read_over_and_over(repo, monkeypatch):
    forge = Forge(repo)
    blob = forge.add("blob", b"{}")
    folder = forge.tree((FILE_MODE, f"{number:064x}", blob) for number in range(3))
    tree = forge.batch([blob] * 5, *[(TREE_MODE, "sources", folder)] * 2)
    forge.point("refs/forged", forge.commit(tree))
    with repo.open().store.reader() as reader:
        contents = layout.read_contents(reader, tree)
        assert (contents.records, len(contents.sources), len(contents.strays)) == ([blob], 1, 3)
        monkeypatch.setattr(layout, "MAX_BATCH", 4)
        with pytest.raises(ObjectError, match="a batch of 5 records; the limit is 4"):
            layout.read_contents(reader, tree)


@needs_a_cap
@pytest.mark.parametrize(
    ("levels", "lines", "limit"),
    [pytest.param(4, 1, "over 500,000 new notes", marks=slow), (2, 1000, "over 256 MiB")],
)
def test_notes_that_unfold_without_end_are_left_out(repo, tmp_path, levels, lines, limit):
    remote = repo.clone(tmp_path / "remote", "--bare")
    repo.git("remote", "add", "origin", remote.path)
    forge = Forge(remote, ".")
    entry = FILE_MODE, forge.add("blob", b"line\n" * lines)
    for _ in range(levels):
        entry = TREE_MODE, forge.tree((entry[0], f"{n:02x}", entry[1]) for n in range(256))
    forge.point("refs/notes/chimera", forge.commit(entry[1]))
    assert limit in capped(repo, "fetch")[1]
    assert not repo.git("for-each-ref", "refs/notes")
