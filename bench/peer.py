"""Times one peer on one graph, and prints the keys that `tapetum perf --json` would."""

import argparse
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

Inference = Callable[[], object]


def random_inputs(shapes: Iterable[Iterable[int]]) -> list[Any]:
    generator = np.random.default_rng(0)
    return [generator.standard_normal(tuple(shape), dtype=np.float32) for shape in shapes]


def load_onnxruntime(graph: Path, precision: str, threads: int) -> Inference:
    if precision != "default":
        raise SystemExit(f"ONNX Runtime computes in the graph's own precision, not {precision}")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    ports = session.get_inputs()
    arrays = random_inputs(port.shape for port in ports)
    feed = {port.name: array for port, array in zip(ports, arrays, strict=True)}
    return lambda: session.run(None, feed)


def load_openvino(graph: Path, precision: str, threads: int) -> Inference:
    # Importing OpenVINO reports to its makers, unless their telemetry package cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    if threads >= len(os.sched_getaffinity(0)):
        # The latency hint would leave each core's second thread idle.
        config["ENABLE_HYPER_THREADING"] = True
    if precision != "default":
        config["INFERENCE_PRECISION_HINT"] = precision
    model = openvino.Core().compile_model(graph, "CPU", config)
    granted = model.get_property("INFERENCE_PRECISION_HINT").get_type_name()
    if precision not in ("default", granted):
        raise SystemExit(f"OpenVINO would compute in {granted} here, not {precision}")
    request = model.create_infer_request()
    arrays = random_inputs(port.shape for port in model.inputs)
    return lambda: request.infer(arrays, share_inputs=True, share_outputs=True)


LOADERS = {"onnxruntime": load_onnxruntime, "openvino": load_openvino}


def milliseconds(inference: Inference) -> float:
    start = time.perf_counter()
    inference()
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

    inference = LOADERS[arguments.peer](arguments.graph, arguments.precision, arguments.threads)
    for _ in range(arguments.warmup):
        inference()
    samples = [milliseconds(inference) for _ in range(arguments.iterations)]
    print(json.dumps({"raw_samples_ms": samples, "peak_rss_mib": peak_rss_mib()}))


if __name__ == "__main__":
    main()
