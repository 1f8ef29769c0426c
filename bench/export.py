"""Exports one component of a SAM checkpoint as the ONNX graph that the peers run fastest."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import onnxslim
import torch
import transformers


class ImageEncoder(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        embeddings = self.model.get_image_embeddings(pixels)
        return tuple(embeddings) if isinstance(embeddings, list) else (embeddings,)


class PromptDecoder(torch.nn.Module):
    """One positive click, to three masks and their scores."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, point: torch.Tensor, *levels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        output = self.model(
            image_embeddings=list(levels) if len(levels) > 1 else levels[0],
            input_points=point,
            input_labels=torch.ones(1, 1, 1, dtype=torch.int64),
            multimask_output=True,
        )
        return output.pred_masks, output.iou_scores


def load(folder: Path) -> Any:
    is_sam2 = transformers.AutoConfig.from_pretrained(folder).model_type.startswith("sam2")
    family = transformers.Sam2Model if is_sam2 else transformers.SamModel
    return family.from_pretrained(folder, attn_implementation="eager", dtype=torch.float32).eval()


def trace(model: Any, role: str, path: Path) -> None:
    side = model.config.prompt_encoder_config.image_size
    module: torch.nn.Module = ImageEncoder(model)
    inputs = (torch.randn(1, 3, side, side),)
    if role == "prompt-decoder":
        inputs = (torch.full((1, 1, 1, 2), side / 2), *module(*inputs))
        module = PromptDecoder(model)
    torch.onnx.export(module.eval(), inputs, path, dynamo=False, opset_version=17)


def fold_constants(source: Path, target: Path) -> None:
    """Without this, OpenVINO takes minutes to compile SAM 2's encoder."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("role", choices=["image-encoder", "prompt-decoder"])
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    # The exporter warns that it is the older one and that sizes become constants, as we want.
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(3)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.output.parent) as folder, torch.no_grad():
        raw, folded, slim = (Path(folder) / f"{step}.onnx" for step in ("raw", "folded", "slim"))
        trace(load(arguments.checkpoint), arguments.role, raw)
        fold_constants(raw, folded)
        onnxslim.slim(str(folded), str(slim))
        slim.replace(arguments.output)


if __name__ == "__main__":
    main()
