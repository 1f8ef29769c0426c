"""Saves the masks that a peer's SAM 2 encoder and an fp32 decoder give for a COCO file's boxes."""

import argparse
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from coco import iou, label_of, labelled_images
from export import load
from peer import LOADERS, Network
from photos import pixels_of, upright
from pycocotools import mask as rle


def best_mask(model: Any, levels: list[Any], box: list[float], width: int, height: int) -> Any:
    """Of the three candidates, the one that the model rates highest, as in `tapetum eval`."""
    left, top, across, down = box
    side = model.config.prompt_encoder_config.image_size
    corners = torch.tensor([[[left, top, left + across, top + down]]])
    corners = corners * side / torch.tensor([width, height] * 2)
    output = model(image_embeddings=levels, input_boxes=corners, multimask_output=True)
    logits = output.pred_masks[0, 0, output.iou_scores.argmax()]
    logits = torch.nn.functional.interpolate(logits[None, None], (height, width), mode="bilinear")
    return rle.encode(np.asfortranarray(logits[0, 0].numpy() > 0, dtype=np.uint8))


def predictions(encoder: Network, checkpoint: Path, dataset: Path) -> Iterator[dict[str, Any]]:
    model = load(checkpoint)
    for path, annotations in labelled_images(dataset):
        image = upright(path)
        levels = [torch.tensor(level) for level in encoder.run([pixels_of(image, checkpoint)])]
        for annotation in annotations:
            label = label_of(annotation, *image.size)
            if rle.area(label) > 0:
                mask = best_mask(model, levels, annotation["bbox"], *image.size)
                text = {"size": mask["size"], "counts": mask["counts"].decode()}
                yield {"mask": text, "label_iou": iou(mask, label)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=LOADERS)
    for name in ("graph", "checkpoint", "dataset", "output"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    encoder = LOADERS[arguments.peer](arguments.graph, "auto", torch.get_num_threads())
    with torch.inference_mode():
        found = list(predictions(encoder, arguments.checkpoint, arguments.dataset))
    partial = arguments.output.with_suffix(".partial")
    partial.write_text(json.dumps(found))
    partial.replace(arguments.output)


if __name__ == "__main__":
    main()
