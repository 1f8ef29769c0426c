"""Labels and 3D boxes for LiDAR clouds."""

from __future__ import annotations

import copy
import io
import json
import time
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import PathLike, as_array, as_dense, as_integer, as_path, refuse
from ._clouds import CloudLike, Fields, PointCloud, as_json
from ._errors import TapetumWarning
from ._images import Picture
from ._model import Model

if TYPE_CHECKING:
    from typing_extensions import Unpack

PER_POINT = {
    "label_ids": np.uint8,
    "scores": np.float32,
    "classification": np.uint8,
    "entropy": np.float32,
    "filter_keep": np.bool_,
}


class Knobs(TypedDict, total=False):
    run_detection: bool
    score_threshold: float
    reconstruction: Literal["full", "partial", "none"]
    neighbour_mode: Literal["alias-first", "exact"]
    min_voxels: int
    pose: Mapping[str, Any] | ArrayLike | None
    intensity_scale: float


class LidarDetections:
    """Boxes in base_link, best first.

    Attributes:
        boxes: float32 [M, 7]: the centre's x, y and z, length, width, height and yaw.
        velocity: float32 [M, 2].
        meta: "autoware_labels" has the ObjectClassification that Autoware would publish for each.
    """

    def __init__(self, records: list[dict[str, Any]], arrays: dict[str, NDArray[Any]]) -> None:
        self._records = records
        self.boxes: NDArray[np.float32] = arrays["boxes"]
        self.scores: NDArray[np.float32] = arrays["box_scores"]
        self.label_ids: NDArray[np.int64] = arrays["box_label_ids"]
        self.velocity: NDArray[np.float32] = arrays["box_velocity"]
        self.labels: list[str] = [record["label"] for record in records]
        self.meta = {"autoware_labels": [record["autoware_label"] for record in records]}

    def to_dicts(self) -> list[dict[str, Any]]:
        """Each box as POST /predict gives it."""
        return copy.deepcopy(self._records)

    def __len__(self) -> int:
        return len(self._records)

    def __repr__(self) -> str:
        return f"<LidarDetections of {len(self)} boxes>"


class PTv3Output:
    """What PTv3 made of one cloud. Each array has a row for each point that was reconstructed.

    Attributes:
        points: float32 [N, 4]: x, y and z in base_link, and intensity.
        label_ids: uint8, among `class_names`; 255 outside the crop.
        scores: The probability of each label.
        classification: uint8: Autoware's PointCloudClassification.
        entropy: From 0 to 1; NaN outside the crop.
        filter_keep: bool: whether the point is in Autoware's cloud of obstacles.
        detections: None if the detection head did not run.
        meta: "frame" has the counts; "rejected" says why the result is empty, if it is.
    """

    def __init__(self, heading: str, arrays: dict[str, NDArray[Any]]) -> None:
        self._heading = heading
        facts = json.loads(heading)
        self.points: NDArray[np.float32] = arrays["points"]
        self.label_ids: NDArray[np.uint8] = arrays["label_ids"]
        self.scores: NDArray[np.float32] = arrays["scores"]
        self.classification: NDArray[np.uint8] = arrays["classification"]
        self.entropy: NDArray[np.float32] = arrays["entropy"]
        self.filter_keep: NDArray[np.bool_] = arrays["filter_keep"]
        self.class_names: list[str] = facts["class_names"]
        self.meta: dict[str, Any] = facts["meta"]
        self.timing_ms: dict[str, float] = facts["timing_ms"]
        records = facts["detections"]
        self.detections = None if records is None else LidarDetections(records, arrays)

    def class_counts(self) -> dict[str, int]:
        """The points of each class that has any. Those without a label count under "255"."""
        names = dict(enumerate(self.class_names))
        counts = enumerate(np.bincount(self.label_ids).tolist())
        return {names.get(label, str(label)): count for label, count in counts if count}

    def to_dict(self) -> dict[str, Any]:
        """The body of POST /predict."""
        lists = json.loads(self._rebuilt().to_json())
        changeable = ("num_points", "class_counts", *PER_POINT)
        return {**json.loads(self._heading), **{name: lists[name] for name in changeable}}

    def render_bev(self, view_range: float | None = None, size: int = 1200) -> Picture:
        """From above, with a legend: `view_range` metres to each side, or else to fit."""
        reach = as_array("view_range", 0 if view_range is None else view_range)
        if reach.ndim != 0:
            refuse("view_range", "a number", view_range)
        pixels = self._rebuilt().draw(float(reach), as_integer("size", size))
        picture: Picture = pixels.view(Picture)
        return picture

    plot = render_bev

    def save(self, path: PathLike) -> None:
        """Writes .pcd, .ply, .npz, .json, .png, .jpg or .webp, whole or not at all."""
        target = as_path("path", path)
        if target.lower().endswith(".json"):
            _native.write_file(target, json.dumps(self.to_dict()).encode() + b"\n")
        elif target.lower().endswith(".npz"):
            arrays = {name: getattr(self, name) for name in ("points", *PER_POINT)}
            if (found := self.detections) is not None:
                arrays |= {"boxes": found.boxes, "box_scores": found.scores}
                arrays |= {"box_label_ids": found.label_ids, "box_velocity": found.velocity}
            np.savez(file := io.BytesIO(), **arrays)
            _native.write_file(target, file.getvalue())
        else:
            self._rebuilt().save(target)

    def __len__(self) -> int:
        return len(self.label_ids)

    def __repr__(self) -> str:
        boxes = "" if self.detections is None else f", {len(self.detections)} boxes"
        return f"<PTv3Output of {len(self)} points{boxes}>"

    def _rebuilt(self) -> _native.LidarResult:
        kinds = {"points": np.float32, **PER_POINT}
        columns = [as_dense(getattr(self, name), kind) for name, kind in kinds.items()]
        return _native.LidarResult(self._heading, columns)


class PTv3(Model):
    """A label for each point of a LiDAR cloud, and 3D boxes, as Autoware's PTv3 gives them.

    `PTv3.from_pretrained()` loads AutowareFoundation/ptv3. `variant="seg"` leaves out the
    detection head.
    """

    _native_class = _native.PTv3
    _variants = ("seg_det", "seg")

    def __call__(
        self,
        points: CloudLike,
        *,
        fmt: str | None = None,
        fields: Fields = None,
        **knobs: Unpack[Knobs],
    ) -> PTv3Output:
        """Labels one cloud, in metres in base_link.

        Args:
            points, fmt, fields: As for `PointCloud`.
            run_detection: False skips the detection head.
            score_threshold: The least score of a box; 0.1 by default.
            reconstruction: A row for each point ("full"), each point in the crop ("partial") or
                each voxel ("none").
            neighbour_mode: "alias-first", as Autoware's engine finds neighbours, or "exact".
            min_voxels: A cloud with fewer gets an empty result; 16000 by default.
            pose: The sensor in base_link, for a cloud in its frame: (x, y, z), (x, y, z, roll,
                pitch, yaw), a dict of those six, {"translation", "rotation_wxyz"} or a 4x4 matrix.
            intensity_scale: The intensity of the brightest return; 255 by default.

        Raises:
            InputError: The cloud or a knob is wrong. No network has run.
        """
        native = self._open()
        members = (f"{json.dumps(name)}: {as_json(name, knob)}" for name, knob in knobs.items())
        options = "{" + ", ".join(members) + "}"
        start = time.perf_counter()
        is_read = isinstance(points, PointCloud) and fmt is None and fields is None
        cloud: Any = points if is_read else PointCloud(points, fmt, fields)
        rows = as_dense(as_array("points", cloud.points), np.float32)
        if rows.ndim != 2:
            refuse("points", "a row for each point", rows)
        decode_ms = 1000 * (time.perf_counter() - start)
        output = PTv3Output(
            *_native.label_cloud(
                native, rows, cloud.has_intensity, cloud.format, cloud.warnings, options, decode_ms
            )
        )
        for message in output.meta["warnings"]:
            warnings.warn(message, TapetumWarning, stacklevel=2)
        return output


def render_bev(output: PTv3Output, view_range: float | None = None, size: int = 1200) -> Picture:
    """The same as `output.render_bev()`."""
    return output.render_bev(view_range, size)
