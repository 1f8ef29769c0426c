"""Races the full-size SAM3, with generated weights, for its table in docs/performance.md."""

import argparse
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from processes import HERE, run, run_json, say, script
from server import Subject, serve

GFLOP = 6050
"""One image and one prompt, as the network is published. We skip about 3% of them."""
PHRASES = ["red car", "person", "traffic light", "bicycle"]
PEERS = [("onnxruntime", "fp32"), ("openvino", "fp32"), ("openvino", "bf16")]
NAMES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}


@dataclass
class Times:
    """In milliseconds."""

    encoder: list[float] = field(default_factory=list)
    first: list[float] = field(default_factory=list)
    further: list[float] = field(default_factory=list)
    peak_mib: float = 0

    def row(self, name: str, precision: str) -> str:
        seconds = [
            f"{min(times) / 1000:.2f}" if times else ""
            for times in (self.encoder, self.first, self.further)
        ]
        return f"| {name} | {precision} | {' | '.join(seconds)} | {self.peak_mib:,.0f} |"


def time_tapetum(subject: Subject, precision: str, threads: int, images: int, times: Times) -> None:
    """Through the server, so every phrase is new, finds 50 instances, and is given their masks."""
    with serve(subject, f"--precision={precision}", f"--threads={threads}") as server:
        for image in range(images):
            _, embedded = server.post("/embed", {"image": subject.image(image)})
            encoder = embedded["timing_ms"]["total"]
            prompts = []
            for phrase in PHRASES:
                request = {"image_id": embedded["image_id"], "prompts": [f"{phrase} {image}"]}
                _, reply = server.post(
                    "/predict", request | {"threshold": 0, "mask_format": "none"}
                )
                prompts.append(reply["timing_ms"]["total"])
            times.encoder.append(encoder)
            times.first.append(encoder + prompts[0])
            times.further += prompts[1:]
        (kib,) = re.findall(
            r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text()
        )
        times.peak_mib = max(times.peak_mib, int(kib) / 1024)


def report(results: dict[tuple[str, str], Times], peaks: dict[str, float]) -> None:
    print("| | Precision | Encoder, s | Image and one prompt, s | A further prompt, s | Peak MiB |")
    print("|---|---|---:|---:|---:|---:|")
    for (name, precision), times in results.items():
        print(times.row(name, precision))
    print()
    for precision, peak in peaks.items():
        ours, pytorch = results["Tapetum", precision], results["PyTorch", precision]
        first = min(ours.first)
        peer = min(
            min(results[NAMES[name], own].encoder) for name, own in PEERS if own == precision
        )
        print(
            f"{precision}: {GFLOP * 1000 / first / peak:.0%} of the peak of {peak:.0f} GFLOP/s;",
            f"{min(pytorch.first) / first:.2f} times PyTorch's speed;",
            f"the encoder {peer / min(ours.encoder):.2f} times the faster peer's;",
            f"a further prompt {min(ours.further) / first:.1%} of the first.",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--iterations", type=int, default=2, help="the best counts")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    folder = Path(run(script("../tests/full/sam3_weights.py")).strip())
    checkpoint, graph = folder / "safetensors", folder / "onnx/image-encoder.onnx"
    if not graph.is_file():
        say("Exporting the image encoder")
        run(script("sam3_peer.py", checkpoint, "--export", graph))
    subject = Subject(arguments.build, str(checkpoint), HERE.parent / "examples/coffee.jpg")
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[: arguments.threads]))
    peaks = run_json(
        ["taskset", "-c", cpus, arguments.build / "bench/tapetum_kernel_bench", "--peaks"]
    )
    peaks.pop("int8", None)
    counts = [
        f"--threads={arguments.threads}",
        "--warmup=0",
        f"--iterations={arguments.iterations}",
    ]

    results: dict[tuple[str, str], Times] = {}
    for precision in list(peaks) * arguments.rounds:
        say(f"Timing Tapetum in {precision}")
        ours = results.setdefault(("Tapetum", precision), Times())
        time_tapetum(subject, precision, arguments.threads, arguments.iterations, ours)
        commands = {"PyTorch": script("sam3_peer.py", checkpoint, "--precision", precision)}
        for peer in [peer for peer, own in PEERS if own == precision]:
            asked = "auto" if peer == "onnxruntime" else precision
            commands[NAMES[peer]] = script("peer.py", peer, graph, "--precision", asked)
        for name, command in commands.items():
            say(f"Timing {name} in {precision}")
            measured = run_json([*command, *counts])
            times = results.setdefault((name, precision), Times())
            (times.first if name == "PyTorch" else times.encoder).extend(measured["raw_samples_ms"])
            times.peak_mib = max(times.peak_mib, measured["peak_rss_mib"])
    report(results, peaks)


if __name__ == "__main__":
    main()
