"""Every command that has --json, run on a frozen store, to see its keys and exit statuses."""

import re
import shlex
from collections import defaultdict

from chat.mock_model import mock_model
from compat.declared import every_command
from compat.frozen import stored_records
from compat.program import ask
from support import ROOT, Repo, run

STORE = "format-1-sha1"

#: Lines run in this order. Only add to them: the snapshot holds each line's exit status.
#: A line that starts with `$` is for the shell.
LINES = """
    status
    status --exit-code
    log --all
    log HEAD --since 7d --author e --outcome passed
    tests --failed
    show HEAD
    show {failure}
    show {memory}
    show ffffffffff
    failures
    fixes
    fixes {failure}
    failures --unsettled
    tests --over-time
    flaky
    errata list
    session list
    session current
    receipt latest
    receipt show {session}
    receipt verify ../session-receipt.json --signers .chimera/allowed_signers
    receipt verify ../receipt.json --signers .chimera/allowed_signers --commit HEAD~1
    receipt bundle --output-dir ../receipt-bundle --include-preflight
    verify
    verify --require-signed
    gate --base main
    gate HEAD~2 --base main
    gate --base no-such-branch
    check
    report
    reliability
    drift
    drift --min-claims 2
    compare one unknown-agent
    repair-loops
    preflight --scope-path prices.py
    m2b-readiness --explain
    export --output ../events.jsonl
    evidence bundle --output-dir ../evidence
    evidence import {fixtures}/imports/evidence-bundle --dry-run
    dashboard --output ../dashboard.html
    fact list
    fact get api.port --scope project
    fact get api.port
    fact get no.such.key
    fact trace api.port --scope team
    bundle verify {fixtures}/bundles/good
    bundle verify {fixtures}/bundles/INVALID_JSON
    bundle project {fixtures}/bundles/good
    bundle trace {fixtures}/bundles/good clm_moved
    bundle demo authority-replay
    bundle export ../exported --scope team
    bundle import {fixtures}/bundles/good
    context --level 5
    search cents --all
    search port --all
    search start --kind history
    why prices.py:1
    memory log --history --all
    memory log --limit 0
    memory show {memory}
    memory stale
    memory branch
    memory links {memory}
    memory clusters
    memory triples
    memory patterns
    memory discussions
    memory experiments
    memory experiments --compare {memory} {older}
    memory scratch get
    memory scratch search rounding
    turn sessions
    turn history --session chat-1
    turn export --session chat-1
    turn prune --older-than 1h --dry-run
    playbook show --all
    playbook show {bullet}
    playbook similar --threshold 0.1
    playbook evolve --explore
    playbook promote --min-occurrences 1 --dry-run
    playbook learn --threshold 1 --dry-run
    playbook prune --dry-run
    playbook export
    index status
    index build
    index search total --snippets
    map receipts
    map query prices
    map status
    mcp --list
    repl -c 'print(len(list_files()))'
    repl -c '1 / 0'
    $ git config chimera.sideModelUrl {model}
    chat --model tiny 'Why cents?'
    key show
    key generate
    key generate
    key show
    session end
    session start --task-label More --agent two
    errata add {failure} --failure-origin synthetic --reason 'On purpose'
    receipt sign --commit HEAD --output ../new-receipt.json
    fact set db.engine sqlite --source README.md
    memory commit --title 'Sum cents again' --file prices.py:1-2 --metric error=0
    memory discuss --topic Taxes --decision Later
    $ git-chimera key show >> .chimera/allowed_signers
    memory confirm {memory}
    memory consolidate --tier project
    memory branch more --purpose 'Try more'
    memory switch main
    memory merge more --outcome success
    memory projects
    memory scratch set port 8123
    memory scratch clear port
    forget {older}
    turn log --user Hello --assistant Hello --session chat-2
    turn import {fixtures}/memory/chat.jsonl
    review HEAD~2..HEAD --fail-on never
    review --base no-such-branch
    $ git-chimera session end
    session start --expect test_total --scope prices.py
    claim lock --intent 'Say sums' --falsifier 'grep -q Sums prices.py'
    claim list
    claim show {newest}
    claim settle {newest}
    xray generate --base HEAD~2
    playbook add 'Name the unit'
    playbook edit {bullet} 'Keep money in cents'
    playbook rate {bullet} helpful
    playbook merge {bullet} {other}
    playbook remove {bullet}
    playbook restore {bullet}
    playbook move {bullet} --to global --keep
    $ echo '[{{"type": "ADD", "content": "Test first"}}]' > ../delta.json
    playbook apply ../delta.json
    playbook export AGENTS.md
    import chimera-memory {fixtures}/imports/chimera-memory
    import ccr {fixtures}/imports/ccr-files --no-global
    notes rebuild
    $ git checkout -q .chimera/allowed_signers
    $ echo '# Sums' >> prices.py
    status
    status --exit-code
    map observe prices.py
    map scan
    map commit
    map epoch
    $ git-chimera wrap -- echo regretted
    purge {newest}
    pack
    push --dry-run
    push
    fetch
    sync
    sync no-such-remote
    init
    install --agent claude-code --dry-run
    install-global --agent codex --dry-run
    doctor --offline
    uninstall
    $ rm .chimera/policy.toml && printf 'test:\\n\\ttrue\\n' > Makefile
    policy init --dry-run
""".strip().splitlines()


def tour(project):
    """The surface that the lines show."""
    Repo.init(project.path.parent / "remote.git", "--bare", "--object-format=sha1")
    surface, names = defaultdict(set), _ids(project)
    commands = [path for path, _ in every_command()]
    with mock_model() as model:
        names |= {"fixtures": shlex.quote(str(ROOT / "fixtures")), "model": model.url}
        for line in map(str.strip, LINES):
            if "{newest}" in line:
                names["newest"] = project.git("rev-parse", "refs/chimera/ledger:000.json")
            if line.startswith("$"):
                run(["sh", "-c", line[1:].format(**names)], project.path)
                continue
            reply = ask(project.path, *shlex.split(line.format(**names)))
            error = reply.json.get("error") if isinstance(reply.json, dict) else None
            is_error = isinstance(error, dict) and "hint" in error
            code = f" with {error['code']}" if is_error else ""
            surface[f"`{line}`"].add(f"exits {reply.exit}{code}")
            command = max((one for one in commands if f"{line} ".startswith(f"{one} ")), key=len)
            owner = "any error" if is_error else command
            for path, kind in _shape(reply.json):
                surface[f"{owner}: {path or '.'}"].add(kind)
    return dict(surface)


def _ids(project):
    records = stored_records(project)

    def find(**wanted):
        return next(oid for oid, fields in records.items() if wanted.items() <= fields.items())

    return {
        "failure": find(type="claim", repair_loop_id="cents", repair_phase="baseline"),
        "session": find(task_label="Count in cents"),
        "memory": find(title="Sum cents"),
        "older": find(title="Sum floats"),
        "bullet": find(content="Keep prices in integer cents"),
        "other": find(content="Advice from ours"),
    }


def _shape(value, path=""):
    """Each key, with the JSON type that it had. A key that is data, such as a path, is `*`."""
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    yield path, kinds.get(type(value), "number")
    if isinstance(value, list):
        for item in value:
            yield from _shape(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            is_name = re.fullmatch(r"(?![0-9a-f]{10,}$)[A-Za-z_]\w*", key)
            yield from _shape(item, f"{path}.{key if is_name else '*'}")
