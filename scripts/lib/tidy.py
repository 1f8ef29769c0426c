"""Runs clang-tidy on the files that have changed since they last passed.

Most of clang-tidy's time goes into the headers of the standard library, GoogleTest and
nlohmann-json, again for every file. So files with the same flags are joined and checked as one.
When a joined file fails, for a finding or because two files use one name, it is split until each
finding comes from a real file checked alone.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
LARGEST_BATCH = 16
# The compile commands may be GCC's, whose warnings Clang does not all know.
CLANG_TIDY = ["clang-tidy-14", "--quiet", "--extra-arg=-w"]


@dataclass(frozen=True)
class Unit:
    source: Path
    compiler: str
    flags: tuple[str, ...]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)


def read_units() -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        source = Path(entry["file"]).resolve()
        units[source] = Unit(source, compiler, tuple(words[: words.index("-o")]))
    return units


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(unit: Unit, version: str) -> str:
    """Covers all that decides the verdict, but not where the checkout lies."""
    rule = run(unit.compiler, *unit.flags, "-M", unit.source).stdout.replace("\\\n", " ")
    headers = [BUILD / name for name in shlex.split(rule)[1:]]
    configs = [folder / ".clang-tidy" for folder in unit.source.parents]
    files = [Path(__file__), unit.source, *headers, *filter(Path.exists, configs)]
    facts = [version, *unit.flags, *map(digest, files)]
    return hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def batches(units: list[Unit]) -> list[list[Unit]]:
    groups: dict[object, list[Unit]] = defaultdict(list)
    for unit in units:
        # Highway's sources include themselves, once for each instruction set.
        alone = "foreach_target.h" in unit.source.read_text()
        groups[unit.source if alone else unit.flags].append(unit)
    parts = [
        group[start : start + LARGEST_BATCH]
        for group in groups.values()
        for start in range(0, len(group), LARGEST_BATCH)
    ]
    return sorted(parts, key=len, reverse=True)


def suspects(batch: list[Unit]) -> list[Unit]:
    """Checks the files as one, and returns those that may be at fault."""
    lines = [(unit, line) for unit in batch for line in unit.source.read_text().split("\n")]
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder) / "joined.cpp"
        joined.write_text("\n".join(line for _, line in lines))
        # Joining repeats includes; clang-format removes those that one file repeats.
        options = [
            f"--config-file={ROOT / '.clang-tidy'}",
            "-checks=-readability-duplicate-include",
        ]
        done = run(*CLANG_TIDY, *options, joined, "--", *batch[0].flags, "-ferror-limit=0")
    if done.returncode == 0:
        return []
    numbers = re.findall(r"joined\.cpp:(\d+):\d+: error", done.stdout)
    blamed = {lines[int(number) - 1][0] for number in numbers}
    return [unit for unit in batch if unit in blamed] or batch


def failures(batch: list[Unit]) -> list[Unit]:
    """Prints the findings, and returns the files that have any."""
    if len(batch) == 1:
        done = run(*CLANG_TIDY, "-p", BUILD, batch[0].source)
        if done.returncode == 0:
            return []
        print(done.stdout or done.stderr, flush=True)
        return batch
    first = suspects(batch)
    if not first:
        return []
    if first == batch:
        first = batch[: len(batch) // 2]
    return failures(first) + failures([unit for unit in batch if unit not in first])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="folder that remembers passes")
    parser.add_argument("files", type=Path, nargs="+", help="headers are checked where included")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    known = read_units()
    sources = [path.resolve() for path in arguments.files if path.suffix == ".cpp"]
    unbuilt = [source for source in sources if source not in known]
    for source in unbuilt:
        print(f"{source}: no target builds this file, so it cannot be checked")
    units = [known[source] for source in sources if source in known]
    version = run(CLANG_TIDY[0], "--version").stdout.split("Host CPU")[0]

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        keys = pool.map(lambda unit: fingerprint(unit, version), units)
        stamps = {unit: arguments.cache / key for unit, key in zip(units, keys, strict=True)}
        work = batches([unit for unit in units if not stamps[unit].exists()])
        failed = len(unbuilt)
        for batch, at_fault in zip(work, pool.map(failures, work), strict=True):
            failed += len(at_fault)
            for unit in set(batch) - set(at_fault):
                stamps[unit].touch()
    print(f"Checked {sum(map(len, work))} changed files of {len(units)}; {failed} have findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
