"""BEVFormer-small on generated weights: whole frames beside PyTorch, and one camera's backbone
beside ONNX Runtime and OpenVINO. Each contestant is a process, and they take turns."""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from processes import HERE, Command, run, run_json, say, script

# What the authors' network takes. The engine skips some of it.
FRAME_GFLOP = 1909
CAMERAS = 6
RECORDED = HERE.parents[1] / "shared/data/surround"


def oracle(name: str) -> Any:
    sys.path.insert(0, str(HERE.parent / "tests/full"))
    return importlib.import_module(f"bevformer.{name}")


def prepare(tapetum: Path, folder: Path) -> None:
    """Writes the weights, a drive, and the backbone as peers like it: channels first throughout."""
    import onnx

    weights, drives = oracle("weights"), oracle("drives")
    weights.write(folder / "model", weights.Config())
    scenes = [drives.recorded_scene(path.parent) for path in sorted(RECORDED.glob("*/frame.json"))]
    drives.write_drive(folder, scenes or [drives.noise_scene(folder, [(1600, 900)] * CAMERAS)])
    flags = ["--submodel=image-encoder", "--no-analyze", "--quiet"]
    run([tapetum, "build", "-m", folder / "model", "-o", folder / "built", *flags])
    model = onnx.load(next((folder / "built").glob("*model.onnx")))
    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Transpose" and node.input[0] not in stored:
            node.op_type = "Identity"
            del node.attribute[:]
    del graph.value_info[:]
    for port in (*graph.input, *graph.output):
        dims = port.type.tensor_type.shape.dim
        sizes = [dims[axis].dim_value for axis in (0, 3, 1, 2)]
        for dim, size in zip(dims, sizes, strict=True):
            dim.dim_value = size
    onnx.save(model, folder / "backbone.onnx")


def time_pytorch(folder: Path, threads: int) -> None:
    import torch

    torch.set_num_threads(threads)
    config = oracle("weights").Config()
    stream = oracle("pipeline").Stream(oracle("weights").generate(config), config)
    with torch.inference_mode():
        stream.backbone(torch.zeros(1, 736, 1280, 3).permute(0, 3, 1, 2))
    start = time.perf_counter()
    stream(folder / "frame0.json")
    print(json.dumps({"timing_ms": {"total": 1000 * (time.perf_counter() - start)}}))


def last_frame(command: Command) -> dict[str, float]:
    """Its timing, and the process's peak memory."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise SystemExit(f"error: exit code {process.returncode} from {command}")
        output.seek(0)
        return {**json.loads(output.readlines()[-1])["timing_ms"], "mib": usage.ru_maxrss / 1024}


def race(arguments: argparse.Namespace, folder: Path) -> None:
    tapetum, threads = arguments.tapetum, f"--threads={arguments.threads}"
    # In a process of its own, or its memory would count towards each contestant's peak.
    run(script("surround.py", "--prepare", folder, "--tapetum", tapetum))
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[: arguments.threads]))
    peaks: Command = ["taskset", "--cpu-list", cpus, arguments.kernel_bench, "--peaks"]
    best = run_json(peaks)
    frames = {("PyTorch", "fp32"): script("surround.py", "--pytorch", folder, threads)}
    peer: Command = [folder / "backbone.onnx", threads, "--warmup=2", "--iterations=2"]
    backbones = {
        ("ONNX Runtime", "fp32"): script("peer.py", "onnxruntime", *peer, "--precision=auto")
    }
    for precision in (name for name in ("fp32", "bf16") if name in best):
        ours: Command = [
            "-m",
            folder / "model",
            f"--precision={precision}",
            threads,
            "--json",
            "--quiet",
        ]
        drive: Command = [folder / "frame0.json", folder / "frame1.json"]
        frames["Tapetum", precision] = [tapetum, "surround", *drive, *ours]
        once = ["--component=image-encoder", "--warmup=0", "--iterations=1"]
        backbones["Tapetum", precision] = [tapetum, "perf", *once, *ours]
        wanted = f"--precision={precision}"
        backbones["OpenVINO", precision] = script("peer.py", "openvino", *peer, wanted)

    timings, cameras = defaultdict(list), defaultdict(list)
    for _ in range(arguments.rounds):
        for entry, command in frames.items():
            timings[entry].append(last_frame(command))
            say(f"a frame, {entry}: {timings[entry][-1]}")
        for entry, command in backbones.items():
            runs = CAMERAS if entry[0] == "Tapetum" else 1
            cameras[entry].append(min(run_json(command)["raw_samples_ms"]) / runs)
            say(f"a camera, {entry}: {cameras[entry][-1]:.0f} ms")
        best = {name: max(peak, best[name]) for name, peak in run_json(peaks).items()}

    print(f"| A frame, {arguments.threads} threads | s | Of the peak | Host work | Peak MiB |")
    print("|---|---|---|---|---|")
    for (name, precision), rounds in timings.items():
        own = min(rounds, key=lambda timing: timing["total"])
        share = FRAME_GFLOP / (own["total"] / 1000) / best[precision]
        host = f"{1 - own['device_run'] / own['total']:.1%}" if "device_run" in own else ""
        cells = [
            f"{own['total'] / 1000:.2f}",
            f"{share:.0%} of {best[precision]:.0f} GFLOP/s",
            host,
        ]
        print(f"| {name} {precision} |", " | ".join(cells), f"| {own['mib']:.0f} |")
    print("\n| One camera's backbone | ms |\n|---|---|")
    for (name, precision), samples in cameras.items():
        print(f"| {name} {precision} | {min(samples):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench --surround", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    for name in ("--tapetum", "--kernel-bench", "--prepare", "--pytorch"):
        parser.add_argument(name, type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.prepare:
        prepare(arguments.tapetum, arguments.prepare)
    elif arguments.pytorch:
        time_pytorch(arguments.pytorch, arguments.threads)
    else:
        with tempfile.TemporaryDirectory() as folder:
            race(arguments, Path(folder))


if __name__ == "__main__":
    main()
