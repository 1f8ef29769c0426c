"""A camera's intrinsics and distortion, from its CameraInfo."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._errors import InputError
from .._images import as_image
from ._transforms import Matrix


class Lens:
    """Describes the images as they are published: after any binning, cropping and rectifying."""

    def __init__(self, info: Any, rectified: bool) -> None:
        has_projection = rectified and info.p[0] > 0
        matrix = info.p.reshape(3, 4)[:, :3] if has_projection else info.k.reshape(3, 3)
        numbers = np.concatenate([matrix.ravel(), info.d, info.r])
        if not (np.isfinite(numbers).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
            raise InputError("it has no focal length, so the camera was not calibrated; do that")
        across, down, roi = max(info.binning_x, 1), max(info.binning_y, 1), info.roi
        cropped = matrix - [[0, 0, roi.x_offset], [0, 0, roi.y_offset], [0, 0, 0]]
        self.intrinsics: Matrix = cropped / [[across], [down], [1]]
        self.width: int = (roi.width or info.width) // across
        self.height: int = (roi.height or info.height) // down
        self.optical_from_image = np.eye(4)
        if has_projection and info.r.any():
            self.optical_from_image[:3, :3] = info.r.reshape(3, 3).T
        self._model: str = info.distortion_model
        self._coefficients = np.zeros(0) if rectified else np.trim_zeros(info.d, "b")
        # Even with no coefficients, a fisheye is no pinhole.
        self._is_fisheye = not rectified and self._model in ("equidistant", "fisheye")
        self.is_distorted = self._is_fisheye or len(self._coefficients) > 0
        self._places: NDArray[np.float32] | None = None

    def calibration(self) -> dict[str, Any]:
        size = {"width": self.width, "height": self.height} if self.width and self.height else {}
        return {"intrinsics": self.intrinsics, **size}

    def check_model(self) -> None:
        is_known = self._is_fisheye or self._model in ("plumb_bob", "rational_polynomial", "")
        if not is_known or len(self._coefficients) > (4 if self._is_fisheye else 12):
            raise InputError(
                f"{self._model!r} with {len(self._coefficients)} coefficients cannot be "
                "undistorted, only plumb_bob, rational_polynomial and equidistant; record the "
                "rectified images"
            )

    def undistort(self, image: Any) -> NDArray[np.uint8]:
        """What a pinhole with the same intrinsics would have seen."""
        source = as_image(image)
        height, width, _ = source.pixels().shape
        if self._places is None or self._places.shape[:2] != (height, width):
            self._places = self._find_places(width, height)
        return _native.remap(source, self._places).pixels()

    def _find_places(self, width: int, height: int) -> NDArray[np.float32]:
        scale = [[width / (self.width or width)], [height / (self.height or height)], [1]]
        (fx, skew, cx), (_, fy, cy), _ = (self.intrinsics * scale).tolist()
        y = (np.arange(height, dtype=np.float32)[:, None] - cy) / fy
        x = (np.arange(width, dtype=np.float32) - cx - skew * y) / fx
        with np.errstate(all="ignore"):
            x, y = self._distort(x, y)
            return np.stack([fx * x + skew * y + cx, fy * y + cy], axis=2)

    def _distort(self, x: Any, y: Any) -> tuple[Any, Any]:
        d = [*self._coefficients.tolist(), *[0.0] * 12]
        r2 = x * x + y * y
        if self._is_fisheye:
            radius = np.maximum(np.sqrt(r2), 1e-8)
            angle = np.arctan(radius)
            gain = angle / radius * _series(angle * angle, d[:4])
            return x * gain, y * gain
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = d[:12]
        gain = _series(r2, [k1, k2, k3]) / _series(r2, [k4, k5, k6])
        return (
            x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + s2 * r2),
            y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + s4 * r2),
        )


def _series(x: Any, coefficients: list[float]) -> Any:
    """1 + ax + bx² + …"""
    total = 0.0
    for coefficient in reversed(coefficients):
        total = (total + coefficient) * x
    return 1 + total
