"""Turns a call's arguments into SAM's prompts, one for each object."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import as_array, as_dense, as_fraction, naming, refuse
from ._errors import InputError

KEYS = ("points", "labels", "box", "mask_input")
PHRASE_KEYS = ("text", "example_boxes", "example_labels", "threshold")
NO_CLICKS = np.empty((0, 3), np.float32)


def from_arguments(
    image: _native.Image, points: object, labels: object, boxes: object, mask_input: object
) -> list[_native.Prompt]:
    """All the points, with at most one box, are one object; several boxes are several."""
    clicks = _as_clicks(points, labels)
    if len(clicks):
        _check("points", [_native.Prompt(clicks, None, None)], image)
    corners: Sequence[Any] = [None]
    if boxes is not None:
        rows = _as_rows("boxes", boxes, 4, "[[x0, y0, x1, y1], ...]")
        if len(rows) > _native.most_prompts:
            refuse("boxes", f"at most {_native.most_prompts} at once", rows)
        if len(clicks) and len(rows) != 1:
            raise InputError(
                f"points describe one object, but there are {len(rows)} boxes; "
                "give one box, or say in prompts which points go with which box"
            )
        corners = list(rows)
        if corners:
            _check("boxes", [_native.Prompt(NO_CLICKS, box, None) for box in corners], image)
    elif not len(clicks):
        raise InputError("say what to segment: points, boxes or prompts")
    earlier = _as_logits(mask_input, len(corners))
    return [_native.Prompt(clicks, *parts) for parts in zip(corners, earlier, strict=True)]


def from_list(image: _native.Image, prompts: object) -> list[_native.Prompt]:
    """Reads the form that the command's --prompts file has."""
    if isinstance(prompts, str):
        prompts = [prompts]
    if not isinstance(prompts, list | tuple) or len(prompts) > _native.most_prompts:
        refuse("prompts", f"a list of up to {_native.most_prompts} dicts or phrases", prompts)
    made = []
    for index, prompt in enumerate(prompts):
        with naming(f"prompts[{index}]"):
            made.append(_from_dict(prompt))
            _native.check_prompts(made[-1:], image)
    return made


def _from_dict(prompt: object) -> _native.Prompt:
    if isinstance(prompt, str):
        prompt = {"text": prompt}
    if isinstance(prompt, Mapping) and any(key in PHRASE_KEYS for key in prompt):
        return _from_phrase(prompt)
    if not isinstance(prompt, Mapping) or any(key not in KEYS for key in prompt):
        refuse("it", f"a dict with keys among {', '.join(KEYS)}", prompt)
    box = prompt.get("box")
    rows = [None] if box is None else _as_rows("box", box, 4, "[x0, y0, x1, y1]")
    if len(rows) != 1:
        refuse("box", "[x0, y0, x1, y1]", box)
    clicks = _as_clicks(prompt.get("points"), prompt.get("labels"))
    return _native.Prompt(clicks, rows[0], _as_logits(prompt.get("mask_input"), 1)[0])


def _from_phrase(prompt: Mapping[str, Any]) -> _native.Prompt:
    if any(key not in PHRASE_KEYS for key in prompt):
        refuse("a phrase", f"a dict with keys among {', '.join(PHRASE_KEYS)}", prompt)
    text, boxes, labels, threshold = (prompt.get(key) for key in PHRASE_KEYS)
    if not isinstance(text, str | None):
        refuse("text", "a string", text)
    if text is not None and any("\ud800" <= letter <= "\udfff" for letter in text):
        raise InputError("text holds a lone surrogate; decode it with its real encoding")
    if boxes is not None:
        boxes = _as_rows("example_boxes", boxes, 4, "[[x0, y0, x1, y1], ...]")
        if not np.isfinite(boxes).all():
            refuse("example_boxes", "finite numbers", boxes)
        boxes = boxes.tolist()
    if labels is not None:
        marks = np.atleast_1d(as_array("example_labels", labels))
        if not ((marks == 0) | (marks == 1)).all():
            refuse("example_labels", "a 1 (like this) or a 0 (not this) for each box", labels)
        labels = marks.astype(int).tolist()
    if threshold is not None:
        threshold = as_fraction("threshold", threshold)
    fields = dict(zip(PHRASE_KEYS, (text, boxes, labels, threshold), strict=True))
    return _native.Prompt.from_json(json.dumps(fields))


def _check(name: str, prompts: list[_native.Prompt], image: _native.Image) -> None:
    with naming(name):
        _native.check_prompts(prompts, image)


def _as_rows(name: str, value: object, width: int, form: str) -> NDArray[Any]:
    array = as_array(name, value)
    if array.shape == (0,):
        array = array.reshape(0, width)
    if array.dtype == bool or array.ndim not in (1, 2) or array.shape[-1] != width:
        refuse(name, form, value)
    return as_dense(array.reshape(-1, width), np.float32)


def _as_clicks(points: object, labels: object) -> NDArray[Any]:
    """Rows of x, y and label."""
    places = NO_CLICKS[:, :2] if points is None else _as_rows("points", points, 2, "[[x, y], ...]")
    clicks = np.ones((len(places), 3), np.float32)
    clicks[:, :2] = places
    if labels is not None:
        marks = np.atleast_1d(as_array("labels", labels))
        if marks.shape != (len(places),) or not ((marks == 0) | (marks == 1)).all():
            form = f"a 1 (object) or a 0 (background) for each of the {len(places)} points"
            refuse("labels", form, labels)
        clicks[:, 2] = marks
    return clicks


def _as_logits(value: object, count: int) -> Sequence[NDArray[Any] | None]:
    if value is None:
        return [None] * count
    array = as_array("mask_input", value)
    planes = array[None] if array.ndim == 2 else array
    if planes.ndim != 3 or len(planes) != count or array.dtype.kind != "f":
        refuse("mask_input", f"an earlier result's logits for {count} of its masks", array)
    return list(as_dense(planes, np.float32))
