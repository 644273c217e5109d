"""A repository with something for every section of the page."""

from reliability.ledgers import Ledger

from git_chimera.memory.records import Experiment


def fill(repo, tmp_path, text="plain"):
    """`text` goes wherever a user's words can."""
    ledger = Ledger(repo)
    repository, session = ledger.repository, ledger.session(f"fix {text}")
    ledger.add("P" * 40 + "FPF" * 10, agent_id="ann", model_version="falling")
    ledger.add("P" * 35, agent_id="bob", model_version="steady", task_type="lint", argv=("ruff",))
    said = {"session_id": session, "argv": ("make", text), "agent_id": text, "task_type": text}
    said |= {"model_version": text, "stderr_excerpt": f"boom {text}"}
    ledger.add("F", **said, changes=["broken.py"])
    ledger.add("P", **said, changes=[f"{text}.py"])
    ledger.add("P", argv=("holds",), tree=repo.git("rev-parse", "HEAD^{tree}"))

    memory = repository.memory
    repo.write("cited.py", "one = 1\n")
    memory.commit(f"Stale {text}", what=text, files=["cited.py"])
    memory.branch("idea", purpose=text)
    measured = Experiment(id=text, hypothesis=text, metrics={text: -2.5, "p95": 60, "note": text})
    memory.commit("Measure", experiment=measured, files=["app.py"])
    memory.merge("idea", "failure", text)
    repo.write("cited.py", "two = 2\n")
    repository.playbook.add(f"Advice {text}")
    repository.playbook.add("Personal habit", scope="global")
    repository.turns.log(user=f"Whispered {text}", assistant=text)

    other = repo.clone(tmp_path / "other")
    repository.facts.set("region", f"north {text}")
    other.open().facts.set("region", "south")
    repo.pull_logs(other)
