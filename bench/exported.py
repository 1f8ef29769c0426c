"""Times each ONNX export of a model beside the checkpoint that it came from, in fp32."""

from processes import run, run_json, say, script
from report import Export
from rig import Rig

EXPORTS = {
    "SlimSAM-shaped": {
        "slimsam": "Optimum 1.17, as published",
        "slimsam-folded": "The same, folded",
        "slimsam-fp16": "The same, fp16",
    },
    "SAM ViT-B": {
        "sam-vit-base": "Optimum 1.17",
        "sam-vit-base-fp16": "The same, fp16",
        "sam-vit-base-optimum-onnx": "optimum-onnx",
    },
    "SAM 2.1 tiny": {
        "sam2-tiny-opset13": "TorchScript, opset 13, any batch",
        "sam2-tiny-opset17": "TorchScript, opset 17",
        "sam2-tiny-opset17-slim": "The same, after onnxslim",
        "sam2-tiny-opset17-fp16": "The same, fp16",
        "sam2-tiny-dynamo": "Dynamo, opset 20, SDPA",
    },
}
"""For each model, names in tests/full/exports.py and their titles."""
CALLS = {"image-encoder": 2, "prompt-decoder": 20}


def folder_of(*arguments: str) -> str:
    return run(script("../tests/full/exports.py", *arguments)).strip()


def time_exports(model: str, rig: Rig) -> list[Export]:
    """The checkpoint comes first."""
    names = EXPORTS[model]
    folders = {"Checkpoint": folder_of(next(iter(names)), "--checkpoint")}
    folders |= {title: folder_of(name) for name, title in names.items()}
    rows = [
        Export(model=model, title=title, samples_ms={role: [] for role in CALLS})
        for title in folders
    ]
    for number in range(rig.rounds):
        say(f"The exports of {model}, round {number + 1}")
        for role, calls in CALLS.items():
            flags = ["--component", role, "--warmup=0", f"--iterations={rig.iterations or calls}"]
            for row in reversed(rows) if number % 2 else rows:
                perf = rig.command("perf", folders[row["title"]], "fp32")
                row["samples_ms"][role] += run_json([*perf, *flags])["raw_samples_ms"]
    return rows
