"""Sample manifests for three frames: a fresh one, a turn, and a turn across zero yaw."""

import json

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from .pipeline import CAMERAS

# Position, and yaw in degrees.
ROUTE = [((411.3, 1180.9, 0.0), 9.13), ((415.1, 1181.4, 0.1), 2.41), ((419.0, 1181.3, 0.1), -4.72)]
EGO = {"accel": [0.3, -0.6, 9.8], "rotation_rate": [0.01, 0.02, -0.24], "velocity": [7.7, 0, 0]}


def pose(position, rotation):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), position
    return matrix.tolist()


def write_drive(folder, scenes, **knobs):
    """Each of `scenes` has `images` and `calibration`, and they take turns."""
    manifests = []
    for index, (position, yaw) in enumerate(ROUTE):
        rotation = Rotation.from_euler("xyz", [0.8, -1.1, yaw], degrees=True)
        stream = {"timestamp_s": index / 2, "T_world_from_ego": pose(position, rotation)}
        sample = scenes[index % len(scenes)] | {"stream": stream, "ego": EGO} | knobs
        manifests.append(folder / f"frame{index}.json")
        manifests[-1].write_text(json.dumps(sample))
    return manifests


def recorded_scene(folder):
    """One of the nuScenes frames in shared/data/surround."""
    cameras = json.loads((folder / "frame.json").read_text())["cameras"]
    rig = {
        name: {"intrinsics": own["intrinsics"], "T_ref_from_camera": own["T_lidar_from_camera"]}
        for name, own in cameras.items()
    }
    return {
        "images": {name: str(folder / own["image"]) for name, own in cameras.items()},
        "calibration": {"frame_id": "LIDAR_TOP", "cameras": rig},
    }


def noise_scene(folder, sizes, **calibration):
    """Cameras a little askew in base_link, listed backwards, each with an image of its own size."""
    random = np.random.default_rng(0)
    images, rig = {}, {}
    headings = (0, -55, 55, 180, 110, -110)
    for name, heading, (width, height) in reversed(
        list(zip(CAMERAS, headings, sizes, strict=True))
    ):
        images[name] = str(folder / f"{name}.png")
        cv2.imwrite(images[name], random.integers(0, 256, (height, width, 3), np.uint8))
        angles = np.add([-90, 0, heading - 90], random.normal(0, 2, 3))
        rotation = Rotation.from_euler("xyz", angles, degrees=True)
        rig[name] = {
            "intrinsics": [[0.7 * width, 0, width / 2], [0, 1.2 * height, height / 2], [0, 0, 1]],
            "T_ref_from_camera": pose(random.normal([1, 0, 1.5], 0.3), rotation),
        }
    lidar = pose([0.94, 0, 1.84], Rotation.from_euler("xyz", [-1, 0.3, -89], degrees=True))
    return {
        "images": images,
        "calibration": {"cameras": rig, "T_ref_from_lidar": lidar} | calibration,
    }
