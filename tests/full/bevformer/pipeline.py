"""From a sample manifest to the raw outputs, with the history of one stream."""

import json

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation

from .network import Backbone, Transformer

CAMERAS = [
    f"CAM_{side}"
    for side in ("FRONT", "FRONT_RIGHT", "FRONT_LEFT", "BACK", "BACK_LEFT", "BACK_RIGHT")
]


def padded_size(config):
    return [-(-side // 32) * 32 for side in config.scaled_size]


def network_input(bgr, config):
    resized = cv2.resize(bgr, config.camera_size).astype(np.float32)
    scaled = cv2.resize(resized - np.float32([103.53, 116.28, 123.675]), config.scaled_size)
    padded = np.zeros((*padded_size(config)[::-1], 3), np.float32)
    padded[: scaled.shape[0], : scaled.shape[1]] = scaled
    return torch.from_numpy(padded).permute(2, 0, 1)[None]


def projections(calibration, sizes, config):
    """[6, 3, 4], from LIDAR_TOP to the scaled images."""
    ref_from_lidar = np.eye(4)
    if calibration.get("frame_id") != "LIDAR_TOP":
        ref_from_lidar = np.array(calibration["T_ref_from_lidar"])
    matrices = []
    for name, size in zip(CAMERAS, sizes, strict=True):
        camera = calibration["cameras"][name]
        described = size if calibration.get("scale_intrinsics", True) else config.camera_size
        stretch = np.diag([*np.divide(config.scaled_size, described), 1])
        camera_from_lidar = np.linalg.inv(camera["T_ref_from_camera"]) @ ref_from_lidar
        matrices.append(stretch @ camera["intrinsics"] @ camera_from_lidar[:3])
    return np.stack(matrices)


def project_pillars(matrices, config):
    """Each cell's four points in each image, [6, cells, 4, 2], and whether any is inside it."""
    steps = (np.arange(config.bev_size) + 0.5) / config.bev_size * 102.4 - 51.2
    y, x, z = np.meshgrid(steps, steps, np.linspace(-4.5, 2.5, 4), indexing="ij")
    points = np.stack([x, y, z, np.ones_like(x)], -1).reshape(-1, 4, 4)
    seen = np.einsum("cij,npj->cnpi", matrices, points)
    places = seen[..., :2] / seen[..., 2:].clip(1e-5) / padded_size(config)
    inside = (seen[..., 2] > 1e-5) & ((places > 0) & (places < 1)).all(-1)
    return torch.from_numpy(places).float(), torch.from_numpy(inside.any(-1))


def motion(sample, before):
    """The can_bus vector and the shift of the history."""
    now = np.array(sample["stream"]["T_world_from_ego"])
    before = now if before is None else before
    yaw, earlier = (np.arctan2(pose[1, 0], pose[0, 0]) % (2 * np.pi) for pose in (now, before))
    step = now[:3, 3] - before[:3, 3]
    attitude = np.roll(Rotation.from_matrix(now[:3, :3]).as_quat(canonical=True), 1)
    dynamics = [sample["ego"][name] for name in ("accel", "rotation_rate", "velocity")]
    if sample.get("can_bus_layout") == "training":
        attitude[:] = attitude[0]
    if sample.get("can_bus_layout") == "node":
        dynamics.reverse()
    can_bus = np.concatenate([step, attitude, *dynamics, [yaw, np.degrees(yaw - earlier)]])
    bearing = yaw - np.arctan2(step[1], step[0])
    shift = np.hypot(*step[:2]) * np.array([np.sin(bearing), np.cos(bearing)]) / 102.4
    return torch.from_numpy(can_bus).float(), torch.from_numpy(shift).float()


class Stream:
    def __init__(self, weights, config):
        self.config = config
        self.backbone, self.transformer = Backbone(weights, config), Transformer(weights, config)
        self.history = self.pose = None
        self.features = {}
        """By the image's path, since a drive shows the same pictures again."""

    @torch.inference_mode()
    def __call__(self, manifest):
        sample = json.loads(manifest.read_text())
        paths = [manifest.parent / sample["images"][name] for name in CAMERAS]
        images = [cv2.imread(str(path)) for path in paths]
        for path, image in zip(paths, images, strict=True):
            if path not in self.features:
                self.features[path] = self.backbone(network_input(image, self.config)).float()
        sizes = [image.shape[1::-1] for image in images]
        matrices = projections(sample["calibration"], sizes, self.config)
        self.history = self.transformer.encode(
            torch.cat([self.features[path] for path in paths]),
            *project_pillars(matrices, self.config),
            *motion(sample, self.pose),
            self.history,
        )
        self.pose = np.array(sample["stream"]["T_world_from_ego"])
        logits, boxes = self.transformer.decode(self.history)
        return {"logits": logits.numpy(), "boxes": boxes.numpy()}
