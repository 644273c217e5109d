"""Every example of the manual runs, and prints what the page shows.

`TEST_REFRESH_DOCS=1 pytest tests/docs/test_examples.py` rewrites the output that has changed.
"""

import os

import pytest
from docs.pages import PAGES, name_of, read_page
from docs.reader import follow

REFRESH = bool(os.environ.get("TEST_REFRESH_DOCS"))


def has_examples(path):
    blocks = read_page(path).blocks
    return any(b.language in ("console", "sh", "python") and not b.directive for b in blocks)


@pytest.fixture(autouse=True)
def like_a_terminal(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # so that the two streams mix in order
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in ("HF_HOME", "HF_HUB_CACHE", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("path", [*filter(has_examples, PAGES)], ids=name_of)
def test_the_examples_of(path):
    follow(path, refresh=REFRESH)


def page(folder, *lines):
    path = folder / "page.md"
    path.write_text("\n".join(["```console", *lines, "```", ""]))
    return path


@pytest.mark.parametrize(
    "lines",
    [
        ["$ echo yes", "no"],
        ["$ echo more"],
        ["$ false"],
        ["$ false | cat"],
        ["$ true  # exits 1"],
        ["$ seq 3", "...", "2"],
        ["$ echo 12345678ab 12345678ab", "aaaaaaaaaa bbbbbbbbbb"],
        ["$ echo 12345678ab 87654321ab", "aaaaaaaaaa aaaaaaaaaa"],
    ],
    ids=" ".join,
)
def test_a_wrong_example_fails(tmp_path, lines):
    with pytest.raises(AssertionError, match=r"It exited|other output"):
        follow(page(tmp_path, *lines))


def test_a_refresh_keeps_cuts_and_ids(tmp_path):
    first = "$ seq 3; echo made 12345678ab in 3 s"
    second = '$ test aaaa = 12345678ab && echo "same"'
    path = page(tmp_path, first, "1", "...", "wrote aaaaaaaaaa in 1 s", second, "other")
    follow(path, refresh=True)
    expected = [first, "1", "...", "made aaaaaaaaaa in 3 s", second, "same"]
    assert path.read_text().splitlines()[1:-1] == expected
