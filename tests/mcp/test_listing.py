"""The tool lists, and how arguments are read."""

import dis
import json

import pytest
from support import ROOT, chimera

from git_chimera.mcp.reference import reference
from git_chimera.mcp.results import MAX_CHARACTERS, as_text, bounded
from git_chimera.mcp.tools import TOOLS

# ccr-memory 0.4.0: each tool's arguments, and its result's keys besides `message`.
CCR = """
gcc_commit: title what why files_changed next_step patterns_learned admission_threshold
 rejection_threshold compressed_summary author ci_context experiment
 > commit_id branch title admission_decision trigger_suggestions;
gcc_branch: name purpose hypothesis linked_issue team_owner priority > branch;
gcc_merge: branch outcome conclusion custom_outcome > source target;
gcc_context: level search_term commit_id log_window follow_links include_summaries summaries_tier
 summaries_count max_tokens result_limit time_range_hours project > level branch;
gcc_status: project > branch total_commits;
gcc_projects: > project_count projects;
gcc_consolidate: tier content > tier;
gcc_search: query sources limit date_range project > total sources_searched;
gcc_links: commit_id link_types max_hops query adaptive > commit_id links_found;
gcc_patterns: min_occurrences include_promoted search_term max_age_hours auto_promote
 > total matching;
gcc_experiments: experiment_id hypothesis_contains metric_filter date_range top_n compare project
 > count records;
gcc_discuss: topic hypothesis alternatives_considered decision rationale uncertainty linked_commit
 > id date topic;
gcc_discussions: search topic date_range project > count records;
gcc_scratchpad: mode key value ttl_seconds > mode key cleared;
gcc_scratchpad_search: query top_k > total results;
gcc_evolve_memory: commit_id rollback > evolutions;
ace_get_playbook: task_context include_stats section keyword
 > global_bullet_count project_bullet_count;
ace_apply_delta: operations scope dry_run atomic author
 > applied scope failed_ids delta_history_path author;
ace_update_counters: bullet_tags scope idempotency_key > updated scope missing_ids;
ace_find_similar: threshold scope section auto_merge_above > pairs_found scope pairs;
ace_prune: scope archive > removed evolved scope removed_ids;
ace_generate_bullets: context auto_apply confirm_indices > decisions applied pending_decisions;
ace_evolve_from_failures: threshold scope synthesized_skills > evolved synthesized;
ace_evolve_schema: scope apply_proposal rollback explore > version health;
rlm_init: task_prompt timeout_seconds session_id > session_id file_count session_replaced;
rlm_execute: code metadata_only output_limit session_id > has_error has_final_answer;
rlm_finalize: variable_name keep_session session_id variables > variable_name variables;
index_build: incremental filter_extensions force max_file_size_kb progress_interval > files_indexed;
index_search: query mode top_k return_snippets file_glob min_score symbols_only mode_hint
 exclude_paths > result_count mode resolved_mode;
index_status: > built_at file_count embeddings_available bm25_cache_built
 chunk_embeddings_available chunk_count is_stale;
session_log_turn: assistant_message user_message tool_calls files_touched > session_id turn_number;
session_get_history: session_id limit offset > session_id turn_count turns;
session_search: query limit > result_count results;
session_export: session_id format > session_id format data
"""


def test_all_has_each_of_ccr_memorys_tools(agent):
    tools, expected = agent.tools(), dict(one.strip().split(":") for one in CCR.split(";"))
    assert len(expected) == 34
    assert all(name in expected or name.startswith("chimera_") for name in tools)
    for name, signature in expected.items():
        arguments, keys = (set(part.split()) for part in signature.split(">"))
        assert arguments <= set(tools[name].input_schema["properties"]), name
        # The client checks every result against this schema.
        assert keys | {"message"} <= set(tools[name].output_schema["required"]), name


def test_core_is_small_and_says_how_to_get_more(connect, repo):
    agent = connect(repo.path, tools="core")
    listed = [t.model_dump(by_alias=True, exclude_none=True) for t in agent.tools().values()]
    assert len(listed) <= 14
    assert len(json.dumps({"tools": listed})) <= 10_000
    assert all(
        set(t["inputSchema"].get("required", ())) <= set(t["inputSchema"]["properties"])
        for t in listed
    )
    assert "--tools all" in agent.error("gcc_branch", name="x")
    assert agent("gcc_commit", title="Unlisted arguments work", author="me")["commit_id"]


def test_the_reference_is_fresh():
    advice = "run: python -m git_chimera.mcp.reference > docs/mcp-tools.md"
    assert (ROOT / "docs/mcp-tools.md").read_text() == reference(), advice


def test_the_tools_can_be_listed_without_serving():
    listed = json.loads(chimera("mcp", "--json").stdout)["tools"]
    assert [tool["name"] for tool in listed] == [t.name for t in TOOLS if t.core is not None]


def test_every_argument_is_read_by_its_tool():
    for tool in TOOLS:
        code = tool.handler.__code__
        loaded = {
            name
            for step in dis.get_instructions(code)
            if "LOAD" in step.opname
            for name in (step.argval if isinstance(step.argval, tuple) else [step.argval])
        }
        read_by_the_server = {"handle", *(["folder"] if tool.judges_a_worktree else [])}
        assert set(tool.arguments) - read_by_the_server <= loaded, tool.name


def test_json_strings_are_coerced_by_the_schema(agent, repo):
    made = agent(
        "gcc_commit",
        title="Tune",
        files_changed='["app.py"]',
        patterns_learned="Seed every run",
        experiment='{"id": 7, "metrics": "{\\"loss\\": 0.25}"}',
        admission_threshold="0.9",
        ci_context="null",
        supersedes="",
        author=None,
    )
    record = repo.open().memory.get(made["commit_id"]).record
    assert (record.files, record.patterns) == (("app.py",), ("Seed every run",))
    assert (record.experiment.id, record.experiment.metrics) == ("7", {"loss": 0.25})
    assert agent("gcc_context", level="1", include_summaries="true")["level"] == 1


@pytest.mark.parametrize(
    "text", ['{"a":  1}', "[1, 2]", "null", "007", "true", '"quoted"', "é\n\t"]
)
def test_text_stays_text(agent, repo, text):
    agent("gcc_scratchpad", mode="SET", key="k", value=text)
    assert agent("gcc_scratchpad", key="k")["notes"][0]["value"] == text
    made = agent("gcc_commit", title="T", what=text, patterns_learned=[text])
    record = repo.open().memory.get(made["commit_id"]).record
    assert (record.what, record.patterns) == (text, (text,))


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("gcc_commit", {}, "title (string, required)"),
        ("gcc_commit", {"title": "T", "file": "a"}, "files_changed"),
        ("gcc_commit", {"title": "T", "files_changed": "['a.py']"}, "valid list"),
        ("gcc_commit", {"title": " "}, "few words"),
        ("gcc_commit", {"title": "T", "experiment": {"seed": 1}}, "in metrics"),
        ("gcc_commit", {"title": "T", "what": "x y" * 400_000}, "1,048,576"),
        ("gcc_search", {"query": "x", "limit": 0}, "greater than"),
        ("gcc_search", {"query": "x", "date_range": ["soon"]}, "2026-03-31"),
        ("gcc_search", {"query": "x", "project": "no/such"}, "leave project out"),
        ("gcc_merge", {"branch": "x", "outcome": "fine"}, "'partial'"),
        ("gcc_scratchpad", {"value": "meant to set"}, "without value"),
        ("ace_prune", {"archive": False}, "without archive"),
        ("chimera_fact_set", {"key": "k", "value": "v", "sources": ["../x"]}, "project file"),
        ("chimera_fact_set", {"key": "k", "value": "v", "sources": [".git/HEAD"]}, "project file"),
        ("chimera_fact_set", {"key": "k", "value": "v", "sources": ["a\0"]}, "project file"),
        ("rlm_execute", {"code": "1"}, "rlm_init"),
    ],
)
def test_errors_say_what_to_do_and_store_nothing(agent, repo, tool, arguments, advice):
    assert advice in agent.error(tool, **arguments)
    assert not repo.open().store.tips()


@pytest.mark.parametrize(
    "rest",
    [
        {"message": "\x01" * 900_000},
        {"rows": [{"text": "x" * 5000, "inner": list(range(500))}] * 300},
        {"wide": {str(n): "y" * 90 for n in range(20_000)}},
    ],
)
def test_large_results_are_cut_and_say_so(rest):
    result = bounded({"message": "m", "count": 3, **rest})
    assert len(as_text(result)) <= MAX_CHARACTERS
    assert result["truncated"]
    assert result["count"] == 3
    assert set(rest) <= set(result)


def test_results_are_always_valid_json_and_utf8():
    result = bounded({"message": "a\udcff", "b\udcff": [float("nan")]})
    assert result == {"message": "a\\udcff", "b\\udcff": ["nan"]}
