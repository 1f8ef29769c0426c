"""A frame's result, in the terms that the outputs share."""

import colorsys
import json
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._bevformer import BEVDetections
from .._ptv3 import PTv3Output
from ._frames import Frame
from ._messages import SECOND
from ._transforms import BASE, Matrix

FORMAT_VERSION = 1
UNLABELLED = (96, 96, 96)


class Box(NamedTuple):
    """In base_link."""

    name: str
    score: float
    centre: list[float]
    size: list[float]
    rotation_xyzw: list[float]
    colour: list[int]

    @property
    def caption(self) -> str:
        return f"{self.name} {self.score:.2f}"


@dataclass
class Result:
    source: str
    frame: Frame
    output: PTv3Output | BEVDetections

    @cached_property
    def json_line(self) -> str:
        frame = self.frame
        head = {
            "source": self.source,
            "version": FORMAT_VERSION,
            "timestamp_ns": frame.timestamp_ns,
            "timestamp_s": frame.timestamp_ns / SECOND,
            "log_time_ns": frame.log_time_ns,
            **frame.origin,
        }
        return f"{json.dumps(head, separators=(',', ':'))[:-1]},{self._body()[1:]}\n"

    @cached_property
    def palette(self) -> NDArray[np.uint8]:
        """The colour of each label of a cloud."""
        colours = np.full((256, 3), UNLABELLED, np.uint8)
        if isinstance(self.output, PTv3Output):
            named = json.loads(self.output._heading)["palette"]
            colours[: len(named)] = named
        return colours

    @cached_property
    def boxes(self) -> list[Box]:
        output = self.output
        base_from_own = np.eye(4)
        if isinstance(output, PTv3Output):
            records = [] if output.detections is None else output.detections.to_dicts()
        else:
            records = output.to_dicts()
            if output.frame_id != BASE:
                base_from_own = np.array(self.frame.origin["T_base_from_lidar"])
        return [self._box(record, base_from_own) for record in records]

    def _body(self) -> str:
        output = self.output
        if isinstance(output, BEVDetections):
            return output._body
        # The long lists come last, and are not worth parsing only to print them again.
        lists = output._rebuilt().to_json()
        return output._heading[:-1] + lists[lists.rindex(',"label_ids":') :]

    def _box(self, record: dict[str, Any], base_from_own: Matrix) -> Box:
        name = record.get("class_name", record["label"]).lower()
        point_classes = getattr(self.output, "class_names", [])
        if name in point_classes:
            colour = self.palette[point_classes.index(name)].tolist()
        else:
            hue = (0.1 + 0.382 * record["label_id"]) % 1
            colour = [round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.7, 1)]
        centre = (base_from_own @ [*record["center"], 1])[:3].tolist()
        rotation = _quaternion(base_from_own[:3, :3] @ _about_z(record["yaw"]))
        return Box(name, record["score"], centre, record["size"], rotation, colour)


def _about_z(angle: float) -> Matrix:
    cosine, sine = math.cos(angle), math.sin(angle)
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def _quaternion(rotation: Matrix) -> list[float]:
    """x, y, z, w. Each row is the quaternion times one of its parts; the largest is safest."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    rows = [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]
    row = rows[max(range(4), key=lambda index: rows[index][index])]
    return [part / math.hypot(*row) for part in row]
