"""Rigid transforms, and a bag's tree of static ones. `a_from_b` takes points in b to a."""

import json
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._clouds import as_json
from .._errors import InputError
from ._bag import Bag
from ._messages import TRANSFORMS, frame_name

BASE = "base_link"
Matrix: TypeAlias = NDArray[np.float64]


def xyz(vector: Any) -> Matrix:
    return np.array([vector.x, vector.y, vector.z])


def wxyz(rotation: Any) -> Matrix:
    return np.array([rotation.w, rotation.x, rotation.y, rotation.z])


def parse_pose(what: str, pose: Any) -> Matrix:
    """Any form that the models take."""
    return np.array(json.loads(_native.parse_pose(as_json(what, pose), what)), np.float64)


def matrix_of(what: str, translation: Matrix, rotation: Matrix) -> Matrix:
    with np.errstate(over="ignore"):
        length = np.linalg.norm(rotation)
    if not (0 < length < np.inf and np.isfinite(translation).all()):
        raise InputError(f"{what} is not a pose: {translation}, with the quaternion {rotation}")
    return parse_pose(what, {"translation": translation, "rotation_wxyz": rotation / length})


def static_topics(bag: Bag) -> list[str]:
    """Under any namespace."""
    return [name for name in bag.of_type(TRANSFORMS) if name.endswith("tf_static")]


class Transforms:
    def __init__(self, bag: Bag) -> None:
        self._name = bag.name
        self.by_child: dict[str, Any] = {}
        for message in bag.messages(static_topics(bag)):
            try:
                for one in message.decode(TRANSFORMS).transforms:
                    self.by_child[frame_name(one.child_frame_id)] = one
            except InputError as error:
                bag.warn(f"a message on {message.topic!r} is left out: {error}")

    def frames(self) -> list[str]:
        parents = (frame_name(one.header.frame_id) for one in self.by_child.values())
        return sorted({*self.by_child, *parents})

    def find(self, frame: str) -> Matrix | None:
        """base_link from `frame`, through their nearest common ancestor."""
        above_base = self._lineage(BASE)
        above_frame = self._lineage(frame)
        common = next((name for name in above_frame if name in above_base), None)
        if common is None:
            return None
        down, up = (self._product(line[: line.index(common)]) for line in (above_base, above_frame))
        return np.linalg.solve(down, up)

    def require(self, frame: str, remedy: str) -> Matrix:
        if (found := self.find(frame)) is not None:
            return found
        if self.by_child:
            reach = " -> ".join(map(repr, reversed(self._lineage(frame))))
            known = f"it has only {reach}" if frame in self.by_child else "it has no parent there"
            problem = f"/tf_static does not join the frame {frame!r} to {BASE} ({known})"
        else:
            problem = (
                f"{self._name!r} has no /tf_static to join the frame {frame!r} to {BASE} (in a "
                "split bag, only the first file has it)"
            )
        raise InputError(f"{problem}; record that transform, or {remedy}")

    def lidar_pose(self, frame: str) -> Matrix:
        return self.require(
            frame, f"give the sensor's pose in {BASE} as --pose X,Y,Z,ROLL,PITCH,YAW"
        )

    def _lineage(self, frame: str) -> list[str]:
        line = [frame]
        while line[-1] in self.by_child:
            parent = frame_name(self.by_child[line[-1]].header.frame_id)
            if parent in line:
                break
            line.append(parent)
        return line

    def _product(self, children: list[str]) -> Matrix:
        product = np.eye(4)
        for child in children:
            step = self.by_child[child].transform
            what = f"the transform of {child!r}"
            product = matrix_of(what, xyz(step.translation), wxyz(step.rotation)) @ product
        return product
