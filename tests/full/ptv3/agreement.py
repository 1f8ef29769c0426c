"""Compares one of Tapetum's results with the oracle's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .frames import Array, Arrays, Grid, decode_boxes, prepare
from .network import Networks
from .package import tensors_of


def run_oracle(networks: Networks, points: Array, exact: bool = False) -> Arrays:
    with torch.inference_mode():
        made = networks(tensors_of(prepare(points, networks.config.grid, exact)))
    return {name: tensor.numpy() for name, tensor in made.items()}


@dataclass
class Agreement:
    # The share of the points in the crop that have the same label.
    labels: float
    # The same, counting each voxel once. A sensor may put all its lost returns in one.
    voxel_labels: float
    # The share of the points that lie in the fullest voxel.
    fullest_voxel: float
    # Among the points whose label differs, the most by which the oracle prefers its own.
    widest_lead: float
    worst_score: float
    worst_entropy: float
    expected_boxes: int
    found_boxes: int
    # Those of the same class that agree within the tolerance, in metres and radians.
    matched_boxes: int


def compare(result: dict[str, Any], expected: Arrays, grid: Grid, tolerance: float) -> Agreement:
    voxels = expected["voxel_of_point"]
    inside = voxels >= 0
    labels = np.array(result["label_ids"])
    assert (labels[~inside] == 255).all()
    chances = expected["pred_probs"][voxels[inside]].astype(np.float64)
    entropy = -(chances * np.log(np.maximum(chances, 1e-300))).sum(1) / np.log(chances.shape[1])

    def worst(name: str, truth: Array) -> float:
        return float(np.abs(np.array(result[name], float)[inside] - truth).max())

    def is_same(found: dict[str, Any], box: dict[str, Any]) -> bool:
        if (
            found["label_id"] != box["label_id"]
            or abs(found["center"][0] - box["box"][0]) > tolerance
        ):
            return False
        ours = np.array([*found["center"], *found["size"], *found["velocity"], found["score"]])
        theirs = np.array([*box["box"][:6], *box["velocity"], box["score"]])
        turn = np.angle(np.exp(1j * (found["yaw"] - box["box"][6])))
        return bool(np.abs(ours - theirs).max() <= tolerance and abs(turn) <= tolerance)

    heads = (
        "query_labels",
        "query_heatmap_score",
        "heatmap",
        "center",
        "height",
        "dim",
        "rot",
        "vel",
    )
    boxes = decode_boxes({name: expected[name] for name in heads}, grid)
    agrees = labels[inside] == chances.argmax(1)
    return Agreement(
        float(agrees.mean()),
        float(agrees[np.unique(voxels[inside], return_index=True)[1]].mean()),
        float(np.bincount(voxels[inside]).max() / len(agrees)),
        float((chances.max(1) - chances[np.arange(len(agrees)), labels[inside]]).max()),
        worst("scores", chances.max(1)),
        worst("entropy", entropy),
        len(boxes),
        len(result["detections"]),
        sum(any(is_same(found, box) for found in result["detections"]) for box in boxes),
    )
