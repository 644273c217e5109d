"""Playing an agent's side of the hooks, from the payloads in fixtures/agents."""

import json
from pathlib import Path

from support import ROOT

from git_chimera.agents.error_log import faults_in
from git_chimera.agents.hooks.entry import prepare, respond


class Agent:
    def __init__(self, repo, name="claude-code", **common):
        self.repo, self.name, self.common, self.calls = repo, name, common, 0
        text = (ROOT / "fixtures" / "agents" / f"{name}.jsonl").read_text()
        text = text.replace("@TOP@", str(repo.path)).replace("@HOME@", str(Path.home()))
        lines = [json.loads(line) for line in text.splitlines()]
        #: The rows that the agent had added to its transcript by each step.
        self.rows = {line["step"]: line["transcript"] for line in lines if "transcript" in line}
        self.steps = {line["step"]: line["payload"] for line in lines}

    def payload(self, step, **changes):
        return json.dumps({**self.steps[step], **self.common, **changes})

    def fire(self, step, *, hook=None, **changes):
        """In process. Returns the answer, or None."""
        for row in self.rows.get(step, ()):
            path = Path(row["path"])
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as transcript:
                print(json.dumps(row["row"]), file=transcript)
        found = prepare(hook or self.name, self.payload(step, **changes).encode())
        return json.loads((found and respond(*found)) or "null")

    def play(self, *steps):
        return [self.fire(step) for step in steps]

    def run(self, line, code=0, *, during=None, output="out"):
        """One shell line of Claude Code's. Returns the claims that it made, oldest first."""
        self.calls += 1
        call = {"tool_input": {"command": line}, "tool_use_id": f"call-{self.calls}"}
        before = len(claims(self.repo))
        self.fire("before-pass", **call)
        if during:
            during()
        if code:
            self.answer = self.fire("fail", **call, error=f"Exit code {code}\n{output}")
        else:
            self.answer = self.fire("pass", **call, tool_response={"stdout": output})
        return claims(self.repo)[before:]


def claims(repo):
    return [entry.claim for entry in reversed(repo.open().claims.find())]


def faults():
    return [fault.message for fault in faults_in(None)]


def said(answer):
    """The context in any agent's answer."""
    answer = answer or {}
    nested = answer.get("hookSpecificOutput", {}).get("additionalContext")
    keys = ("additional_context", "additionalContext", "message")
    return nested or next((answer[key] for key in keys if key in answer), "")
