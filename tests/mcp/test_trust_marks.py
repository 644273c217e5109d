"""The command line and MCP mark the same records as untrusted."""

import re

from git_chimera.memory.records import Experiment

MARK = "no allowed signature"


def record_all(opened, word):
    run = Experiment(metrics={"loss": 1})
    opened.memory.commit(f"{word} memory", experiment=run)
    opened.memory.discuss(f"{word} topic", "yes")
    opened.facts.set(f"{word}.key", "value")
    opened.playbook.add(f"{word} advice: always keep the tests green and the build quick")


def marked(text):
    """Say for each author whether their first record has the mark. A record starts at its id."""
    records = re.split(r"\b[0-9a-f]{10}\b", text)
    return {
        word: MARK in next(record for record in records if word in record)
        for word in ("friend", "stranger")
    }


def test_both_mark_exactly_the_unsigned_records(repo, connect, tmp_path):
    other = repo.clone(tmp_path / "other")
    record_all(other.open(), "stranger")
    repo.chimera("key", "generate")
    repo.write(".chimera/allowed_signers", repo.chimera("key", "show").stdout)
    record_all(repo.open(), "friend")
    repo.pull_logs(other)
    agent = connect(repo.path)
    ways = [
        ("memory log", "gcc_status", {}),
        ("memory experiments", "gcc_experiments", {}),
        ("memory decisions", "gcc_discussions", {}),
        ("fact list", "chimera_facts", {}),
        ("playbook show", "ace_get_playbook", {}),
        ("playbook similar", "ace_find_similar", {}),
        ("search topic", "gcc_search", {"query": "topic"}),
        ("search value", "gcc_search", {"query": "value"}),
        ("search advice", "gcc_search", {"query": "advice"}),
    ]
    expected = {"friend": False, "stranger": True}
    for command, tool, arguments in ways:
        assert marked(repo.chimera(*command.split()).stdout) == expected, command
        assert marked(agent(tool, **arguments)["message"]) == expected, tool
    for context in (repo.chimera("context").stdout, agent("gcc_context")["message"]):
        assert "friend" in context
        assert "stranger" not in context
