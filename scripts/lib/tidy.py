"""Runs clang-tidy on the units that hold the given files, unless they have passed as they stand.

A unit is what the build compiles at once: usually a folder's sources, joined.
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
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
# pip's, which passes over system headers and so takes half the time of Debian 12's. The compile
# commands may be GCC's, whose warnings Clang does not all know.
CLANG_TIDY = [str(Path(sys.executable).with_name("clang-tidy")), "--quiet", "--extra-arg=-w"]


@dataclass(frozen=True)
class Unit:
    file: Path
    sources: frozenset[Path]
    compiler: str
    flags: tuple[str, ...]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)


def read_units() -> list[Unit]:
    units = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        file = Path(entry["file"]).resolve()
        joined = file.parent.name == "Unity"
        names = re.findall(r'#include "(.+)"', file.read_text()) if joined else [file]
        sources = frozenset(Path(name).resolve() for name in names)
        units.append(Unit(file, sources, compiler, tuple(words[: words.index("-o")])))
    return units


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def fingerprint(unit: Unit, version: str) -> str:
    """Covers all that decides the verdict, but not where the checkout lies."""
    rule = run(unit.compiler, *unit.flags, "-M", unit.file).stdout.replace("\\\n", " ")
    included = [BUILD / name for name in shlex.split(rule)[1:]]
    files = [Path(__file__), ROOT / ".clang-tidy", unit.file, *included]
    facts = [version, *unit.flags, *map(digest, files)]
    return hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def passes(unit: Unit, cache: Path, version: str) -> bool:
    stamp = cache / fingerprint(unit, version)
    if stamp.exists():
        return True
    done = run(*CLANG_TIDY, "-p", BUILD, unit.file)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="folder that remembers passes")
    parser.add_argument("files", type=Path, nargs="+", help="headers are checked where included")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    sources = {path.resolve() for path in arguments.files if path.suffix == ".cpp"}
    units = [unit for unit in read_units() if unit.sources & sources]
    units.sort(key=lambda unit: len(unit.sources), reverse=True)
    unbuilt = sources.difference(*(unit.sources for unit in units))
    for source in sorted(unbuilt):
        print(f"{source}: no target builds this file, so it cannot be checked")
    version = run(CLANG_TIDY[0], "--version").stdout.split("Host CPU")[0]

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: passes(unit, arguments.cache, version), units))
    print(f"{verdicts.count(False)} of {len(units)} units have findings")
    return 0 if all(verdicts) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
