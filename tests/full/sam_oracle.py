"""SAM and SAM 2 as the transformers package runs them, and the same requests through Tapetum."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from revisions import REVISIONS

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@dataclass(frozen=True)
class Answer:
    score: float
    mask: np.ndarray
    logits: np.ndarray


def iou(first, second):
    union = np.count_nonzero(first | second)
    return np.count_nonzero(first & second) / union if union else 1.0


def mask_of(instance):
    size, counts = instance["mask_rle"]["size"], instance["mask_rle"]["counts"]
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(size, order="F")


def segment(tapetum, model, image, prompts, folder, *flags):
    """Tapetum's answers to each prompt, from one call and so from one embedding."""
    image.save(folder / "image.png")
    (folder / "prompts.json").write_text(json.dumps(prompts))
    request = [folder / "image.png", "-m", model, "--prompts", folder / "prompts.json", *flags]
    done = tapetum("segment", *request, "--return-logits", "--json", "--precision", "fp32")
    return [
        [Answer(one["score"], mask_of(one), np.array(one["logits"])) for one in result["instances"]]
        for result in json.loads(done.stdout)["results"]
    ]


class Oracle:
    def __init__(self, model, processor):
        self.model = model.eval()
        self.processor = processor

    @classmethod
    def from_pretrained(cls, name):
        at = {"revision": REVISIONS.get(name, "main")}
        if transformers.AutoConfig.from_pretrained(name, **at).model_type == "sam":
            images = transformers.SamImageProcessor.from_pretrained(name, **at)
            model = transformers.SamModel.from_pretrained(name, dtype=torch.float32, **at)
            return cls(model, transformers.SamProcessor(images))
        images = transformers.Sam2ImageProcessor.from_pretrained(name, **at)
        model = transformers.Sam2Model.from_pretrained(name, dtype=torch.float32, **at)
        return cls(model, transformers.Sam2Processor(images))

    def view(self, image, resize_with_pillow=False):
        """Encodes an image.

        transformers resizes with torchvision, whose pixels can be one level from Pillow's and
        ours. Resizing beforehand removes that difference, for comparing logits closely.
        """
        inputs = self.processor(images=image, return_tensors="pt")
        pixels = inputs["pixel_values"]
        if resize_with_pillow:
            height, width = inputs.get("reshaped_input_sizes", [pixels.shape[2:]])[0]
            resized = image.resize((int(width), int(height)), Image.Resampling.BILINEAR)
            pixels = self.processor(images=resized, return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            return View(self, image, self.model.get_image_embeddings(pixels))


@dataclass(frozen=True)
class View:
    oracle: Oracle
    image: Image.Image
    embedding: object

    @torch.inference_mode()
    def answers(self, prompt, multimask):
        """The model's masks for a prompt in the form of --prompts, best first."""
        given = {}
        if "points" in prompt:
            given |= {"input_points": [[prompt["points"]]], "input_labels": [[prompt["labels"]]]}
        if "box" in prompt:
            given["input_boxes"] = [[prompt["box"]]]
        inputs = self.oracle.processor(images=self.image, **given, return_tensors="pt")
        tensors = {key: inputs[key] for key in given}
        if "mask_input" in prompt:
            tensors["input_masks"] = torch.tensor([[prompt["mask_input"]]])
        output = self.oracle.model(
            image_embeddings=self.embedding, multimask_output=multimask, **tensors
        )
        sizes = [inputs[key] for key in ("original_sizes", "reshaped_input_sizes") if key in inputs]
        masks = self.oracle.processor.post_process_masks(output.pred_masks, *sizes)[0][0]
        found = zip(output.iou_scores[0, 0], masks, output.pred_masks[0, 0], strict=True)
        answers = [Answer(float(score), mask.numpy(), low.numpy()) for score, mask, low in found]
        return sorted(answers, key=lambda answer: -answer.score)

    def cases(self, inside, outside, box):
        """Each kind of prompt, with its answer. Places are fractions of the image's sides."""
        inside, outside, box = (self.pixels(place) for place in (inside, outside, box))
        click = {"points": [inside], "labels": [1]}
        first = self.answers(click, multimask=True)[0]
        others = {
            "box": {"box": box},
            "box and point": {**click, "box": box},
            "negative point": {"points": [inside, outside], "labels": [1, 0]},
            "earlier mask": {**click, "mask_input": first.logits.tolist()},
        }
        return {"point": (click, first)} | {
            kind: (prompt, self.answers(prompt, multimask=False)[0])
            for kind, prompt in others.items()
        }

    def pixels(self, fractions):
        return [round(part * self.image.size[i % 2], 1) for i, part in enumerate(fractions)]
