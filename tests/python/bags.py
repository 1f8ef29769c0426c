"""Makes ROS 2 bags, for the tests and the benchmark. An entry is (topic, time logged, message)."""

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

TYPES = get_typestore(Stores.ROS2_JAZZY)
T0 = 1_700_000_000 * 10**9
MS = 10**6
HEADINGS = {"CAM_FRONT": 0, "CAM_FRONT_RIGHT": -55, "CAM_FRONT_LEFT": 55}
HEADINGS |= {"CAM_BACK": 180, "CAM_BACK_LEFT": 110, "CAM_BACK_RIGHT": -110}
RIG = {"cameras": {name: f"/{name}/image_raw" for name in HEADINGS}}
DATATYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}


def make(kind, *values):
    return TYPES.types[kind.replace("/", "/msg/")](*values)


def header(stamp, frame):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp, 10**9)), frame)


def pose(x=0, y=0, z=0, roll=0, pitch=0, yaw=0):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix()
    matrix[:3, 3] = x, y, z
    return matrix


def mount(camera):
    heading = np.radians(HEADINGS[camera])
    return pose(1 + np.cos(heading), np.sin(heading), 1.5, -np.pi / 2, 0, heading - np.pi / 2)


def _placed(kind, vector, matrix):
    matrix = np.asarray(matrix)
    rotation = make("geometry_msgs/Quaternion", *Rotation.from_matrix(matrix[:3, :3]).as_quat())
    return make(kind, make(vector, *matrix[:3, 3]), rotation)


def static(*links):
    """Each link is a parent, a child and parent_from_child."""
    transforms = [
        make(
            "geometry_msgs/TransformStamped",
            header(T0, parent),
            child,
            _placed("geometry_msgs/Transform", "geometry_msgs/Vector3", matrix),
        )
        for parent, child, matrix in links
    ]
    return make("tf2_msgs/TFMessage", transforms)


def cloud(stamp, rows, frame="base_link", layout=None):
    """`layout` is a structured type with x, y, z and intensity among its fields."""
    names = ("x", "y", "z", "intensity")
    points = np.zeros(len(rows), layout or [(name, "<f4") for name in names])
    for name, column in zip(names, np.transpose(rows), strict=True):
        points[name] = column
    fields = [
        make("sensor_msgs/PointField", name, offset, DATATYPES[kind.str[1:]], 1)
        for name, (kind, offset) in points.dtype.fields.items()
    ]
    is_big = points.dtype["x"].str[0] == ">"
    shape = (1, len(rows), fields, is_big, points.itemsize, points.nbytes)
    return make("sensor_msgs/PointCloud2", header(stamp, frame), *shape, points.view("u1"), False)


def image(stamp, frame, pixels, encoding="rgb8", padding=0):
    """Bytes make a CompressedImage."""
    if isinstance(pixels, bytes):
        data = np.frombuffer(pixels, "u1")
        return make("sensor_msgs/CompressedImage", header(stamp, frame), "jpeg", data)
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view("u1")
    rows = np.pad(rows, ((0, 0), (0, padding))) if padding else rows
    layout = (*pixels.shape[:2], encoding, pixels.dtype.str[0] == ">", rows.shape[1])
    return make("sensor_msgs/Image", header(stamp, frame), *layout, rows.ravel())


def camera_info(frame, intrinsics, size, distortion=(), model="plumb_bob"):
    k = np.array(intrinsics, float)
    matrices = (
        np.array(distortion, float),
        k.ravel(),
        np.eye(3).ravel(),
        (k @ np.eye(3, 4)).ravel(),
    )
    whole = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    return make(
        "sensor_msgs/CameraInfo", header(T0, frame), *size[::-1], model, *matrices, 0, 0, whole
    )


def odometry(stamp, matrix, velocity=(0, 0, 0), spin=(0, 0, 0), child="base_link"):
    place = _placed("geometry_msgs/Pose", "geometry_msgs/Point", matrix)
    twist = make(
        "geometry_msgs/Twist", *(make("geometry_msgs/Vector3", *v) for v in (velocity, spin))
    )
    return make(
        "nav_msgs/Odometry",
        header(stamp, "map"),
        child,
        make("geometry_msgs/PoseWithCovariance", place, np.zeros(36)),
        make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )


def calibration(size, distortion=()):
    """The entries that describe RIG's cameras."""
    width, height = size
    intrinsics = [[0.8 * width, 0, width / 2], [0, 0.8 * width, height / 2], [0, 0, 1]]
    entries = [("/tf_static", T0, static(*(("base_link", name, mount(name)) for name in HEADINGS)))]
    for name in HEADINGS:
        entries.append(
            (f"/{name}/camera_info", T0, camera_info(name, intrinsics, size, distortion))
        )
    return entries


def write(folder, entries, storage="mcap", compression="none"):
    """A message may also be its type and its bytes. A list is put in order of time."""
    writer = Writer(folder, version=9, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        in_order = sorted(entries, key=lambda e: e[1]) if isinstance(entries, list) else entries
        for topic, logged, message in in_order:
            kind, data = message if isinstance(message, tuple) else serialised(message)
            if topic not in connections:
                own = {} if kind in TYPES.types else {"msgdef": "uint8 a", "rihs01": "RIHS01_0"}
                connections[topic] = writer.add_connection(topic, kind, typestore=TYPES, **own)
            writer.write(connections[topic], logged, data)
    return folder


def serialised(message):
    return message.__msgtype__, bytes(TYPES.serialize_cdr(message, message.__msgtype__))
