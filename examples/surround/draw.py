"""Draws the six images of the synthetic sample: a road between parked boxes, seen by the preset
rig. The street repeats every 6 m, so they also suit a frame that is 6 m further on."""

from pathlib import Path

import numpy as np
from PIL import Image

HEADINGS = {
    "CAM_FRONT": 0,
    "CAM_FRONT_RIGHT": -55,
    "CAM_FRONT_LEFT": 55,
    "CAM_BACK": 180,
    "CAM_BACK_LEFT": 110,
    "CAM_BACK_RIGHT": -110,
}
PERIOD = 6
PARKED = {-5.0: (190, 60, 50), 7.5: (60, 110, 190)}
HALF_SIZE = np.array([2.1, 0.9, 0.75])


def draw(heading: float, focal_length: float) -> Image.Image:
    ahead = np.array([np.cos(heading), np.sin(heading), 0])
    eye = np.array([1 + 0.7 * ahead[0], 0.5 * ahead[1], 1.55])
    down, right = (np.mgrid[-449.5:450:1, -799.5:800:1] / focal_length)[..., None]
    rays = ahead + right * [ahead[1], -ahead[0], 0] + down * [0, 0, -1]

    depth = np.where(rays[..., 2] < 0, -eye[2] / rays[..., 2], np.inf)
    x, y, _ = np.moveaxis(eye + rays * np.minimum(depth, 1e4)[..., None], -1, 0)
    pixels = np.where((np.abs(y - 1.25) < 7.6)[..., None], (88, 90, 96), (104, 140, 84))
    pixels[(np.abs(y - 1.75) < 0.08) & (x % PERIOD < 3)] = (235, 235, 225)
    pixels[np.isinf(depth)] = (170, 205, 240)
    for side, colour in PARKED.items():
        for along in range(-10 * PERIOD, 11 * PERIOD, PERIOD):
            middle = (np.array([along, side, HALF_SIZE[2]]) - eye) / rays
            entries = middle - HALF_SIZE / np.abs(rays)
            near = entries.max(-1)
            hit = (near > 0) & (near < np.minimum(depth, (2 * middle - entries).min(-1)))
            pixels[hit] = np.outer(np.array([0.7, 1, 1.25])[entries[hit].argmax(-1)], colour)
            depth[hit] = near[hit]
    return Image.fromarray(pixels.astype(np.uint8)).quantize(16)


for name, degrees in HEADINGS.items():
    picture = draw(np.radians(degrees), 800 if name == "CAM_BACK" else 1260)
    picture.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
