"""Times one network in Tapetum and in its peers.

Each contestant has a process to itself, so that its peak memory is its own and its idle threads
never spin against another. They take turns, so that a busy neighbour slows them alike.
"""

from artifacts import Artifacts
from cases import INT8, ONNXRUNTIME, TAPETUM, TITLES, Case, Heat
from processes import Command, run_json, say, script
from report import Race, Timing
from rig import Rig

Entry = tuple[str, str, bool]
"""A contestant, its precision, and whether its graph is quantised. Heats may share an entry."""


def entries_of(heat: Heat) -> list[Entry]:
    return [(name, precision, heat is INT8) for name, precision in heat.precisions.items()]


def command_of(entry: Entry, case: Case, rig: Rig, model: str, artifacts: Artifacts) -> Command:
    name, precision, is_quantised = entry
    if name == TAPETUM:
        return [*rig.command("perf", model, precision), "--component", case.role, *case.flags]
    graph = artifacts.int8_encoder(name) if is_quantised else artifacts.graph(case.role)
    return script("peer.py", name, graph, f"--precision={precision}", f"--threads={rig.threads}")


def counts_for(name: str, case: Case, rig: Rig) -> Command:
    # ONNX Runtime's second call is slow too: it sets up the memory that the first one planned.
    warmup = max(case.warmup, 2) if name == ONNXRUNTIME else case.warmup
    return [f"--warmup={warmup}", f"--iterations={rig.iterations or case.iterations}"]


def count_gflop(perf: Command, role: str) -> float:
    """In a run of its own, so that tracing touches neither the times nor the memory."""
    result = run_json([*perf, "--op-tracing=basic", "--warmup=0", "--iterations=1"])
    operators = result["components"][role]["operators"]
    return sum(float(row["gflops"] or 0) * float(row["ms"]) for row in operators) / 1000


def take_turns(
    commands: dict[Entry, Command], case: Case, rig: Rig
) -> tuple[dict[Entry, Timing], dict[str, float]]:
    """Each entry's timing, and the machine's best peaks between the rounds."""
    timings = {entry: Timing(samples_ms=[], peak_mib=0, precision="") for entry in commands}
    peaks = rig.peaks()
    order = list(commands)
    for number in range(1, rig.rounds + 1):
        for entry in order:
            name, _, is_quantised = entry
            result = run_json([*commands[entry], *counts_for(name, case, rig)])
            timing = timings[entry]
            timing["samples_ms"] += result["raw_samples_ms"]
            timing["peak_mib"] = max(timing["peak_mib"], result["peak_rss_mib"])
            timing["precision"] = "int8" if is_quantised else result["precision"]
            outcome = f"{TITLES[name]} {timing['precision']} {min(result['raw_samples_ms']):.1f} ms"
            say(f"{case.title}, round {number}: {outcome}")
        peaks = {name: max(peak, peaks[name]) for name, peak in rig.peaks().items()}
        order.reverse()
    return timings, peaks


def race(case: Case, heats: list[Heat], rig: Rig) -> list[Race]:
    model, artifacts = rig.prepare(case)
    entries = [entry for heat in heats for entry in entries_of(heat)]
    commands = {entry: command_of(entry, case, rig, model, artifacts) for entry in entries}
    gflop = count_gflop(
        command_of((TAPETUM, "auto", False), case, rig, model, artifacts), case.role
    )
    timings, peaks = take_turns(commands, case, rig)
    races = []
    for heat in heats:
        own = {entry[0]: timings[entry] for entry in entries_of(heat)}
        peak = peaks[own[TAPETUM]["precision"]]
        races.append(
            Race(case=case.title, heat=heat.name, timings=own, gflop=gflop, peak_gflops=peak)
        )
    return races
