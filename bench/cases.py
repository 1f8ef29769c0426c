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


@dataclass(frozen=True)
class Heat:
    """One precision, in each contestant's own word for it. A peer that lacks it is left out."""

    title: str
    tapetum: str
    peers: dict[str, str]


SAM2_TINY = "facebook/sam2.1-hiera-tiny"
SAM_BASE = "facebook/sam-vit-base"

CASES = [
    Case("sam2-encoder", "SAM 2.1 tiny encoder", SAM2_TINY, "image-encoder", 1, 5),
    Case("sam-encoder", "SAM ViT-B encoder", SAM_BASE, "image-encoder", 1, 3),
    Case("decoder", "Decoder, one click", SAM2_TINY, "prompt-decoder", 10, 50),
]

HEATS = [
    Heat("fp32", "fp32", {"onnxruntime": "default", "openvino": "f32"}),
]

TAPETUM = "tapetum"
TITLES = {TAPETUM: "Tapetum", "onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
