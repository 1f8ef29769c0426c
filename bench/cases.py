"""What is measured, and by whom. A new model or precision is one more line."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    model: str
    role: str
    warmup: int
    iterations: int
    is_export: bool = False
    """Whether `model` names an ONNX pair in tests/full/exports.py, not a checkpoint on the hub."""
    flags: tuple[str, ...] = ()
    """For `tapetum perf`."""


@dataclass(frozen=True)
class Heat:
    """The precision that each contestant is asked for. A peer that lacks it is left out."""

    name: str
    precisions: dict[str, str]


SAM2_TINY = "facebook/sam2.1-hiera-tiny"
SAM_BASE = "facebook/sam-vit-base"

DEFAULT_ENCODER = Case("sam2-encoder", "SAM 2.1 tiny encoder", SAM2_TINY, "image-encoder", 1, 3)
CASES = [
    DEFAULT_ENCODER,
    Case("sam-encoder", "SAM ViT-B encoder", SAM_BASE, "image-encoder", 1, 2),
    Case("slimsam-encoder", "SlimSAM-shaped ONNX encoder", "slimsam", "image-encoder", 1, 3, True),
    Case("decoder", "Decoder, one click", SAM2_TINY, "prompt-decoder", 5, 30),
    Case(
        "first-click",
        "Decoder, an image's first click",
        SAM2_TINY,
        "prompt-decoder",
        5,
        30,
        flags=("--fresh-inputs",),
    ),
]

TAPETUM, ONNXRUNTIME, OPENVINO = "tapetum", "onnxruntime", "openvino"
TITLES = {TAPETUM: "Tapetum", ONNXRUNTIME: "ONNX Runtime", OPENVINO: "OpenVINO"}

# Every case runs in these. ONNX Runtime computes in the graph's own precision, and has no bf16.
EQUAL_PRECISION = [
    Heat("fp32", {TAPETUM: "fp32", ONNXRUNTIME: "auto", OPENVINO: "fp32"}),
    Heat("bf16", {TAPETUM: "bf16", OPENVINO: "bf16"}),
]
# Only the default model's encoder runs in these. In int8, a peer runs the graph it quantised.
DEFAULTS = Heat("defaults", dict.fromkeys(TITLES, "auto"))
INT8 = Heat("int8", {TAPETUM: "int8", ONNXRUNTIME: "auto", OPENVINO: "auto"})
