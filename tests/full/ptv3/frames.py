"""What the node does before and after its networks, in the plainest NumPy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

VOXEL = np.float32(0.12)
LOWEST, HIGHEST = np.float32(-3), np.float32(5)
STAGES = 5
DETECTION_CLASSES = ["CAR", "TRUCK", "BUS", "BICYCLE", "PEDESTRIAN", "TRAFFIC_CONE", "BARRIER"]


@dataclass(frozen=True)
class Grid:
    """`cells` voxels along x and along y, centred on the origin."""

    cells: int = 2048

    @property
    def reach(self) -> float:
        return round(self.cells * 0.06, 2)

    def extent(self, stage: int) -> list[int]:
        return [self.cells >> stage, self.cells >> stage, 67 >> stage]


def read_scan(path: Path) -> Array:
    """The two real scans, as float32 [n, 4]."""
    head, _, rest = path.read_bytes().partition(b"\nDATA ")
    kind, _, body = rest.partition(b"\n")
    if kind == b"ascii":
        return np.array(body.split(), np.float32).reshape(-1, 4)
    count = int(head.rpartition(b"POINTS")[2])
    return np.pad(np.frombuffer(body, np.float32, 3 * count).reshape(-1, 3), ((0, 0), (0, 1)))


def interleave(x: Array, y: Array, z: Array) -> Array:
    code = np.zeros(len(x), np.int64)
    for bit in range(11):
        for shift, axis in ((2, x), (1, y), (0, z)):
            code |= (axis.astype(np.int64) >> bit & 1) << (3 * bit + shift)
    return code


def neighbours(voxels: Array, extent: list[int], exact: bool) -> Array:
    size = np.array([4096] * 3 if exact else extent)

    def key_of(places: Array) -> Array:
        return np.asarray((places[:, 0] * size[1] + places[:, 1]) * size[2] + places[:, 2])

    voxels = voxels.astype(np.int64)
    keys, owners = np.unique(key_of(voxels), return_index=True)
    table = np.full((27, len(voxels)), -1, np.int32)
    table[13] = np.arange(len(voxels))
    for tap in range(13):
        wanted = voxels + np.array([tap // 9, tap // 3 % 3, tap % 3]) - 1
        at = np.minimum(np.searchsorted(keys, key_of(wanted)), len(keys) - 1)
        inside = ((wanted >= 0) & (wanted < size)).all(1)
        found = np.flatnonzero(inside & (keys[at] == key_of(wanted)))
        table[tap, found] = owners[at[found]]
        table[26 - tap, owners[at[found]]] = found
    return table


def prepare(points: Array, grid: Grid, exact: bool = False) -> Arrays:
    """Every graph's inputs by name, `neighbours_S`, and `voxel_of_point` (-1 if cropped)."""
    reach = np.float32(grid.reach)
    low, high = np.array([-reach, -reach, LOWEST]), np.array([reach, reach, HIGHEST])
    kept = np.flatnonzero(((points[:, :3] >= low) & (points[:, :3] < high)).all(1))
    places = np.floor(points[kept, :3] / VOXEL).astype(np.int32)
    places += np.array([grid.cells // 2, grid.cells // 2, 25], np.int32)
    _, firsts, owners = np.unique(interleave(*places.T), return_index=True, return_inverse=True)
    voxels = places[firsts]
    codes = np.stack([interleave(*voxels.T), interleave(*voxels.T[[1, 0, 2]])])
    frame = {
        "grid_coord": voxels,
        "feat": points[kept[firsts]] / np.array([1, 1, 1, 255], np.float32),
        "serialized_code": codes,
        "voxel_of_point": np.full(len(points), -1),
        "neighbours_0": neighbours(voxels, grid.extent(0), exact),
    }
    frame["voxel_of_point"][kept] = owners
    for stage in range(STAGES - 1):
        _, heads, clusters = np.unique(codes[0] >> 3, return_index=True, return_inverse=True)
        count = len(voxels)
        voxels, codes = voxels[heads] >> 1, codes[:, heads] >> 3
        order = np.argsort(codes, axis=1)
        tables = {
            "indices": np.arange(count),
            "indptr": np.append(heads, count),
            "head_indices": heads,
            "grid_coord": voxels,
            "serialized_order": order,
            "serialized_inverse": np.argsort(order, axis=1),
        }
        frame |= {f"serialized_pooling_{stage}_{name}": table for name, table in tables.items()}
        frame[f"pooling_cluster_{stage}"] = clusters
        frame[f"neighbours_{stage + 1}"] = neighbours(voxels, grid.extent(stage + 1), exact)
    frame["point_grid_coord_3"] = frame["serialized_pooling_2_grid_coord"]
    return {name: np.ascontiguousarray(table) for name, table in frame.items()}


def footprint(box: Array) -> Any:
    from shapely import affinity, geometry

    x, y, _, length, width, _, yaw = map(float, box)
    upright = geometry.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
    return affinity.rotate(upright, yaw, use_radians=True)


def decode_boxes(heads: Arrays, grid: Grid, threshold: float = 0.1) -> list[dict[str, Any]]:
    """The boxes that the node would publish, best first."""
    found = []
    for query, label in enumerate(heads["query_labels"][0]):
        at = {name: head[0, :, query] for name, head in heads.items() if head.ndim == 3}
        score = at["query_heatmap_score"][label] / (1 + np.exp(-at["heatmap"][label]))
        x, y = at["center"] * 0.96 - grid.reach
        size = np.exp(at["dim"])
        z = at["height"][0] - size[2] / 2
        inside = max(abs(x), abs(y)) <= grid.reach + 10 and -5 <= z <= 12 and np.hypot(x, y) < 200
        turned = np.hypot(*at["rot"]) >= (0 if label in (4, 5) else 0.1)
        if inside and turned and score >= threshold and score > 0:
            box = np.array([x, y, z, *size, np.arctan2(*at["rot"])])
            found.append({"score": score, "label_id": label, "box": box, "velocity": at["vel"]})
    found.sort(key=lambda one: -one["score"])

    def hides(first: dict[str, Any], second: dict[str, Any]) -> bool:
        if (first["label_id"] == 4) != (second["label_id"] == 4):
            return False
        if np.hypot(*(first["box"] - second["box"])[:2]) > 10:
            return False
        a, b = footprint(first["box"]), footprint(second["box"])
        shared = a.intersection(b).area
        joined = a.area + b.area - shared
        return bool(shared >= 1e-6 and joined >= 0.01 and shared / joined > 0.1)

    return [one for i, one in enumerate(found) if not any(hides(other, one) for other in found[:i])]
