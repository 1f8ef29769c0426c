"""The programs under test, and how to run them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from artifacts import Artifacts
from cases import Case
from processes import Command, run, run_json, script


@dataclass(frozen=True)
class Rig:
    tapetum: Path
    kernel_bench: Path
    cache: Path
    threads: int
    rounds: int
    iterations: int | None
    """In place of each section's own count."""

    def command(self, verb: str, model: str, precision: str, threads: int = 0) -> Command:
        flags = [f"--precision={precision}", f"--threads={threads or self.threads}"]
        return [self.tapetum, verb, "--json", "--quiet", "-m", model, *flags]

    def kernel_command(self) -> Command:
        """That program takes every CPU that it is allowed."""
        cpus = sorted(os.sched_getaffinity(0))[: self.threads]
        return ["taskset", "--cpu-list", ",".join(map(str, cpus)), self.kernel_bench]

    def peaks(self) -> Any:
        """GFLOP/s in each precision that the processor has."""
        return run_json([*self.kernel_command(), "--peaks"])

    def prepare(self, case: Case) -> tuple[str, Artifacts]:
        """What Tapetum runs, and the source of the graphs that suit the peers.

        A model on the hub goes by its id: in a folder, `auto` cannot tell which weights it has.
        """
        if case.is_export:
            exports = script("../tests/full/exports.py", case.model)
            checkpoint = run([*exports, "--checkpoint"]).strip()
            return run(exports).strip(), Artifacts(Path(checkpoint), self.cache)
        checkpoint = run_json([self.tapetum, "pull", case.model, "--json"])["path"]
        return case.model, Artifacts(Path(checkpoint), self.cache)
