"""Runs clang-tidy on each file of a finished build, unless that same input has passed before.

Usage: tidy.py CLANG_TIDY BUILD_FOLDER CACHE_FOLDER

The input is the tool's version, its configuration, the compile command and the content of every file that
the compiler read. Paths count relative to the checkout, so a clone elsewhere shares the cache.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """What each source file includes, from Ninja's record of the build. The source itself comes first."""
    inputs = {}
    for block in output_of("ninja", "-C", str(build), "-t", "deps").split("\n\n"):
        paths = [build / line.strip() for line in block.splitlines() if line.startswith(" ")]
        if paths:
            inputs[paths[0].resolve()] = paths
    return inputs


def main(tool: str, build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    version = output_of(tool, "--version")
    inputs = inputs_by_source(build)
    commands = json.loads((build / "compile_commands.json").read_text())

    def passes(entry: dict[str, str]) -> bool:
        source = Path(entry["file"]).resolve()
        configs = [folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)]
        digests = sorted({digest_of(path) for path in inputs[source] + configs if path.exists()})
        key = "\n".join([version, entry["command"].replace(str(ROOT), ""), *digests])
        stamp = cache / hashlib.sha256(key.encode()).hexdigest()
        if stamp.exists():
            return True
        run = subprocess.run([tool, "--quiet", "-p", str(build), str(source)], capture_output=True, text=True)
        if run.returncode == 0:
            stamp.touch()
        else:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0

    ours = [entry for entry in commands if not Path(entry["file"]).resolve().is_relative_to(build)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = list(pool.map(passes, ours)).count(False)
    print(f"clang-tidy: {len(ours) - failed} of {len(ours)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])))
