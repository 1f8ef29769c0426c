"""Results as a Rerun recording: labelled clouds, boxes, and the cameras that saw them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rerun as rr

from .._images import as_image
from .._ptv3 import PTv3Output
from ._results import Result
from ._transforms import BASE


@contextmanager
def rerun_writer(path: Path) -> Iterator[Callable[[Result], None]]:
    recording = rr.RecordingStream("tapetum")
    recording.save(path)
    recording.log(BASE, rr.ViewCoordinates.FLU, static=True)
    try:
        yield lambda result: _log(recording, result)
    finally:
        recording.disconnect()


def _log(recording: Any, result: Result) -> None:
    recording.set_time("stamp", timestamp=np.datetime64(result.frame.timestamp_ns, "ns"))
    if isinstance(result.output, PTv3Output):
        _log_cloud(recording, result.output, result.palette)
    else:
        _log_cameras(recording, result.frame.arguments)
    boxes = result.boxes
    shapes = rr.Boxes3D(
        centers=np.reshape([box.centre for box in boxes], (-1, 3)),
        sizes=np.reshape([box.size for box in boxes], (-1, 3)),
        quaternions=np.reshape([box.rotation_xyzw for box in boxes], (-1, 4)),
        colors=np.array([box.colour for box in boxes], np.uint8).reshape(-1, 3),
        labels=[box.caption for box in boxes],
    )
    recording.log(f"{BASE}/boxes", shapes)
    # Or frames would pile up in memory behind a slow disk.
    try:
        recording.flush()
    except (RuntimeError, ValueError) as error:
        raise OSError(str(error)) from None


def _log_cloud(recording: Any, output: PTv3Output, palette: Any) -> None:
    names = [*enumerate(output.class_names), (255, "no label")]
    classes = [(label, name, tuple(palette[label].tolist())) for label, name in names]
    shown = np.isfinite(output.points[:, :3]).all(axis=1)
    points = rr.Points3D(
        output.points[shown, :3], class_ids=output.label_ids[shown], show_labels=False
    )
    recording.log(f"{BASE}/points", rr.AnnotationContext(classes), points)


def _log_cameras(recording: Any, arguments: dict[str, Any]) -> None:
    for name, camera in arguments["calibration"]["cameras"].items():
        image, pose = arguments["images"][name], camera["T_ref_from_camera"]
        pixels = as_image(image).pixels()
        height, width, _ = pixels.shape
        scale = [width / camera.get("width", width), height / camera.get("height", height), 1]
        place = rr.Transform3D(translation=pose[:3, 3], mat3x3=pose[:3, :3])
        lens = rr.Pinhole(
            image_from_camera=np.diag(scale) @ camera["intrinsics"],
            resolution=[width, height],
            image_plane_distance=1,
        )
        if isinstance(image, bytes) and image.startswith(b"\xff\xd8"):
            picture = rr.EncodedImage(contents=image, media_type="image/jpeg")
        else:
            picture = rr.Image(pixels).compress(jpeg_quality=90)
        recording.log(f"{BASE}/{name}", place)
        recording.log(f"{BASE}/{name}/image", lens, picture)
