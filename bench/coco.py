"""Reads a COCO file as `tapetum eval` does, and compares masks in COCO's run-length form."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pycocotools import mask as rle


def find_image(dataset: Path, name: str) -> Path:
    split = dataset.stem.rpartition("_")[2]
    for folder in (dataset.parent, dataset.parent / "images", dataset.parent.parent / split):
        if (folder / name).is_file():
            return folder / name
    raise SystemExit(f"error: the image {name} is neither beside {dataset} nor in images/")


def labelled_images(dataset: Path) -> Iterator[tuple[Path, list[Any]]]:
    """Each image that has objects, with their annotations. Crowds are not objects."""
    document = json.loads(dataset.read_bytes())
    objects: dict[int, list[Any]] = {}
    for annotation in document["annotations"]:
        if not annotation.get("iscrowd"):
            objects.setdefault(annotation["image_id"], []).append(annotation)
    for image in document["images"]:
        if image["id"] in objects:
            yield find_image(dataset, image["file_name"]), objects[image["id"]]


def label_of(annotation: Any, width: int, height: int) -> Any:
    shape = annotation["segmentation"]
    if isinstance(shape, list):
        return rle.merge(rle.frPyObjects(shape, height, width))
    return rle.frPyObjects(shape, height, width) if isinstance(shape["counts"], list) else shape


def iou(first: Any, second: Any) -> float:
    both, either = (int(rle.area(rle.merge([first, second], meet))) for meet in (True, False))
    return both / either if either else 1
