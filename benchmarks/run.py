"""Runs the benchmarks that are named, or all of them. One that fails does not stop the others."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main():
    found = sorted(Path(__file__).parent.glob("bench_*.py"))
    scripts = {path.stem.removeprefix("bench_"): path for path in found}
    if unknown := set(sys.argv[1:]) - scripts.keys():
        sys.exit(f"No benchmark is called {min(unknown)}. There are: {', '.join(scripts)}.")
    failed = []
    with tempfile.TemporaryDirectory(prefix="chimera-large-") as built_once:
        env = {"BENCH_LARGE": built_once, **os.environ}
        for name in sys.argv[1:] or scripts:
            print(f"== {name}", flush=True)
            began = time.monotonic()
            if subprocess.run([sys.executable, scripts[name]], env=env, check=False).returncode:
                failed.append(name)
            print(f"({time.monotonic() - began:.0f} s)\n", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
