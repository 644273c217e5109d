"""Installing beside what the user already has, when that goes wrong."""

import errno

import pytest

from git_chimera.agents.git_hooks import install as git_install
from git_chimera.agents.install.document import UnsafeEditError
from git_chimera.agents.install.json_document import JsonDocument


def test_the_users_hook_stays_in_place_if_ours_cannot_be_written(repo, ask, monkeypatch):
    def full_disk(*args, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    hook = repo.write(".git/hooks/post-commit", "#!/bin/sh\necho mine\n")
    monkeypatch.setattr(git_install, "write_atomically", full_disk)
    ask("init", code=3)
    assert hook.read_text() == "#!/bin/sh\necho mine\n"
    assert not list(hook.parent.glob("*.before-chimera"))


@pytest.mark.parametrize("rest", ["/* ", '\\"', '"\\\n'])
def test_settings_with_something_never_closed_are_refused_in_one_pass(rest):
    with pytest.raises(UnsafeEditError):
        JsonDocument('{"a": 1} ' + rest * 200_000)
