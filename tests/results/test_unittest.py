"""Results from real runs of unittest, and what our `sitecustomize` does to any Python."""

import sys

import pytest
from results import tools
from results.runs import captured, selected, unchanged, write

SUITE = {
    ".gitignore": "__pycache__",
    "tests/test_a.py": """
        import unittest

        class Prices(unittest.TestCase):
            def test_passes(self): pass
            def test_passes_too(self): pass
            def test_fails(self): self.assertEqual(1, 2)
            def test_raises(self): {}["key"]
            @unittest.skip("not today")
            def test_skipped(self): pass
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            def test_parts(self):
                for n in range(3):
                    with self.subTest(n): self.assertLess(n, 1)

        class Unready(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no database")
            def test_never(self): pass
    """,
    "tests/test_broken.py": "import no_such_module",
}
DISCOVER = ("-m", "unittest", "discover", "-s", "tests")


@pytest.mark.parametrize(
    "version", [None, *(pytest.param(v, marks=pytest.mark.extended) for v in ("3.8", "3.13"))]
)
def test_every_ending_is_recorded_and_the_output_is_the_same(repo, version):
    write(repo, SUITE)
    python = tools.conda(f"python={version}") / "python" if version else sys.executable
    ran = unchanged(repo, python, *DISCOVER)
    assert {name: (result.outcome, result.kind) for name, result in ran.results.items()} == {
        "tests/test_a.py::Prices::test_expected": ("skipped", None),
        "tests/test_a.py::Prices::test_fails": ("failed", "assertion"),
        "tests/test_a.py::Prices::test_parts": ("failed", "assertion"),
        "tests/test_a.py::Prices::test_passes": ("passed", None),
        "tests/test_a.py::Prices::test_passes_too": ("passed", None),
        "tests/test_a.py::Prices::test_raises": ("failed", "error"),
        "tests/test_a.py::Prices::test_skipped": ("skipped", None),
        "tests/test_a.py::Unready::setUpClass": ("failed", "error"),
        "tests/test_broken.py": ("failed", "collection"),
    }


def test_no_tests_is_no_pass(repo):
    assert captured(repo, "sh", "-c", "python -m unittest; true").partial == "no test ran"


def test_a_skipped_class_leaves_the_run_whole(repo):
    source = """
        import unittest

        class Here(unittest.TestCase):
            def test_a(self): pass

        class Away(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise unittest.SkipTest("no database")
            def test_b(self): pass
            def test_c(self): pass

        unittest.main()
    """
    write(repo, {"check.py": source})
    ran = captured(repo, "python", "check.py")
    assert (ran.counts, ran.partial) == ((1, 0, 1), None)


@pytest.mark.parametrize("args", [DISCOVER, ("-m", "unittest", "-v", "tests.test_a")])
def test_chosen_tests_run(repo, args):
    write(repo, {**SUITE, "tests/test_broken.py": ""})
    wanted = "tests/test_a.py::Prices::test_passes"
    assert selected(repo, ["python", *args], wanted) == {wanted}


def test_a_sitecustomize_of_the_user_still_runs(repo, monkeypatch):
    write(
        repo,
        {"site/sitecustomize.py": "import sys; sys.owner = 'mine'", ".gitignore": "__pycache__"},
    )
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "site"))
    look = "import sys, sitecustomize; print(sys.owner, sitecustomize.__file__, sys.path)"
    assert unchanged(repo, "python", "-c", look).claim.stdout_excerpt.startswith("mine /")


def test_a_wrap_inside_a_wrap_does_not_record_the_outer_ones_variables(repo):
    captured(repo, "git-chimera", "wrap", "--", "true")
    assert [entry.claim.ran_with for entry in repo.open().claims.find()] == [None, None]
