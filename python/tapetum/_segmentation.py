"""What SAM answers."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import as_array, as_dense, as_integer, as_text, naming, refuse
from ._images import Picture

if TYPE_CHECKING:
    import supervision


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Segmentation:
    """N masks on one image, in the order of their prompts. It shows itself in Jupyter.

    It is plain data: it outlives its model and can be pickled.
    """

    masks: NDArray[np.bool_]
    """[N, height, width]."""
    scores: NDArray[np.float32]
    """[N]: the model's estimate of each mask's IoU with its object, or of a phrase's match."""
    boxes: NDArray[np.float32]
    """[N, 4]: left, top, right and bottom, around whole pixels; for phrases, the model's own."""
    areas: NDArray[np.int64]
    """[N], in pixels."""
    prompt_indices: NDArray[np.int64]
    """[N]: the place in `prompts` of the one that each mask answers."""
    logits: NDArray[np.float32] | None
    """With `return_logits`, [N, rows, columns], for `mask_input`."""
    prompts: list[Any]
    """A string or a dict for each."""
    image: NDArray[np.uint8]
    """[height, width, 3]: the upright RGB pixels that were segmented."""
    model: str
    revision: str | None
    precision: str
    input_size: int
    timing_ms: dict[str, float]
    presence: tuple[float | None, ...] = ()
    """For each prompt that is a phrase, how likely the image is to hold any such thing."""
    truncated: tuple[bool, ...] = ()
    """For each prompt, whether `max_instances` left some out."""
    threshold: float | None = None
    warnings: tuple[str, ...] = ()
    stability_scores: tuple[float, ...] = ()
    """From `everything`, where each prompt is a click of the grid and has one mask."""
    crop_boxes: tuple[list[int], ...] = ()
    """From `everything`: the left, top, width and height of the crop that each was found in."""

    @property
    def width(self) -> int:
        return int(self.masks.shape[2])

    @property
    def height(self) -> int:
        return int(self.masks.shape[1])

    def __len__(self) -> int:
        return len(self.masks)

    def plot(self, kind: Literal["overlay", "cutout", "mask"] = "overlay") -> Picture:
        """Draws the masks over the image, cut out of it (RGBA), or alone (grey).

        Of an object's candidates only the best is drawn.
        """
        image = _native.Image.from_pixels(self.image)
        picture: Picture = self._to_native().draw(as_text("kind", kind), image).view(Picture)
        return picture

    def to_dict(
        self, mask_format: Literal["png", "rle", "polygon", "none"] = "png"
    ) -> dict[str, Any]:
        """The JSON form that the command and the server give."""
        name, native = as_text("mask_format", mask_format), self._to_native()
        with naming("mask_format"):
            body: dict[str, Any] = json.loads(native.to_json(name))
        return body

    def to_coco(
        self, image_id: int | str = 0, category_id: int | Sequence[int] | NDArray[Any] = 1
    ) -> list[dict[str, Any]]:
        """A record for each mask, in COCO's format for results, with compressed RLE.

        `category_id` is one number for all, or one for each prompt.
        """
        image = image_id if isinstance(image_id, str) else as_integer("image_id", image_id, 64)
        categories = as_array("category_id", category_id)
        whole = categories.dtype.kind in "iu" or categories.size == 0
        if not whole or categories.shape not in ((), (len(self.prompts),)):
            refuse("category_id", "an integer, or one for each prompt", category_id)
        records = json.loads(self._to_native().to_coco())
        chosen = np.broadcast_to(categories, len(self.prompts))[np.sort(self.prompt_indices)]
        return [
            {**record, "image_id": image, "category_id": int(category)}
            for record, category in zip(records, chosen, strict=True)
        ]

    def to_supervision(self) -> supervision.Detections:
        """The same arrays as `supervision.Detections`, with `prompt_indices` as `class_id`."""
        try:
            from supervision import Detections
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(f"{error}; run: pip install supervision") from None
        return Detections(
            xyxy=self.boxes, mask=self.masks, confidence=self.scores, class_id=self.prompt_indices
        )

    def __repr__(self) -> str:
        scores = [f"{score:.3f}" for score in self.scores[:5]] + ["..."] * (len(self) > 5)
        count = f"{len(self)} mask{'' if len(self) == 1 else 's'}"
        return f"<Segmentation {count} of {self.width}x{self.height}, scores [{', '.join(scores)}]>"

    def _repr_png_(self) -> bytes | None:
        return self.plot()._repr_png_()

    def _to_native(self) -> _native.Segmentation:
        facts: tuple[str, ...] = ("model", "precision", "input_size", "timing_ms", "prompts")
        facts += ("presence", "truncated", "threshold", "warnings")
        facts += ("stability_scores", "crop_boxes")
        heading = {name: getattr(self, name) for name in facts} | {"revision": self.revision or ""}
        return _native.Segmentation(
            json.dumps(heading),
            as_dense(self.masks, np.bool_),
            as_dense(self.scores, np.float32),
            as_dense(np.reshape(self.boxes, (-1, 4)), np.float32),
            as_dense(self.prompt_indices, np.int64),
            None if self.logits is None else as_dense(self.logits, np.float32),
        )


# Pickles then hold the name that is promised.
Segmentation.__module__ = "tapetum"


def segmentation_from(
    json_form: str,
    masks: NDArray[np.bool_],
    logits: NDArray[np.float32] | None,
    image: NDArray[np.uint8],
) -> Segmentation:
    body = json.loads(json_form)
    results = body["results"]
    instances = [instance for result in results for instance in result["instances"]]
    indices = [index for index, result in enumerate(results) for _ in result["instances"]]
    return Segmentation(
        masks=masks,
        scores=np.array([instance["score"] for instance in instances], np.float32),
        boxes=np.array([instance["box_xyxy"] for instance in instances], np.float32).reshape(-1, 4),
        areas=np.array([instance["mask_area"] for instance in instances], np.int64),
        prompt_indices=np.array(indices, np.int64),
        logits=logits,
        prompts=[result["prompt"] for result in results],
        image=image,
        model=body["model"],
        revision=body["revision"],
        precision=body["precision"],
        input_size=body["input_size"],
        timing_ms=body["timing_ms"],
        presence=tuple(result.get("presence") for result in results),
        truncated=tuple("truncated" in result for result in results),
        threshold=body.get("threshold"),
        warnings=tuple(body.get("warnings", ())),
        stability_scores=tuple(each["stability_score"] for each in results if "crop_box" in each),
        crop_boxes=tuple(each["crop_box"] for each in results if "crop_box" in each),
    )
