"""Large imports: the cost of ten times as many claims or turns, and their peak memory."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import PROGRAM, project, sealed

OLD_STORE = Path(__file__).parents[1] / "fixtures/imports/chimera-memory"


def old_store(folder, claims):
    """Copies of one real claim, proposed and then settled, under a whole hash chain."""
    pair = (OLD_STORE / "claims.jsonl").read_text().splitlines()[:2]
    entry = json.loads((OLD_STORE / "integrity.jsonl").read_text().splitlines()[0])
    old_id, head = json.loads(pair[0])["claim_id"], None
    folder.mkdir()
    with (
        (folder / "claims.jsonl").open("w") as lines,
        (folder / "integrity.jsonl").open("w") as chain,
    ):
        for number in range(2 * claims):
            line = pair[number % 2].replace(old_id, f"claim-{number // 2:030}")
            entry |= {"line_number": number + 1, "record_hash": sha256(line)}
            linked = (
                entry["version"],
                entry["source"],
                number + 1,
                entry["record_hash"],
                head or "",
            )
            entry["prev_chain_hash"], head = head, sha256("|".join(map(str, linked)))
            print(line, file=lines)
            print(json.dumps({**entry, "chain_hash": head}), file=chain)
    return ["import", "chimera-memory", folder], folder / "claims.jsonl"


def chats(path, turns):
    with path.open("w") as file:
        for number in range(turns // 10):
            said = {"user": f"Question {number}. " * 10, "assistant": "A long answer. " * 100}
            messages = [{"role": role, "content": text} for role, text in said.items()] * 10
            print(json.dumps({"messages": messages}), file=file)
    return ["turn", "import", path], path


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def cost(folder, make, size):
    """CPU seconds, peak megabytes, and the megabytes of the input."""
    place = folder / f"{make.__name__}-{size}"
    args, file = make(project(place, 1) / "old", size)
    with subprocess.Popen([PROGRAM, *args, "--json"], cwd=place, stdout=subprocess.PIPE) as child:
        report, usage = json.load(child.stdout), os.wait4(child.pid, 0)[2]
    assert report["imported"] >= size, report
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    megabytes = file.stat().st_size / 1e6
    file.unlink()
    return usage.ru_utime + usage.ru_stime, peak, megabytes


def main(size):
    with sealed() as folder:
        for noun, make in (("claims", old_store), ("turns", chats)):
            tenth, (seconds, peak, given) = cost(folder, make, size // 10), cost(folder, make, size)
            print(
                f"importing {size:,} {noun} ({given:.0f} MB): {seconds / tenth[0]:.1f}x CPU of a"
                f" tenth (target 12); {seconds:.0f} s, {peak:.0f} MB at the peak",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
