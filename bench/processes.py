"""Runs the contestants and the tools, each as a process of its own."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Command = list[str | Path]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def script(name: str, *arguments: str | Path) -> Command:
    return [sys.executable, HERE / name, *arguments]


def run(command: Command) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"error: exit code {done.returncode} from {' '.join(map(str, command))}")
    return done.stdout


def run_json(command: Command) -> Any:
    return json.loads(run(command))


def measured(command: Command) -> tuple[str, float, float]:
    """Its output, its seconds and its peak MiB."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        # A child of this process would start with this process's peak.
        output = run(["/usr/bin/time", "-f", "%M", "-o", report.name, *command])
        return output, time.perf_counter() - start, int(report.read()) / 1024
