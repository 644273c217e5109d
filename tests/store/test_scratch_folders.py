import os
import signal
import subprocess

from support import wait_for

from git_chimera.system.scratch_folders import ScratchFolder


def test_the_next_command_deletes_what_a_killed_one_left(repo, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    started = tmp_path / "started"
    argv = ["git-chimera", "wrap", "--", "sh", "-c", f"touch {started}; exec cat"]
    with subprocess.Popen(argv, cwd=repo.path, stdin=subprocess.PIPE) as process:
        wait_for(started.exists)
        in_use = list(temporary.iterdir())
        repo.wrap("true")
        assert list(temporary.iterdir()) == in_use != []
        os.kill(process.pid, signal.SIGKILL)
    repo.wrap("true")
    assert list(temporary.iterdir()) == []


def test_links_and_read_only_folders_go_too_and_nothing_behind_a_link(tmp_path):
    (kept := tmp_path / "kept").mkdir()
    (kept / "file").touch()
    (tmp_path / "git-chimera-tmp-link").symlink_to(kept)
    with ScratchFolder(tmp_path) as scratch:
        (scratch.path / "link").symlink_to(kept)
        (scratch.path / "sealed" / "inner").mkdir(parents=True)
        (scratch.path / "sealed").chmod(0o500)
    assert (scratch.path.exists(), (kept / "file").exists()) == (False, True)
