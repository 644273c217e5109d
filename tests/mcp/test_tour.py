"""Every tool, driven by the SDK's client against the real program, in both protocol modes."""

import json

import pytest
from support import run

POLICY = '[checks.test]\nrun = ["sh", "test.sh"]\n'


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_every_tool(connect, repo, mode):
    repo.write("prices.py", "def lookup_price(item):\n    return 1\n")
    repo.write("test.sh", "echo noise; grep -q two app.py || { echo 'Error: not two'; exit 1; }\n")
    repo.write(".chimera/policy.toml", POLICY)
    repo.commit()
    client = connect(repo.path, process=True, mode=mode)
    assert (client.client.protocol_version == "2025-11-25") == (mode == "legacy")
    reading = {name for name, tool in client.tools().items() if tool.annotations.read_only_hint}

    def agent(tool, /, **arguments):
        before = tool in reading and stored(repo)
        result = client(tool, **arguments)
        assert not before or stored(repo) == before, f"{tool} is not read-only"
        return result

    for part in (evidence, memory, branches, playbook, code, private):
        part(agent, repo)
    assert client.called == set(client.tools())
    assert repo.open().verify().status == "OK"


def stored(repo):
    own = repo.path / ".git/chimera"
    files = [*repo.path.glob("*.*"), *own.glob("scratch.json")]
    stores = [repo.path / ".git", *own.glob("private.git")]
    refs = "".join(
        run(["git", "--git-dir", store, "for-each-ref"], None).stdout for store in stores
    )
    return refs, {path: path.read_bytes() for path in files if path.is_file()}


def evidence(agent, repo):
    repo.chimera("session", "start", "--task-label", "Say two")
    assert agent("chimera_status")["checks"][0]["state"] == "MISSING"
    failed = agent("chimera_check")
    assert not failed["ok"]
    assert "Error: not two" in failed["message"]
    repo.write("app.py", "print('two')\n")
    assert agent("chimera_check", names=["test"])["ok"]
    assert agent("chimera_status")["ok"]
    assert agent("chimera_tests")["tests"] == []
    reviewed = agent("chimera_review")
    assert (reviewed["verdict"], reviewed["findings"]) == ("CLEAR", [])
    assert "nothing to look at in the uncommitted changes" in reviewed["message"]
    (failure,) = agent("chimera_failures")["failures"]
    assert failure["fixes"][0]["files"] == ["app.py"]
    assert agent("chimera_fixes")["fixes"][0]["failed"] == failure["id"]
    repo.chimera("session", "end")
    assert agent("chimera_receipt")["task_label"] == "Say two"


def memory(agent, repo):
    made = agent(
        "gcc_commit",
        title="Cache prices",
        what="An LRU in front",
        why="Slow",
        files_changed=["prices.py"],
        next_step="Measure it",
        patterns_learned=["Measure before tuning"],
        experiment={"id": "lru", "metrics": {"p95": 60}},
    )
    first = made["commit_id"]
    assert len(made["evidence"]) == 1
    second = agent(
        "gcc_commit",
        title="Widen",
        files_changed=["prices.py"],
        experiment={"metrics": {"p95": 40}},
    )["commit_id"]
    decision = agent("gcc_discuss", topic="Store", decision="Redis", linked_commit=first[:8])
    assert agent("gcc_discussions", search="redis")["records"][0]["linked_commit"] == first
    assert "Widen" in agent("gcc_context")["message"]
    assert agent("gcc_search", query="why do we cache prices?")["results"][0]["id"] == first
    assert agent("chimera_why", place="app.py")["commits"][-1]["subject"] == "Start"
    assert agent("gcc_links", commit_id=first, link_types="entity")["links"][0]["id"] == second
    assert agent("gcc_patterns")["patterns"][0]["text"] == "Measure before tuning"
    (quick,) = agent("gcc_experiments", metric_filter={"p95": {"lt": 50}})["records"]
    assert quick["commit_id"] == second
    assert "2 commits" in agent("gcc_consolidate")["message"]
    assert agent("gcc_evolve_memory")["evolutions"] == 0
    assert agent("gcc_projects")["projects"][0]["commit_count"] == 2
    repo.write("prices.py", "def lookup_price(item):\n    return 2\n")
    assert agent("gcc_search", query="LRU")["results"][0]["freshness"] == "CHANGED"
    assert agent("chimera_confirm", id=first)["freshness"] == "FRESH"
    agent("chimera_forget", id=decision["id"], reason="Wrong")
    assert agent("gcc_discussions")["count"] == 0
    agent("chimera_fact_set", key="db", value="sqlite", sources=["app.py"])
    assert agent("chimera_facts", key="db")["facts"][0]["value"] == "sqlite"


def branches(agent, repo):
    agent("gcc_branch", name="try-disk", purpose="Cheaper", hypothesis="As quick")
    assert agent("gcc_commit", title="Disk is slow")["branch"] == "try-disk"
    agent("chimera_switch", branch="main")
    assert agent("gcc_status")["total_commits"] == 2
    assert agent("gcc_merge", branch="try-disk", outcome="failure")["target"] == "main"
    assert "tried and failed" in agent("gcc_search", query="disk slow")["message"]


def playbook(agent, repo):
    texts = ["Run the linter before a commit", "Run the linter before each commit", "Skip tests"]
    added = agent("ace_apply_delta", operations=[{"type": "ADD", "content": t} for t in texts])
    lesson = {"prevention_principle": "Never skip the tests"}
    rating = {"id": added["changes"][2]["id"], "tag": "harmful", "failure_lesson": lesson}
    assert agent("ace_update_counters", bullet_tags=[rating] * 3)["updated"] == 3
    assert agent("ace_find_similar")["pairs_found"] == 1
    assert agent("ace_evolve_from_failures", threshold=1)["evolved"] == 1
    assert agent("ace_prune")["removed_ids"] == [rating["id"]]
    account = "It was slow. Always warm the cache."
    assert agent("ace_generate_bullets", context=account, auto_apply=True)["applied"] == 1
    assert agent("ace_get_playbook")["project_bullet_count"] == 4
    assert 0 < agent("ace_evolve_schema")["health"] <= 1


def code(agent, repo):
    assert agent("index_build", filter_extensions="py")["files_indexed"] == 2
    assert agent("index_search", query="lookup price")["results"][0]["symbol"] == "lookup_price"
    assert not agent("index_status")["is_stale"]
    agent("chimera_map", action="scan")
    assert agent("chimera_map", action="query", text="prices")["cells"][0]["path"] == "prices.py"
    assert agent("rlm_init", task_prompt="Count")["file_count"] == 4
    done = agent("rlm_execute", code="answer = {'size': len(get_file('app.py'))}; print('ok')")
    assert (done["message"], done["has_error"]) == ("ok", False)
    assert json.loads(agent("rlm_finalize", variable_name="answer")["message"]) == {"size": 13}


def private(agent, repo):
    agent("gcc_scratchpad", mode="set", key="port", value="The server uses 8123")
    assert agent("gcc_scratchpad_search", query="8123")["results"][0]["key"] == "port"
    logged = agent("session_log_turn", user_message="Zebra?", assistant_message="Stripes.")
    assert logged["turn_number"] == 1
    (turn,) = agent("session_get_history")["turns"]
    assert (turn["user_message"], turn["timestamp"]) == ("Zebra?", turn["at"])
    assert (turn["tool_calls_json"], turn["files_touched_json"]) == ("[]", "[]")
    assert agent("session_search", query="zebra")["results"][0]["timestamp"] == turn["at"]
    assert agent("gcc_scratchpad_search", query="8123")["results"][0]["updated_at"]
    assert agent("session_search", query="zebra")["results"][0]["snippet_asst"] == "Stripes."
    assert json.loads(agent("session_export")["data"])["messages"][1]["content"] == "Stripes."
