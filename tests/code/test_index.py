import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Repo

from git_chimera.code.index import refresh
from git_chimera.code.index.globs import path_filter
from git_chimera.code.index.kinds import Role, role_of
from git_chimera.code.index.terms import stem, terms_of
from git_chimera.errors import BadInputError
from git_chimera.models.embedder import ModelUnavailableError, require_embedder

BILLING = """\
import decimal


class Invoice:
    def add_line(self, line):
        self.lines.append(line)

    # Halves go to the even cent.
    def round_total(self):
        return decimal.Decimal(sum(self.lines))
"""


@pytest.fixture
def shop(repo):
    repo.write("src/billing.py", BILLING)
    repo.write("web/http.ts", "export function parseHTTPHeader(line: string) { return line }\n")
    repo.write("tests/test_billing.py", "def test_round_total():\n    Invoice().round_total()\n")
    repo.write("docs/guide.md", "\n" * 100 + "Deploy with the blue button.\n")
    repo.commit()
    return repo


def paths(repo, query, **options):
    return [hit.path for hit in repo.open().index.search(query, **options).results]


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("roundTotal", ("src/billing.py", 9, "Invoice.round_total")),
        ("even cents", ("src/billing.py", 9, "Invoice.round_total")),
        ("Invoice", ("src/billing.py", 4, "Invoice")),
        ("parse_http_header", ("web/http.ts", 1, "parseHTTPHeader")),
        ("parsehttpheader", ("web/http.ts", 1, "parseHTTPHeader")),
        ('how are "headers" parsed? (AND', ("web/http.ts", 1, "parseHTTPHeader")),
        ("test_round_total", ("tests/test_billing.py", 1, "test_round_total")),
        ("guide.md", ("docs/guide.md", 1, None)),
    ],
)
def test_the_best_place(shop, query, place):
    results = shop.open().index.search(query).results
    assert (results[0].path, results[0].line, results[0].symbol, results[0].score) == (*place, 1)
    assert len({hit.path for hit in results}) == len(results)


@pytest.mark.parametrize(
    ("path", "text"),
    [("src/about.py", '__version__ = "1.4"'), ("src/version.h", "#define MAJOR 1")],
)
def test_a_release_is_about_the_file_that_sets_the_version(shop, path, text):
    shop.write(path, text)
    assert paths(shop, "Bump to 2.0.0") == [path]


def test_filters_and_snippets(shop):
    assert paths(shop, "round total") == ["src/billing.py", "tests/test_billing.py"]
    assert paths(shop, "round total", exclude=["src"]) == ["tests/test_billing.py"]
    assert paths(shop, "line", globs=["*.ts"]) == ["web/http.ts"]
    assert paths(shop, "round total", min_score=1) == ["src/billing.py"]
    assert paths(shop, "decimal", symbols_only=True) == paths(shop, "?!\udcff") == []
    (hit,) = shop.open().index.search("blue button", snippets=True).results
    lines = dict(enumerate(hit.snippet.split("\n"), hit.snippet_line))
    assert lines[101] == "Deploy with the blue button."


@pytest.mark.parametrize(
    ("glob", "fitting"),
    [
        ("**/*", "a.py src/a.py src/b/c.ts [id]/d.js"),
        ("*.py", "a.py src/a.py"),
        ("/*.py", "a.py"),
        ("src/*", "src/a.py src/b/c.ts"),
        ("src/**/*.py", "src/a.py"),
        ("b/", "src/b/c.ts"),
        ("*.{ts,js}", "src/b/c.ts [id]/d.js"),
        ("[id]/d.js", "[id]/d.js"),
        ("[a--z].py", "a.py src/a.py"),
        ("[!a].??", "src/b/c.ts [id]/d.js"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_globs(glob, fitting):
    every = ["a.py", "src/a.py", "src/b/c.ts", "[id]/d.js"]
    assert list(filter(path_filter([glob], []), every)) == fitting.split()


@pytest.mark.parametrize(
    "bad",
    [
        *({"query": " "}, {"mode": "x"}, {"limit": 0}),
        *({"globs": [glob]} for glob in ("[z-a]", "[" * 5000, "{,}" * 40 + "x")),
    ],
)
def test_bad_searches(repo, bad):
    with pytest.raises(BadInputError):
        repo.open().index.search(**{"query": "one", **bad})


@given(st.lists(st.text("abcdefghijklmnopqrstuvwxyz", min_size=3, max_size=9), max_size=5))
def test_spellings_of_an_identifier_agree(words):
    camel = "".join(map(str.title, words))
    assert terms_of(camel) == terms_of("_".join(words)) == terms_of("_".join(words).upper())


@pytest.mark.parametrize(
    "forms",
    [
        "parse parser parsing parsed parses",
        "validate validation validators validated",
        "retry retries retried",
        "map maps mapping mapped",
        "class classes",
        "install installer installed installation",
        "create creates created creating creation",
    ],
)
def test_forms_of_a_word_agree(forms):
    assert len(set(map(stem, forms.split()))) == 1


def test_roles():
    roles = {
        Role.SOURCE: "src/main/java/com/example/A.java lib/contest.rb latest/a.go",
        Role.TEST: "a_test.go src/__tests__/a.ts a.spec.js CartTest.java tests/data.json",
        Role.EXAMPLE: "examples/a.rs pip/_vendor/a.py",
        Role.DOCUMENT: "README docs/a.rst",
    }
    for role, examples in roles.items():
        assert {role_of(path) for path in examples.split()} == {role}


def test_a_search_follows_the_working_tree(shop):
    index = shop.open().index
    assert index.status().is_stale
    assert index.search("zebra").results == []
    assert not index.status().is_stale
    for word in ("zebra", "koala"):  # of one size, within one tick of the clock
        shop.write("new.py", f"{word} = 1")
        assert [hit.path for hit in index.search(word).results] == ["new.py"]
    shop.write(".gitignore", "new.py\n")
    shop.git("update-index", "--assume-unchanged", "web/http.ts")
    (shop.path / "web/http.ts").unlink()
    (shop.path / "src/billing.py").unlink()
    assert index.status().pending == 4
    assert index.search("koala header decimal").results == []


def test_switching_branch_parses_only_what_was_never_seen(shop, tmp_path):
    index = shop.open().index
    assert index.build().parsed == 5
    shop.git("switch", "-qc", "side")
    shop.write("src/billing.py", "def refund(): ...\n")
    shop.git("mv", "web/http.ts", "web/moved.ts")
    assert index.build().parsed == 1
    shop.commit()
    shop.git("switch", "-q", "main")
    assert (index.build().parsed, paths(shop, "refund")) == (0, [])
    shop.git("worktree", "add", "-q", tmp_path / "side", "side")
    side = Repo(tmp_path / "side")
    assert (side.open().index.build().parsed, paths(side, "refund")) == (0, ["src/billing.py"])
    assert (paths(shop, "refund"), index.build(force=True).parsed) == ([], 5)


def test_skipped_files_are_counted(repo):
    repo.write("logo.png", b"\x89PNG\0needle")
    repo.write("big.txt", "needle " * 200_000)
    repo.write("api.go", "// Code generated by protoc. DO NOT EDIT.\nvar needle = 1\n")
    repo.write("package-lock.json", "needle")
    repo.write("bundle.js", "needle();" * 2000)
    repo.write("made.py", "needle = 1")
    (repo.path / "link").symlink_to("made.py")
    assert paths(repo, "needle") == ["made.py"]
    repo.write(".gitattributes", "made.py linguist-generated\napi.go -linguist-generated\n")
    assert paths(repo, "needle") == ["api.go"]
    index = repo.open().index
    assert index.status().skipped == {"binary": 1, "generated": 3, "huge": 1, "link": 1}
    assert index.build(max_file_kb=2000, extensions=[".TXT, md"]).files == 1
    assert paths(repo, "needle") == ["big.txt"]
    assert index.build().skipped["huge"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(repo, encoding, newline):
    repo.write("caf\udce9 \n.py", f"{newline}def menu():{newline}    'café'".encode(encoding))
    (hit,) = repo.open().index.search("Café menu").results
    assert (hit.path, hit.line, hit.symbol) == ("caf\udce9 \n.py", 2, "menu")


def test_sha256_and_no_commit(tmp_path):
    repo = Repo.init(tmp_path / "new", "--object-format=sha256")
    assert paths(repo, "anything") == []
    repo.write("a.md", "数据库连接")
    repo.git("add", "a.md")
    assert paths(repo, "连接") == ["a.md"]


@pytest.mark.parametrize("keep", [0, 100, 20_000])
def test_a_damaged_index_is_rebuilt(shop, keep):
    before = shop.open().index.search("round total")
    (file,) = (shop.path / ".git/chimera/cache").glob("code-*")
    file.write_bytes(file.read_bytes()[:keep] + b"junk" * 20_000)
    assert shop.open().index.search("round total") == before


def test_it_answers_where_the_cache_cannot_be_written(shop):
    shop.write(".git/chimera/cache", "a file where the folder should be")
    opened = shop.open()
    assert opened.index.search("header").results[0].path == "web/http.ts"
    assert "not kept" in opened.store.reporter.messages[0]


def test_any_history_of_edits_answers_as_a_fresh_build(repo, monkeypatch):
    monkeypatch.setattr(refresh, "_IDLE_CONTENTS", 2)
    rng, words = random.Random(7), ["alpha", "beta", "gamma", "delta_ray"]
    index = repo.open().index
    for step in range(30):
        file = repo.write(
            f"f{rng.randrange(5)}.py", f"def {rng.choice(words)}(): {words[step % 4]}"
        )
        if rng.random() < 0.2:
            file.unlink()
        if rng.random() < 0.2:
            repo.commit()
        found = index.search(" ".join(words))
    index.build(force=True)
    assert len(found.results) > 1
    assert index.search(" ".join(words)) == found


def test_searches_side_by_side(shop):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: paths(shop, "header"), range(4))) == [["web/http.ts"]] * 4


def test_without_the_model_it_says_so_and_uses_keywords(shop):
    shop.git("config", "chimera.semantic", "false")
    opened = shop.open()
    found = opened.index.search("header", mode="hybrid")
    assert (found.mode, found.results[0].path) == ("keyword", "web/http.ts")
    assert "searching by keyword" in opened.store.reporter.messages[0]


def test_meaning_finds_what_shares_no_word(shop):
    if folder := os.environ.get("TEST_MODEL"):
        shop.git("config", "chimera.semanticModel", folder)
    opened = shop.open()
    try:
        require_embedder(opened.store.repo.config)
    except ModelUnavailableError:
        pytest.skip("the model is not on this machine")
    question = "payment amount owed"
    assert opened.index.search(question).results == []
    assert paths(shop, question, mode="semantic")[0] == "src/billing.py"
    found = opened.index.search("parseHTTPHeader")
    assert (found.mode, found.results[0].symbol) == ("hybrid", "parseHTTPHeader")
    (shop.path / "src/billing.py").unlink()
    assert "src/billing.py" not in paths(shop, question)


def test_command_line(shop):
    assert "src/billing.py:9" in shop.chimera("index", "search", "round", "total").stdout
    lines = shop.chimera("index", "search", "--stdin", input="\ufeffheader\r\n\nblue").stdout
    assert ["http.ts" in line for line in lines.splitlines()] == [True, False, False]
    assert shop.json("index", "status")["files"] == 5
    shop.chimera("index", "search", code=2)
