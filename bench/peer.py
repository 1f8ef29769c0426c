"""Times one peer on one graph, and prints the keys that `tapetum perf --json` would."""

import argparse
import json
import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Network:
    run: Callable[[list[Any]], Any]
    input_shapes: list[list[int]]
    precision: str
    """That of whatever the graph does not quantise."""


def product_features() -> list[str]:
    """The processor's features that decide how the peers multiply."""
    pattern = r"\b(?:avx2|avx512f|\w*vnni|\w*bf16|amx_int8|asimddp|i8mm)\b"
    return sorted(set(re.findall(pattern, Path("/proc/cpuinfo").read_text())))


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def import_openvino() -> Any:
    # OpenVINO and NNCF report to their makers, unless the telemetry package cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def load_onnxruntime(graph: Path, precision: str, threads: int) -> Network:
    if precision != "auto":
        raise SystemExit(f"ONNX Runtime computes in the graph's own precision, not {precision}")
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    ports = session.get_inputs()
    names = [port.name for port in ports]
    return Network(
        lambda arrays: session.run(None, dict(zip(names, arrays, strict=True))),
        [port.shape for port in ports],
        "fp32",
    )


def load_openvino(graph: Path, precision: str, threads: int) -> Network:
    config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    if threads >= len(os.sched_getaffinity(0)):
        # The latency hint would leave each core's second thread idle.
        config["ENABLE_HYPER_THREADING"] = True
    if precision != "auto":
        config["INFERENCE_PRECISION_HINT"] = precision.replace("fp", "f")
    model = import_openvino().Core().compile_model(graph, "CPU", config)
    granted = re.sub("^f", "fp", model.get_property("INFERENCE_PRECISION_HINT").get_type_name())
    if precision not in ("auto", granted):
        raise SystemExit(f"OpenVINO would compute in {granted} here, not {precision}")
    request = model.create_infer_request()
    return Network(
        lambda arrays: request.infer(arrays, share_inputs=True, share_outputs=True).to_tuple(),
        [list(port.shape) for port in model.inputs],
        granted,
    )


LOADERS = {"onnxruntime": load_onnxruntime, "openvino": load_openvino}


def milliseconds(network: Network, arrays: list[Any]) -> float:
    start = time.perf_counter()
    network.run(arrays)
    return (time.perf_counter() - start) * 1000


def peak_rss_mib() -> float:
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kib) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=LOADERS)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--precision", required=True)
    for count in ("--threads", "--warmup", "--iterations"):
        parser.add_argument(count, type=int, required=True)
    arguments = parser.parse_args()

    network = LOADERS[arguments.peer](arguments.graph, arguments.precision, arguments.threads)
    generator = np.random.default_rng(0)
    arrays = [generator.standard_normal(shape, dtype=np.float32) for shape in network.input_shapes]
    times = [milliseconds(network, arrays) for _ in range(arguments.warmup + arguments.iterations)]
    result = {"raw_samples_ms": times[arguments.warmup :], "peak_rss_mib": peak_rss_mib()}
    print(json.dumps({**result, "precision": network.precision}))


if __name__ == "__main__":
    main()
