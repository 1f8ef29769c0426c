"""Results as a bag that RViz and Foxglove show: labelled clouds, and boxes as markers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces, rosbag2

from .._ptv3 import PTv3Output
from ._messages import CLOUD, SECOND, TRANSFORMS, types
from ._results import FORMAT_VERSION, Box, Result
from ._transforms import BASE, Transforms

MARKERS = "visualization_msgs/msg/MarkerArray"
CUBE, TEXT = 1, 9
ADD, DELETE_ALL = 0, 3
# The fields of the .pcd files that `tapetum lidar` writes.
POINT = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "z", "intensity")),
        ("rgba", "<u4"),
        ("label", "<u4"),
        ("score", "<f4"),
        ("entropy", "<f4"),
        ("classification", "u1"),
        ("filter_keep", "u1"),
    ],
    align=True,
)
DATATYPES = {"uint8": 2, "uint32": 6, "float32": 7}


@contextmanager
def mcap_writer(path: Path, transforms: Transforms) -> Iterator[Callable[[Result], None]]:
    folder = path.with_suffix("")
    # Version 8 spells the quality of service as Humble reads it.
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
    writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    writer.set_custom_data("tapetum_format", str(FORMAT_VERSION))
    connections: dict[str, Any] = {}

    def publish(topic: str, logged: int, message: Any) -> None:
        kind = message.__msgtype__
        if topic not in connections:
            connections[topic] = writer.add_connection(
                topic,
                kind,
                typestore=types(),
                offered_qos_profiles=[_latched()] if kind == TRANSFORMS else [],
            )
        writer.write(connections[topic], logged, types().serialize_cdr(message, kind))

    def write(result: Result) -> None:
        logged = result.frame.log_time_ns
        if not connections and transforms.by_child:
            publish("/tf_static", logged, _make(TRANSFORMS, list(transforms.by_child.values())))
        stamp = _make("builtin_interfaces/msg/Time", *divmod(result.frame.timestamp_ns, SECOND))
        header = _make("std_msgs/msg/Header", stamp, BASE)
        if isinstance(result.output, PTv3Output):
            publish("/tapetum/points", logged, _cloud(header, result.output, result.palette))
        publish("/tapetum/boxes", logged, _markers(header, result.boxes))

    with writer:
        yield write
    next(folder.glob("*.mcap")).rename(path)


def _make(kind: str, *values: Any, **named: Any) -> Any:
    return types().types[kind](*values, **named)


def _latched() -> Any:
    """Without it, tf2's listeners do not hear /tf_static."""
    unset = interfaces.QosTime(0, 0)
    return interfaces.Qos(
        history=interfaces.QosHistory.KEEP_LAST,
        depth=1,
        reliability=interfaces.QosReliability.RELIABLE,
        durability=interfaces.QosDurability.TRANSIENT_LOCAL,
        deadline=unset,
        lifespan=unset,
        liveliness=interfaces.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )


def _cloud(header: Any, output: PTv3Output, palette: Any) -> Any:
    packed = 0xFF000000 + palette.astype(np.int64) @ [1 << 16, 1 << 8, 1]
    columns = [*output.points.T, packed[output.label_ids], output.label_ids, output.scores]
    columns += [output.entropy, output.classification, output.filter_keep]
    points = np.zeros(len(output), POINT)
    fields = []
    for (name, (kind, offset)), column in zip(POINT.fields.items(), columns, strict=True):
        points[name] = column
        fields.append(_make("sensor_msgs/msg/PointField", name, offset, DATATYPES[kind.name], 1))
    return _make(
        CLOUD,
        header=header,
        height=1,
        width=len(points),
        fields=fields,
        is_bigendian=False,
        point_step=POINT.itemsize,
        row_step=points.nbytes,
        data=points.view(np.uint8),
        is_dense=bool(np.isfinite(output.points[:, :3]).all()),
    )


def _markers(header: Any, boxes: list[Box]) -> Any:
    nothing = Box("", 0, [0, 0, 0], [1, 1, 1], [0, 0, 0, 1], [0, 0, 0])
    markers = [_marker(header, 0, nothing, CUBE, DELETE_ALL)]
    for index, box in enumerate(boxes):
        x, y, z = box.centre
        above = box._replace(centre=[x, y, z + box.size[2] / 2 + 0.4], size=[0, 0, 0.5])
        markers.append(_marker(header, 2 * index, box, CUBE, ADD))
        markers.append(_marker(header, 2 * index + 1, above, TEXT, ADD))
    return _make(MARKERS, markers)


def _marker(header: Any, number: int, box: Box, shape: int, action: int) -> Any:
    place = _make("geometry_msgs/msg/Point", *box.centre)
    attitude = _make("geometry_msgs/msg/Quaternion", *box.rotation_xyzw)
    colour = [*(part / 255 for part in box.colour), 1 if shape == TEXT else 0.5]
    empty = np.zeros(0, np.uint8)
    return _make(
        "visualization_msgs/msg/Marker",
        header=header,
        ns=box.name,
        id=number,
        type=shape,
        action=action,
        pose=_make("geometry_msgs/msg/Pose", place, attitude),
        scale=_make("geometry_msgs/msg/Vector3", *box.size),
        color=_make("std_msgs/msg/ColorRGBA", *colour),
        lifetime=_make("builtin_interfaces/msg/Duration", 0, 0),
        frame_locked=False,
        points=[],
        colors=[],
        texture_resource="",
        texture=_make("sensor_msgs/msg/CompressedImage", header, "", empty),
        uv_coordinates=[],
        text=box.caption if shape == TEXT else "",
        mesh_resource="",
        mesh_file=_make("visualization_msgs/msg/MeshFile", "", empty),
        mesh_use_embedded_materials=False,
    )
