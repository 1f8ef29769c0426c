"""SAM3 in transformers: times it, or exports its image encoder for the other peers."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from peer import peak_rss_mib


class ImageEncoder(torch.nn.Module):
    """The ViT and the neck's coarsest level, as in Tapetum's network of that name."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.vit = model.vision_encoder.backbone
        self.level = model.vision_encoder.neck.fpn_layers[2]
        self.side = self.vit.config.image_size // self.vit.config.patch_size

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        trunk = self.vit(pixels).last_hidden_state.view(1, self.side, self.side, -1)
        return trunk, self.level(trunk.permute(0, 3, 1, 2))


def export(model: Any, pixels: torch.Tensor, path: Path) -> None:
    """The newest exporter, at the opset whose GELU is one operator."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    program = torch.onnx.export(
        ImageEncoder(model).eval(), (pixels,), opset_version=20, verbose=False
    )
    assert program is not None
    program.save(partial, external_data=True)
    partial.replace(path)


def time_one_prompt(model: Any, pixels: torch.Tensor, calls: int) -> list[float]:
    ids = torch.tensor([[49406, 736, 1615, 49407] + [0] * 28])
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        model(pixel_values=pixels, input_ids=ids, attention_mask=ids != 0)
        times.append((time.perf_counter() - start) * 1000)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--export", type=Path)
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    for count in ("--threads", "--warmup", "--iterations"):
        parser.add_argument(count, type=int, default=1)
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(arguments.threads)

    dtype = torch.float32 if arguments.precision == "fp32" else torch.bfloat16
    model = transformers.Sam3Model.from_pretrained(arguments.checkpoint, dtype=dtype).eval()
    side = model.config.image_size
    pixels = torch.randn(1, 3, side, side, dtype=dtype)
    if arguments.export:
        with torch.no_grad():
            export(model, pixels, arguments.export)
        return
    with torch.inference_mode():
        times = time_one_prompt(model, pixels, arguments.warmup + arguments.iterations)
    print(json.dumps({"raw_samples_ms": times[arguments.warmup :], "peak_rss_mib": peak_rss_mib()}))


if __name__ == "__main__":
    main()
