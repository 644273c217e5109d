"""What it costs to verify a signed ledger, beside git's own signature check."""

from harness import PROGRAM, Timing, compare, project, report, run, sealed
from ledgers import grow

COMMITS = 20_000
SAMPLE = 200  # git starts two processes a commit, so it is timed on the newest few


def main():
    with sealed() as home:
        path, signers = project(home / "repo"), home / "signers"
        run(PROGRAM, "key", "generate")
        signers.write_bytes(run(PROGRAM, "key", "show"))
        grow(path, COMMITS)

        def ours():
            said = run(PROGRAM, "verify", "--require-signed", "--signers", signers, cwd=path)
            assert f"{COMMITS:,} signed".encode() in said

        def gits():
            log = ("log", f"-{SAMPLE}", "--format=%G?", "refs/chimera/ledger")
            said = run("git", "-c", f"gpg.ssh.allowedSignersFile={signers}", *log, cwd=path)
            assert said == b"G\n" * SAMPLE

        times = compare({"ours": ours, "git": gits}, rounds=3)
        scaled = Timing(*(seconds * COMMITS / SAMPLE for seconds in times["git"]))
        report(
            f"git log --format=%G? against verify, {COMMITS:,} commits",
            scaled,
            times["ours"],
            "100 or more in wall time",
        )


if __name__ == "__main__":
    main()
