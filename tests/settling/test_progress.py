"""What an agent's saved progress says of tests that failed."""

import subprocess
import sys

import pytest
from agents.replay import Agent, faults
from settling.shop import PRICES, TAX, TOTAL


@pytest.fixture
def agent(shop):
    started = Agent(shop.repo)
    started.play("start", "prompt")
    yield started
    assert faults() == []


def run(agent, *arguments):
    """Run the real pytest, and let the hooks see only its output and its exit status."""
    argv = [sys.executable, "-m", "pytest", *arguments]
    done = subprocess.run(argv, cwd=agent.repo.path, capture_output=True, text=True, check=False)
    agent.run(" ".join(["pytest", *arguments]), done.returncode, output=done.stdout)


def next_step(agent):
    agent.play("stop")
    return agent.repo.open().memory.log()[0].record.next_step


def test_a_pass_of_the_whole_file_leaves_nothing_failing(shop, agent):
    shop.code(total=4)
    run(agent, "-k", "total")
    assert next_step(agent) == f"Still failing: `pytest -k total` ({TOTAL})"
    agent.play("prompt")
    shop.code(total="1 + 2")
    run(agent, "tests/test_prices.py")
    assert next_step(agent) == ""
    agent.play("end")
    assert shop.repo.open().sessions.find()[0].end.status == "passed"


@pytest.mark.extended
def test_counts_alone_settle_nothing_that_may_not_have_run(shop, agent):
    shop.repo.write("tests/test_other.py", "def test_one(): pass\ndef test_two(): pass\n")
    shop.code(tax=2)
    run(agent, "tests/test_prices.py")
    run(agent, "tests/test_other.py")
    shop.repo.write("tests/test_prices.py", f"import pytest\n{PRICES}pytest.mark.skip(test_tax)\n")
    run(agent)
    assert next_step(agent) == f"Still failing: `pytest tests/test_prices.py` ({TAX})"
    agent.play("prompt")
    run(agent, "tests/test_prices.py")
    assert next_step(agent) == f"Failed, and no longer run: {TAX}"
