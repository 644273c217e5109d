"""Small changes for the tests of the rules that work from the diff."""

from textwrap import dedent

from git_chimera.git.process import Git
from git_chimera.review.diff.change import read_change
from git_chimera.review.rules.diff import find


def change_of(repo, before, after, test_globs=()):
    """Return the change that `after` makes to the files `before`. None deletes a file."""
    stream = b""
    for files in (before, after):
        stream += b"commit refs/heads/scene\ncommitter A <a@example.org> 0 +0000\ndata 0\n"
        stream += b"deleteall\n" * (files is before)
        for path, content in files.items():
            if content is None:
                stream += f"D {path}\n".encode()
            else:
                data = content if isinstance(content, bytes) else dedent(content).encode()
                stream += b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)
    git = Git(repo.path)
    git.run("fast-import", "--quiet", "--force", stdin=stream)
    return read_change(git, "scene^", "scene", test_globs)


def findings_of(repo, before, after):
    """Return the findings that ask for attention, as "level KIND message"."""
    found, _ = find(change_of(repo, before, after))
    return [f"{f.level} {f.kind} {f.message}" for f in found if f.level != "note"]


def edited(files, path, old, new):
    """Return the one file of `files` in which `old` is replaced by `new`."""
    text = dedent(files[path])
    assert old in text
    return {path: text.replace(old, new, 1)}


def assert_reports(found, expected):
    """Assert that there is one finding and that it holds `expected`, or with None that none."""
    if expected is None:
        assert found == []
    else:
        assert len(found) == 1, found
        assert expected in found[0]
