"""Masks from clicks and boxes."""

from __future__ import annotations

import time
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypedDict

from numpy.typing import ArrayLike

from . import _everything, _native, _prompts
from ._arguments import as_flag, as_fraction, as_integer, refuse_unknown
from ._errors import InputError, TapetumWarning
from ._everything import Generator
from ._images import ImageLike, as_image
from ._model import Model
from ._segmentation import Segmentation, segmentation_from

if TYPE_CHECKING:
    from typing_extensions import Unpack


Phrases = str | Sequence[str | Mapping[str, Any]]


class Query(TypedDict, total=False):
    points: ArrayLike | None
    labels: ArrayLike | None
    boxes: ArrayLike | None
    prompts: Phrases | None
    mask_input: ArrayLike | None
    candidates: bool
    return_logits: bool
    threshold: float
    max_instances: int
    dedupe_iou: float | None
    input_size: int | None


class Sam(Model):
    """Masks from clicks and boxes, by SAM, SAM 2 or SlimSAM.

    `Sam.from_pretrained()` loads facebook/sam2.1-hiera-tiny.
    """

    _native_class: ClassVar[type[_native.Model]] = _native.Sam

    def __call__(self, image: ImageLike, **query: Unpack[Query]) -> Segmentation:
        """Gives a mask for each object. Coordinates are pixels of the upright image.

        Args:
            image: A path, a file or its bytes, a PIL image, or an RGB array or tensor: [H, W, C] or
                [C, H, W], of uint8 or of floats in [0, 1].
            points: [[x, y], ...], which with at most one box describe one object.
            labels: For each point, 1 (the default) if it is on the object and 0 if it is not.
            boxes: [[x0, y0, x1, y1], ...], one for each object.
            prompts: In place of those, {"points", "labels", "box", "mask_input"} for each object.
            mask_input: An earlier result's `logits`, to refine its masks.
            candidates: Give each of the model's candidates, best first, in place of one mask.
            return_logits: Keep what `mask_input` needs.

        Raises:
            InputError: An argument has the wrong type, shape or value.
        """
        return _segment(self._open(), image, None, query)

    def everything(self, image: ImageLike, **parameters: Unpack[Generator]) -> Segmentation:
        """Finds every object from a grid of clicks, best first.

        The parameters are those of Meta's automatic mask generator, with its defaults.

        Raises:
            InputError: An argument has the wrong type or value.
        """
        return _everything.segmentation(self._open(), image, None, parameters)

    def generate(
        self,
        image: ImageLike,
        *,
        output_mode: Literal["binary_mask", "uncompressed_rle", "coco_rle"] = "binary_mask",
        **parameters: Unpack[Generator],
    ) -> list[dict[str, Any]]:
        """The same masks as `everything`, as the records that Meta's generator returns."""
        return _everything.records(self._open(), image, output_mode, parameters)

    def embed(self, image: ImageLike) -> EmbeddedImage:
        """Encodes an image once, after which every prompt on it is quick."""
        sam = self._open()
        decoded = as_image(image)
        return EmbeddedImage(self, decoded, _native.embed(sam, decoded))


class EmbeddedImage:
    """What `Sam.embed` gives. Call it as you would the model, without the image."""

    def __init__(self, model: Sam, image: _native.Image, features: _native.Features) -> None:
        self._model = model
        self._image = image
        self._features = features

    def __call__(self, phrases: Phrases | None = None, /, **query: Unpack[Query]) -> Segmentation:
        """Takes the arguments of the model's own call, after the image."""
        query = _with_phrases(query, phrases)
        return _segment(self._model._open(), self._image, self._features, query)

    def everything(self, **parameters: Unpack[Generator]) -> Segmentation:
        """Takes the keywords of `Sam.everything`."""
        sam = self._model._open()
        return _everything.segmentation(sam, self._image, self._features, parameters)

    def __repr__(self) -> str:
        height, width, _ = self._image.pixels().shape
        return f"<EmbeddedImage {width}x{height} of {self._model!r}>"


def _with_phrases(query: Query, phrases: Phrases | None) -> Query:
    if phrases is None:
        return query
    if query.get("prompts") is not None:
        raise InputError("prompts are given twice")
    return {**query, "prompts": phrases}


def _segment(
    sam: _native.Sam,
    given: ImageLike | _native.Image,
    features: _native.Features | None,
    query: Query,
) -> Segmentation:
    """For a public function to call directly, so that warnings point at its caller."""
    start = time.perf_counter()
    image = given if isinstance(given, _native.Image) else as_image(given)
    decode_ms = (time.perf_counter() - start) * 1000 if features is None else 0
    refuse_unknown(query, Query, "an argument of Sam")
    parts = [query.get(name) for name in ("points", "labels", "boxes", "mask_input")]
    if query.get("prompts") is None:
        prompts = _prompts.from_arguments(image, *parts)
    elif any(part is not None for part in parts):
        raise InputError("prompts cannot be mixed with points, labels, boxes or mask_input")
    else:
        prompts = _prompts.from_list(image, query["prompts"])
    answer = _native.segment(sam, image, features, prompts, _options(query), decode_ms)
    result = segmentation_from(*answer, image.pixels())
    for message in result.warnings:
        warnings.warn(message, TapetumWarning, stacklevel=3)
    return result


def _options(query: Query) -> _native.SegmentOptions:
    options = _native.SegmentOptions()
    options.candidates = as_flag("candidates", query.get("candidates", False))
    options.return_logits = as_flag("return_logits", query.get("return_logits", False))
    for name, convert in [
        ("threshold", as_fraction),
        ("dedupe_iou", as_fraction),
        ("max_instances", as_integer),
        ("input_size", as_integer),
    ]:
        if query.get(name) is not None:
            setattr(options, name, convert(name, query.get(name)))
    return options
