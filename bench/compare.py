"""Times Tapetum beside its peers. Run it through scripts/bench.

Each contestant has a process to itself, so that its peak memory is its own and its idle threads
never spin against another. They take turns, so that a busy neighbour slows them alike.
"""

import argparse
import dataclasses
import hashlib
import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cases import CASES, HEATS, TAPETUM, TITLES, Case, Heat
from report import Report, Row, Timing, markdown

HERE = Path(__file__).resolve().parent
Command = list[str | Path]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(command: Command) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"error: exit code {done.returncode} from {' '.join(map(str, command))}")
    return done.stdout


def run_json(command: Command) -> Any:
    return json.loads(run(command))


def exported_graph(checkpoint: Path, role: str, cache: Path) -> Path:
    """Exports once for each revision, recipe and set of tools."""
    tools = [version(name) for name in ("torch", "transformers", "onnxruntime", "onnxslim")]
    recipe = " ".join([checkpoint.name, *tools, (HERE / "export.py").read_text()])
    graph = cache / f"{role}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}.onnx"
    if not graph.exists():
        say(f"Exporting the {role} of {checkpoint}")
        run([sys.executable, HERE / "export.py", checkpoint, role, graph])
    return graph


def contestants(case: Case, heat: Heat, arguments: argparse.Namespace) -> dict[str, Command]:
    checkpoint = Path(run_json([arguments.tapetum, "pull", case.model, "--json"])["path"])
    graph = exported_graph(checkpoint, case.role, arguments.cache)
    counts = {"threads": arguments.threads, "warmup": case.warmup, "iterations": case.iterations}
    shared = [f"--{name}={count}" for name, count in counts.items()]
    perf = [arguments.tapetum, "perf", "--json", "--quiet", "-m", checkpoint]
    commands = {TAPETUM: [*perf, "--component", case.role, "--precision", heat.tapetum, *shared]}
    for peer, word in heat.peers.items():
        commands[peer] = [sys.executable, HERE / "peer.py", peer, graph, "--precision", word]
        commands[peer] += shared
    return commands


def race(case: Case, heat: Heat, arguments: argparse.Namespace) -> Row:
    commands = contestants(case, heat, arguments)
    timings = {name: Timing() for name in commands}
    order = list(commands)
    for number in range(1, arguments.rounds + 1):
        for name in order:
            result = run_json(commands[name])
            timings[name].samples_ms += result["raw_samples_ms"]
            timings[name].peak_mib = max(timings[name].peak_mib, result["peak_rss_mib"])
            best = min(result["raw_samples_ms"])
            say(f"{case.title}, {heat.title}, round {number}: {TITLES[name]} {best:.1f} ms")
        order = order[1:] + order[:1]
    return Row(case.title, heat.title, timings)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", allow_abbrev=False)
    parser.add_argument("--tapetum", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--only", action="append", choices=[case.name for case in CASES])
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--threads", type=positive)
    parser.add_argument("--json", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    system = run_json([arguments.tapetum, "sys", "--json"])
    arguments.threads = arguments.threads or system["threads"]
    versions = {name: system["version"] if name == TAPETUM else version(name) for name in TITLES}
    cases = [case for case in CASES if not arguments.only or case.name in arguments.only]
    rows = [race(case, heat, arguments) for case in cases for heat in HEATS]
    report = Report(
        system["processor"], system["isa"], arguments.threads, arguments.rounds, versions, rows
    )
    print(markdown(report))
    if arguments.json:
        arguments.json.write_text(json.dumps(dataclasses.asdict(report), indent=2) + "\n")


if __name__ == "__main__":
    main()
