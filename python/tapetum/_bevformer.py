"""3D boxes from six cameras."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import PathLike, as_integer, as_text, refuse, refuse_unknown
from ._cameras import Cameras, as_request
from ._errors import InputError
from ._images import Picture
from ._loading import LoadOptions, load
from ._model import Model

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Fields(TypedDict, total=False):
    score_threshold: float
    max_num: int
    physical_boxes: bool
    output_frame: Literal["LIDAR_TOP", "base_link"]
    can_bus_layout: Literal["default", "training", "node"]
    return_raw: bool


class BEVDetections:
    """The boxes of one frame, best first.

    Attributes:
        boxes: float32 [N, 7]: the centre, width, length, height and yaw as Autoware's node has
            them or, with `physical_boxes`, the centre, length, width, height and heading.
        velocities: float32 [N, 2], over the ground.
        label_ids: int64, among `meta["class_names"]`.
        labels: What Autoware publishes for each class.
        frame_id: The frame of `boxes` and `velocities`.
        meta: Also has each box's "rot" and "query", "stream" ("id", "fresh", "use_prev_bev"), and
            "warnings" of what looks wrong with the calibration.
        raw: With `return_raw`, "logits" and "boxes" for every query; otherwise empty.
    """

    def __init__(self, body: str, scene: _native.Surroundings | None = None) -> None:
        self._body, self._scene = body, scene
        facts = self.to_dict()
        found = facts["detections"]
        rows = [[*box["center"], *box["size"], box["yaw"]] for box in found]
        self.boxes: NDArray[np.float32] = np.array(rows, np.float32).reshape(-1, 7)
        self.scores = np.array([box["score"] for box in found], np.float32)
        self.velocities = np.array([box["velocity"] for box in found], np.float32).reshape(-1, 2)
        self.label_ids = np.array([box["label_id"] for box in found], np.int64)
        self.labels: list[str] = [box["label"] for box in found]
        self.frame_id: str = facts["frame_id"]
        self.meta: dict[str, Any] = facts["meta"]
        self.raw = {name: np.array(rows, np.float32) for name, rows in facts.get("raw", {}).items()}
        self.timing_ms: dict[str, float] = facts["timing_ms"]
        self.model: str = facts["model"]
        self.revision: str | None = facts["revision"]
        self.precision: str = facts["precision"]

    def to_dict(self) -> dict[str, Any]:
        """The body of POST /predict."""
        body: dict[str, Any] = json.loads(self._body)
        return body

    def to_dicts(self) -> list[dict[str, Any]]:
        """Each box as that has it."""
        return list(self.to_dict()["detections"])

    def plot(self, kind: Literal["all", "bev", "cameras"] = "all") -> Picture:
        """Draws the boxes from above, on the six images, or both side by side."""
        if self._scene is None:
            raise InputError("a pickled result leaves its images behind; plot it before pickling")
        picture: Picture = self._scene.draw(as_text("kind", kind)).view(Picture)
        return picture

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<BEVDetections of {len(self)} boxes in {self.frame_id}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_scene": None}

    def _repr_png_(self) -> bytes | None:
        return None if self._scene is None else self.plot()._repr_png_()


# Pickles then hold the name that is promised.
BEVDetections.__module__ = "tapetum"


class BEVFormer(Model):
    """3D boxes from six cameras, with memory across the frames of a stream.

    `BEVFormer.from_pretrained()` loads changh95/bevformer-small-weights.
    """

    @classmethod
    def from_pretrained(
        cls,
        model_id: PathLike | None = None,
        *,
        max_gap_s: float | None = None,
        max_streams: int | None = None,
        **options: Unpack[LoadOptions],
    ) -> Self:
        """As `Model.from_pretrained`; the model's own variable is BEVFORMER_WEIGHTS_DIR.

        Args:
            max_gap_s: A longer pause starts a fresh history. BEVFORMER_MAX_GAP_S, or else 2.
            max_streams: How many streams keep a history. BEVFORMER_MAX_STREAMS, or else 4.
        """
        if isinstance(max_gap_s, bool) or not isinstance(max_gap_s, Real | None):
            refuse("max_gap_s", "a number", max_gap_s)
        gap = None if max_gap_s is None else float(max_gap_s)
        streams = None if max_streams is None else as_integer("max_streams", max_streams)
        make = partial(_native.BEVFormer, gap=gap, streams=streams)
        model = cls.__new__(cls)
        model._adopt(load(make, model_id, options, warm=True))
        return model

    def __call__(
        self,
        images: Cameras,
        calibration: Mapping[str, Any] | None = None,
        stream: Mapping[str, Any] | None = None,
        ego: Mapping[str, Any] | None = None,
        **fields: Unpack[Fields],
    ) -> BEVDetections:
        """Finds the objects round the vehicle. Frames of one stream run in the order of the calls.

        A transform is a 4x4 matrix, {"translation", "rotation_wxyz"} or {"x", "y", "z", "roll",
        "pitch", "yaw"}.

        Args:
            images: The six cameras, in any order and of any size: {name: image}, or a list of
                CameraImage or of {"camera", "image" | "path" | "data"}. Text as "data" is base64.
            calibration: {"cameras": {name: {"intrinsics", "T_ref_from_camera"}}} or {"preset"},
                with "frame_id", "T_ref_from_lidar" and "scale_intrinsics" if need be.
            stream: {"id", "reset", "timestamp_s", "T_world_from_ego"}. Without it, the frame is
                fresh and leaves no history.
            ego: {"accel", "rotation_rate", "velocity"} in base_link; what is missing is zero.
            score_threshold: Boxes must score above it. The default is 0.2.
            max_num: The most boxes, before the threshold. The default is 300.
            physical_boxes: See BEVDetections.
            output_frame: The default is "LIDAR_TOP": x to the right and y forward.
            can_bus_layout: How `ego` and the pose are put to the network.
            return_raw: Keep the network's outputs for every query.

        Raises:
            InputError: An argument is wrong. The stream's history is then as it was.
        """
        refuse_unknown(fields, Fields, "an argument of BEVFormer")
        call = _native.SurroundCall(self._open())
        try:
            parts = {"calibration": calibration, "stream": stream, "ego": ego}
            scene = call.run(*as_request(images, {**parts, **fields}))
        finally:
            call.leave()
        return BEVDetections(scene.to_json(), scene)
