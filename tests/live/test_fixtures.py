"""The replay fixtures in fixtures/agents must be what the real agents send.

With TEST_REFRESH_FIXTURES=1 they are written anew. A step that a headless conversation cannot bring
about, such as a compaction, is kept as it is, and is marked as not seen.
"""

import json
import os

import pytest
from live.agents import AGENTS
from support import ROOT

from git_chimera.agents import events
from git_chimera.agents.adapters import adapter_for
from git_chimera.agents.events import Payload

pytestmark = [pytest.mark.live, pytest.mark.timeout(900)]

ORDER = "start prompt idle model before-fail fail edit compact before-pass pass stop end"
STEPS = {
    events.START: ["start"],
    events.PROMPT: ["prompt"],
    events.MODEL: ["model"],
    events.BEFORE_COMMAND: ["before-fail", "before-pass"],
    events.AFTER_COMMAND: ["fail", "pass"],
    events.FILES: ["edit"],
    events.STOP: ["stop"],
    events.END: ["end"],
}


def seen_steps(agent):
    """Name the events that the agent has sent, and add what hooks read from its transcript."""
    steps, adapter = {}, adapter_for(agent.NAME)
    for payload in agent.events():
        event = adapter.read(Payload(payload))
        names = STEPS.get(event.kind, []) if event else ["idle"]
        if name := next((name for name in names if name not in steps), None):
            steps[name] = {"step": name, "payload": _without_the_agent_s_texts(name, payload)}
            if rows := _rows_for(agent, event, name):
                steps[name]["transcript"] = [{"path": event.transcript, "row": r} for r in rows]
    return steps


def _without_the_agent_s_texts(step, payload):
    if "llm_request" in payload:
        request = payload["llm_request"]
        payload["llm_request"] = {"model": request["model"], "messages": [], "config": {}}
    if step == "edit" and "tool_response" in payload:
        payload["tool_response"] = {}
    return payload


def _rows_for(agent, event, step):
    if agent.NAME not in ("codex", "copilot") or not event:
        return []
    path = event.transcript.replace(os.path.expanduser("~"), str(agent.home))
    with open(path) as transcript:
        rows = [json.loads(line) for line in transcript]
    if agent.NAME == "codex":
        ids = (Payload(row).part("payload").part("item").text("id") for row in rows)
        is_wanted = step in ("fail", "pass")
        return [
            row for row, id_ in zip(rows, ids, strict=True) if is_wanted and id_ == event.call_id
        ]
    wanted = {"start": "session.start", "stop": "assistant.message"}.get(step)
    return [row for row in rows if row["type"] == wanted][-1:]


@pytest.mark.parametrize("agent", AGENTS, indirect=True)
def test_the_fixture_has_the_fields_that_the_agent_sends(agent):
    repo = agent.repo
    repo.git("rm", "-rq", "tests")
    repo.write("app.py", "print('one')\n")
    repo.write("test_app.py", "def test_total():\n    assert 'two' in open('app.py').read()\n")
    edit = agent.edit("app.py", "print('one')", "print('two')")
    script = [agent.run("pytest -q"), *edit, agent.run("pytest -q"), "The total is right now."]
    agent.talk("Make the total right.", script)

    model = repo.open().sessions.find()[0].start.model_version
    text = json.dumps(seen_steps(agent)).replace(f'"{model}"', '"model-one"')
    text = text.replace(str(repo.path), "@TOP@").replace(str(agent.home), "@HOME@")
    seen = json.loads(text.replace(str(repo.path).replace("/", "-").replace("_", "-"), "project"))
    path = ROOT / "fixtures/agents" / f"{agent.NAME}.jsonl"
    kept = {line["step"]: line for line in map(json.loads, path.read_text().splitlines())}
    if os.environ.get("TEST_REFRESH_FIXTURES"):
        named = {
            k: v
            for k, v in seen["start"]["payload"].items()
            if k in ("session_id", "transcript_path")
        }
        for step in kept.keys() - seen.keys():
            kept[step] |= {"seen": False, "payload": kept[step]["payload"] | named}
        kept |= seen
        path.write_text("".join(json.dumps(kept[s]) + "\n" for s in ORDER.split() if s in kept))
    assert {step for step, line in kept.items() if line.get("seen", True)} == seen.keys()
    for step, line in seen.items():
        assert kept[step]["payload"].keys() == line["payload"].keys(), step


@pytest.mark.parametrize("agent", AGENTS, indirect=True)
def test_its_own_transcript_is_imported_once(agent):
    repo, token = agent.repo, "ghp_" + "a1B2c3D4e5" * 4
    edit = agent.edit("prices.py", "    return a - b", "    return a + b")
    agent.talk("Logged.", ["By a hook."])
    repo.git("config", "chimera.logTurns", "false")
    agent.talk(f"Use:{token}", [agent.run("true", background=True), *edit, "It adds now."])

    imports = [repo.json("memory", "turn", "import") for _ in range(2)]
    assert imports[0]["imported"] >= 1
    assert imports[1]["imported"] == 0
    turns = [entry.turn for entry in repo.open().turns.history(everything=True)]
    first, second = (turn for turn in turns if turn.user)
    assert (first.user, first.assistant, first.origin) == ("Logged.", "By a hook.", None)
    assert second.user.startswith("Use:")
    assert token not in second.user
    assert (second.assistant, second.files) == ("It adds now.", ("prices.py",))
