"""PTv3 beside PyTorch and ONNX Runtime, at full size with generated weights.

The peers get their tables ready-made and are timed on the networks alone. Tapetum is timed from
the file to the labels and boxes, on a frame whose sizes it has not met, as in a drive.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests" / "full"))

from ptv3.frames import Arrays, Grid, prepare, read_scan  # noqa: E402
from ptv3.network import Config, Networks  # noqa: E402
from ptv3.package import export_package, package_key, tensors_of  # noqa: E402

SCANS = ["autoware_test.pcd", "nebula_vls128_xyz.pcd"]
PARTS = ("total", "preprocess", "planning")
Peer = Callable[[Arrays], Any]


class Tapetum:
    def __init__(self, binary: Path, package: Path, threads: int) -> None:
        self.command = [str(binary), "lidar", "-q", "-m", str(package), "--threads", str(threads)]
        self.command += ["--min-voxels", "0"]

    def results(self, clouds: list[Path], precision: str) -> list[dict[str, Any]]:
        command = [*self.command, "--precision", precision, "--json", *map(str, clouds)]
        lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def peak_mib(self, clouds: list[Path], precision: str) -> float:
        """Through a small process, since a child of this one would start out as large as it."""
        command = [*self.command, "--precision", precision, *map(str, clouds)]
        watch = "import resource, subprocess, sys;"
        watch += "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        watch += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        return int(subprocess.check_output([sys.executable, "-S", "-c", watch, *command])) / 1024


def torch_peer(bf16: bool) -> Peer:
    """Fused attention, channels-last convolutions, and BatchNorms folded into them."""
    networks = Networks(Config())
    for layers in networks.modules():
        if isinstance(layers, torch.nn.Sequential) and isinstance(layers[1], torch.nn.BatchNorm2d):
            fused = torch.nn.utils.fuse_conv_bn_eval(layers[0], layers[1])
            layers[0], layers[1] = fused.to(memory_format=torch.channels_last), torch.nn.Identity()
    if bf16:
        networks.bfloat16()

    def run(frame: Arrays) -> Any:
        with torch.inference_mode(), torch.autocast("cpu", enabled=bf16):
            return networks(tensors_of(frame))["pred_labels"].numpy()

    return run


def ort_peer(package: Path, threads: int) -> Peer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Three pools that spin would take each other's cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    roles = ("encoder", "seg3d_head", "det3d_head")
    sessions = [
        onnxruntime.InferenceSession(package / f"ptv3_{role}.onnx", options) for role in roles
    ]

    def run(frame: Arrays) -> Any:
        frame = dict(frame)
        for session in sessions:
            made = session.run(None, {port.name: frame[port.name] for port in session.get_inputs()})
            frame |= zip((port.name for port in session.get_outputs()), made, strict=True)
        return frame["pred_labels"]

    return run


def after_another_frame(ours: Tapetum, scan: Path, precision: str) -> dict[str, Any]:
    """The first frame warms up. It has one more voxel at each stage, so no plan is used again."""
    with tempfile.TemporaryDirectory() as folder:
        other = Path(folder, "other.npy")
        np.save(other, np.concatenate([read_scan(scan), np.float32([[122, 122, 4, 0]])]))
        first, second = ours.results([other, scan], precision)
    counts = [result["meta"]["frame"]["stage_counts"] for result in (first, second)]
    if np.equal(*counts).any():
        sys.exit(f"the frame before {scan.name} has some of its sizes, so planning is not timed")
    return second


def race(ours: Tapetum, standard: Path, scans: list[Path], options: argparse.Namespace) -> None:
    torch.set_num_threads(options.threads)
    peers = {("ONNX Runtime", "fp32"): ort_peer(standard, options.threads)}
    precisions = (
        ["fp32", "bf16"] if "avx512_bf16" in Path("/proc/cpuinfo").read_text() else ["fp32"]
    )
    peers |= {("PyTorch", name): torch_peer(name == "bf16") for name in precisions}
    titles = ["Scan", "Precision", "Tapetum", "Reading and pre-processing", "Planning"]
    titles += ["Their share", "PyTorch", "ONNX Runtime", "Ratio"]
    print("|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")
    for scan in scans:
        frame = prepare(read_scan(scan), Grid())
        # This only guards against racing another network, so each voxel counts once.
        voxels, firsts = np.unique(frame["voxel_of_point"], return_index=True)
        firsts = firsts[voxels >= 0]
        labels = {key: run(frame) for key, run in peers.items()}
        times: dict[tuple[str, str], list[float]] = {}
        for _ in range(options.rounds):
            for precision in precisions:
                result = after_another_frame(ours, scan, precision)
                for part in PARTS:
                    times.setdefault((part, precision), []).append(result["timing_ms"][part])
                for key in (key for key in peers if key[1] == precision):
                    agreement = (np.array(result["label_ids"])[firsts] == labels[key]).mean()
                    if agreement < (0.999 if precision == "fp32" else 0.9):
                        sys.exit(f"{key} gives other labels: {agreement:.2%} agree")
                    start = time.perf_counter()
                    peers[key](frame)
                    times.setdefault(key, []).append(1000 * (time.perf_counter() - start))
        ms = {key: statistics.median(samples) for key, samples in times.items()}
        for precision in precisions:
            total, before, planning = (ms[part, precision] for part in PARTS)
            theirs = [ms.get((peer, precision)) for peer in ("PyTorch", "ONNX Runtime")]
            cells = [
                scan.name,
                precision,
                f"{total:,.0f}",
                f"{before:.1f}",
                f"{planning:.1f}",
                f"{(before + planning) / total:.1%}",
            ]
            cells += ["" if one is None else f"{one:,.0f}" for one in theirs]
            print(
                "|",
                " | ".join([*cells, f"{min(filter(None, theirs)) / total:.2f}"]),
                "|",
                flush=True,
            )


def growth(ours: Tapetum, scan: Path) -> None:
    """The voxels of a real scan and of its mirror images, nearest first."""
    points = read_scan(scan)
    mirrors = [points * np.float32([x, y, 1, 1]) for x, y in ((1, 1), (-1, 1), (1, -1))]
    voxels = prepare(np.concatenate(mirrors), Grid())["feat"]
    voxels = voxels[np.argsort(np.hypot(voxels[:, 0], voxels[:, 1]))]
    with tempfile.TemporaryDirectory() as folder:
        clouds = {
            count: Path(folder, f"{count}.npy") for count in (32_000, 64_000, 128_000, 256_000)
        }
        for count, path in clouds.items():
            np.save(path, voxels[:count])
        print("| Voxels at each stage | ms | Peak MiB |\n|---|---|---|")
        results = ours.results([clouds[32_000], *clouds.values()], "auto")[1:]
        for path, result in zip(clouds.values(), results, strict=True):
            counts = " / ".join(f"{count:,}" for count in result["meta"]["frame"]["stage_counts"])
            peak = ours.peak_mib([path], "auto")
            print(f"| {counts} | {result['timing_ms']['total']:,.0f} | {peak:.0f} |", flush=True)
        changing = [Path(folder, f"frame{index}.npy") for index in range(12)]
        for index, path in enumerate(changing):
            np.save(path, voxels[: 32_000 - index * 7 % 12 * 1500])
        peaks = [ours.peak_mib(changing[:count], "auto") for count in (2, 12)]
        print(
            "\nFrames of 15,500 to 32,000 voxels: {:.0f} MiB after 2, {:.0f} after 12".format(
                *peaks
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tapetum", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--only", action="append", choices=["race", "memory", "growth"])
    parser.add_argument("--scans", type=Path, default=ROOT.parent / "shared" / "data" / "lidar")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    scans = [options.scans / name for name in SCANS]
    if not all(scan.is_file() for scan in scans):
        sys.exit(f"--scans must be a folder with {' and '.join(SCANS)}")

    def package(form: Any) -> Path:
        folder = Path(options.cache, f"ptv3-{form}-{package_key()}")
        if not folder.is_dir():
            export_package(Networks(Config()), folder.with_suffix(".part"), form).rename(folder)
        return folder

    ours = Tapetum(options.tapetum, package("autoware"), options.threads)
    sections = options.only or ["race", "memory", "growth"]
    if "race" in sections:
        race(ours, package("standard"), scans, options)
    if "memory" in sections:
        for precision in ("fp32", "auto"):
            peak = ours.peak_mib(scans[:1] * 2, precision)
            print(f"\n{scans[0].name}, {precision}: {peak:.0f} MiB at most", flush=True)
    if "growth" in sections:
        growth(ours, scans[1])


if __name__ == "__main__":
    main()
