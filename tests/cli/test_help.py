"""What the help of every command must be like."""

import ast
import json
import pkgutil
import re
import shlex
import shutil
from collections import defaultdict
from itertools import takewhile

import click
import pytest
from support import ROOT, chimera, run

from git_chimera.cli import commands
from git_chimera.cli.catalog import EVERYDAY, NESTED, VISIBLE
from git_chimera.cli.manual import man_page
from git_chimera.cli.root import root
from git_chimera.cli.usage import summary


def options(context):
    return [p for p in context.command.params if isinstance(p, click.Option) and not p.hidden]


def examples(context):
    return re.findall(r'(?m)^ +(?:eval "\$\()?git chimera (.*?)(?:\)")?$', context.command.help)


def parsed(line):
    """The words of the command that `line` runs. Raises if it would not accept the rest."""
    args = list(takewhile(lambda word: word != ">>", shlex.split(line)))
    context = root.make_context("git chimera", ["help"])
    while args and isinstance(context.command, click.Group) and not args[0].startswith("-"):
        name, command, args = context.command.resolve_command(context, args)
        context = command.make_context(name, list(args), context)
    return context.command_path.removeprefix("git chimera ")


def test_the_catalog_names_every_module(tree):
    modules = [one.name.replace("_", "-") for one in pkgutil.iter_modules(commands.__path__)]
    assert sorted(modules) == sorted(root.list_commands(None))


def test_the_top_help_fits_a_screen_and_loads_no_command(tree):
    done = chimera("-h", env={"PYTHONVERBOSE": "1"})
    assert len(done.stdout.splitlines()) <= 36
    assert done.stdout.index("git chimera status") < done.stdout.index("All commands")
    assert {name for name in tree if " " not in name} <= set(re.findall(r"[\w-]+", done.stdout))
    loaded = set(re.findall(r"import 'git_chimera\.([\w.]+)'", done.stderr))
    assert "cli.root" in loaded
    assert not loaded & {"api", "store", "git", "cli.commands"}


def test_every_command_has_a_short_summary_and_an_example_that_parses(tree):
    for line in EVERYDAY:
        parsed(line)
    for words, context in tree.items():
        assert re.fullmatch(r"[A-Z].{,60}\.", summary(context.command)), words
        ran = [parsed(line) for line in examples(context)]
        assert any(f"{one} ".startswith(f"{words} ") for one in ran), words


def test_help_fits_80_columns_with_nothing_cut(tree, ask, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for words in ["", "--all", *tree]:
        shown = ask("help", *words.split()).out
        assert words == "--all" or shown == ask(*words.split(), "-h").out
        assert max(map(len, shown.splitlines())) <= 80, words
        assert not re.search(r"(?m)[a-z,]\.\.\.$|x<=|x>=", shown), words
    listed = ask("help", "--all").out
    assert all(summary(one.command) in listed for name, one in tree.items() if " " not in name)


def test_options_are_worded_alike(tree):
    for words, context in tree.items():
        for option in options(context):
            where = (words, option.opts)
            assert (option.help or "").endswith("."), where
            assert option.help.endswith(" Repeatable.") == option.multiple, where
            assert not re.search(r"Default:|\(default[^:]", option.help), where


def test_one_idea_has_one_spelling(tree):
    spellings = defaultdict(set)
    for words, context in tree.items():
        flags = {flag: option for option in options(context) for flag in option.opts}
        for flag in flags.keys() & {"--limit", "--output", "--session", "--since", "--agent"}:
            spellings[flag].add((*flags[flag].opts, flags[flag].make_metavar(context)))
        for flag in flags.keys() & {"--json", "--dry-run", "--stdin", "--since", "--until"}:
            spellings[f"{flag} help"].add(flags[flag].help)
        assert "--all" in flags or "--limit" not in flags, words
        has_no_result = words in ("wrap", "shell-init", "maintenance completion", "help")
        assert "--json" in flags or has_no_result or isinstance(context.command, click.Group), words
    assert {flag: ways for flag, ways in spellings.items() if len(ways) > 1} == {}


def test_wrong_usage_is_told_alike_everywhere(tree, ask):
    for words, context in tree.items():
        code = 64 if words.startswith("fact bundle") else 2
        said = ask(*words.split(), "--zzz", "--json", code=code)
        error = json.loads(said.out)["error"]
        assert said.err == f"chimera: {error['message']}\nhint: {error['hint']}\n"
        assert error["code"] == "USAGE"
        assert re.fullmatch(r"no such option\W+--zzz'?", error["message"])
        assert error["hint"].endswith(f"See `{context.command_path} -h`.")


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("stauts", "Did you mean `status`"),
        ("discuss", "Did you mean `memory discuss`?"),
        ("memory lgo", "Did you mean `log`? See `git chimera memory -h`."),
        ("help memory lgo", "Did you mean `log`?"),
        ("help log log", "no such command 'log'"),
        ("log --limt 3", "Did you mean `--limit`?"),
        ("memory log --limit", "See `git chimera memory log -h`."),
        ("key", "missing command: one of generate, show\n"),
        ("memory merge x", "success, failure, partial"),
        ("wrap --timeout nan -- true", "give a number above 0"),
    ],
)
def test_a_slip_gets_two_lines_that_help(ask, line, told):
    said = ask(*line.split(), code=2).err
    assert told in said
    assert len(said.splitlines()) == 2


def test_each_command_that_a_message_suggests_exists(tree):
    suggested = {
        found
        for path in (ROOT / "src").rglob("*.py")
        if "`git chimera " in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for found in re.findall(r"`git chimera ([a-z][^`]*)`", node.value)
    }
    assert len(suggested) > 30
    for line in suggested:
        words = f"{line} ".partition(" -- ")[0].split()
        command = root
        while words and isinstance(command, click.Group) and not words[0].startswith("-"):
            command = command.find(click.Context(command), words.pop(0))
        known = {"-h", *(flag for option in command.params for flag in option.opts)}
        assert {word for word in words if word.startswith("-")} <= known, line


@pytest.mark.parametrize(
    ("new", "old"),
    [(f"{group} {name}", old) for group, names in NESTED.items() for name, old in names.items()],
)
def test_an_old_name_runs_the_same_command_and_is_not_listed(ask, tree, new, old):
    command = root
    for word in old.split():
        command = command.find(click.Context(command), word)
    assert command is tree[new].command
    assert old.split()[0] not in VISIBLE
    if old in ("flaky", "drift", "reliability", "repair-loops", "m2b-readiness", "preflight"):
        assert ask(*old.split(), code=None) == ask(*new.split(), code=None)


def test_a_group_that_also_runs_alone_does_not_ignore_its_options(ask):
    assert "groups" in json.loads(ask("report", "--json").out)
    assert "after its name" in ask("report", "--json", "flaky", code=2).err
    assert "after its name" in ask("export", "--clean-only", "evidence", code=2).err


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_man_page_renders_without_a_warning(tree):
    done = run(["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n"], None, input=man_page())
    assert done.stderr == ""
    for context in tree.values():
        assert all(f"git chimera {line}" in done.stdout for line in examples(context))
