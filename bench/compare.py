"""Times Tapetum beside its peers. Run it through scripts/bench."""

import argparse
import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from accuracy import score
from calls import PRECISIONS, time_large_photo, time_start, time_threads
from cases import CASES, DEFAULT_ENCODER, DEFAULTS, EQUAL_PRECISION, INT8, TAPETUM, TITLES
from chart import svg
from exported import EXPORTS, time_exports
from processes import run, run_json, say
from races import race
from report import Report
from rig import Rig
from tables import markdown

RACES = [*(case.name for case in CASES), DEFAULTS.name, INT8.name]
SECTIONS = [*RACES, "start", "threads", "photo", "exports", "kernels"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text)


def new_file(text: str) -> Path:
    if Path(text).is_dir() or not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} must be a file in a folder that exists")
    return Path(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", allow_abbrev=False)
    for name in ("--tapetum", "--kernel-bench", "--cache"):
        parser.add_argument(name, type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--only", action="append", choices=SECTIONS)
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--iterations", type=positive)
    parser.add_argument("--threads", type=positive)
    parser.add_argument("--dataset", type=existing_file, metavar="FILE")
    parser.add_argument("--from", type=existing_file, metavar="FILE", dest="saved")
    parser.add_argument("--json", type=new_file, metavar="FILE")
    parser.add_argument("--chart", type=new_file, metavar="FILE.svg")
    arguments = parser.parse_args()
    if arguments.saved and (arguments.only or arguments.dataset or arguments.json):
        parser.error("--from measures nothing; it prints a saved run, and takes --chart")
    arguments.only = arguments.only or SECTIONS
    if arguments.chart and not set(arguments.only) & set(RACES):
        parser.error(f"--chart needs one of the sections {', '.join(RACES)}")
    return arguments


def steps(report: Report, only: list[str], dataset: Path | None, rig: Rig) -> Iterator[None]:
    """Fills in the report, and pauses after each part."""
    formats = rig.peaks() if set(only) & set(RACES) else {}
    for case in CASES:
        heats = [heat for heat in EQUAL_PRECISION if case.name in only and heat.name in formats]
        if case is DEFAULT_ENCODER:
            heats += [DEFAULTS] if DEFAULTS.name in only else []
            heats += [INT8] if INT8.name in only and INT8.name in formats else []
        if heats:
            report["races"] += race(case, heats, rig)
            yield
    if "start" in only:
        report["starts"] = [time_start(precision, rig) for precision in PRECISIONS]
        yield
    if "threads" in only:
        report["scaling"] = [time_threads(precision, rig) for precision in PRECISIONS]
        yield
    if "photo" in only:
        report["photos"] = [time_large_photo(precision, rig) for precision in PRECISIONS]
        yield
    for model in EXPORTS if "exports" in only else []:
        report["exports"] += time_exports(model, rig)
        yield
    if dataset:
        scored = [one for one in report["races"] if one["heat"] in (DEFAULTS.name, INT8.name)]
        report["accuracy"] = score(scored, dataset, rig)
        yield
    if "kernels" in only:
        say("Timing the kernels")
        report["kernels"] = run(rig.kernel_command())
        yield


def measure(arguments: argparse.Namespace) -> Report:
    system = run_json([arguments.tapetum, "sys", "--json"])
    threads = arguments.threads or system["threads"]
    places = arguments.tapetum, arguments.kernel_bench, arguments.cache
    rig = Rig(*places, threads, arguments.rounds, arguments.iterations)
    report = Report(
        processor=system["processor"],
        isa=system["isa"],
        threads=threads,
        rounds=rig.rounds,
        versions={name: system["version"] if name == TAPETUM else version(name) for name in TITLES},
        races=[],
        accuracy={},
        starts=[],
        scaling=[],
        photos=[],
        exports=[],
        kernels="",
    )
    for _ in steps(report, arguments.only, arguments.dataset, rig):
        # A run takes minutes, and one that is cut short keeps what it has.
        if arguments.json:
            save(arguments.json, json.dumps(report, indent=2) + "\n")
    return report


def load(path: Path) -> Report:
    try:
        report: Report = json.loads(path.read_bytes())
        markdown(report)
    except (ValueError, LookupError, TypeError) as error:
        raise SystemExit(f"error: {path} is not what --json saves ({error!r})") from error
    return report


def save(path: Path, text: str) -> None:
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def main() -> None:
    arguments = parse_arguments()
    report = load(arguments.saved) if arguments.saved else measure(arguments)
    if arguments.chart:
        if not report["races"]:
            raise SystemExit("error: the run has no race against the peers to chart")
        save(arguments.chart, svg(report))
    print(markdown(report))
    if not all(one["identical"] for one in report["scaling"]):
        raise SystemExit("error: one thread and two gave different results")


if __name__ == "__main__":
    main()
