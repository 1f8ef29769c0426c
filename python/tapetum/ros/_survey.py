"""What a bag holds, and which of its topics to use."""

from typing import Any

from .._errors import InputError
from ._bag import Bag, Topic
from ._messages import (
    CAMERA_INFO,
    CLOUD,
    COMPRESSED_IMAGE,
    IMAGE,
    ODOMETRY,
    SECOND,
    TRANSFORMS,
    Header,
    has_header,
)
from ._transforms import Transforms, static_topics

USES = {
    CLOUD: "lidar",
    IMAGE: "surround: camera",
    COMPRESSED_IMAGE: "surround: camera",
    CAMERA_INFO: "surround: calibration",
    ODOMETRY: "surround: ego motion",
}
MOST_LISTED = 24


def listing(names: list[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(map(repr, names[:MOST_LISTED])) + more if names else "none"


def is_packets(topic: Topic) -> bool:
    """Velodyne's, Hesai's, Robosense's, Ouster's, Livox's and Nebula's own messages."""
    kind = topic.type.rpartition("/")[2]
    is_scan = kind in ("VelodyneScan", "PandarScan", "RobosenseScan", "RslidarScan")
    return is_scan or "Packet" in kind or (kind == "CustomMsg" and "livox" in topic.type)


def first_header(bag: Bag, topic: str) -> Header | None:
    return next(filter(None, (message.header() for message in bag.messages([topic]))), None)


def require_topic(bag: Bag, name: str, *kinds: str) -> str:
    """The topic's full name. Raises InputError unless it has messages of one of the types."""
    full = name if name in bag.topics or name.startswith("/") else f"/{name}"
    usable = bag.of_type(*kinds)
    if full in usable:
        return full
    wanted = " or ".join(kind.rpartition("/")[2] for kind in kinds)
    if (topic := bag.topics.get(full)) is None:
        problem = f"{bag.name!r} has no topic {name!r}"
    else:
        problem = f"{name!r} " + (f"holds {topic.type!r}" if topic.messages else "has no messages")
    raise InputError(f"{problem}; choose among its topics of {wanted}: {listing(usable)}")


def choose_cloud_topic(bag: Bag, name: str | None) -> str:
    clouds = bag.of_type(CLOUD)
    packets = [topic.name for topic in bag.topics.values() if topic.messages and is_packets(topic)]
    if packets and (name in packets or not clouds):
        raise InputError(
            f"{bag.name!r} has raw LiDAR packets on {listing(packets)}, and the model needs "
            "PointCloud2; replay them through the sensor's driver (in Autoware, Nebula or the "
            "logging simulator), and record the cloud that it publishes"
        )
    if name is not None:
        return require_topic(bag, name, CLOUD)
    if not clouds:
        for topic in bag.topics.values():
            if topic.messages and "PointCloud" in topic.type:
                raise InputError(
                    f"{topic.name!r} holds {topic.type!r}, and the model needs {CLOUD}; convert "
                    "or republish it as that"
                )
        raise InputError(
            f"{bag.name!r} has no PointCloud2 messages; record the LiDAR's cloud, which in "
            "Autoware is /sensing/lidar/concatenated/pointcloud"
        )
    if len(clouds) > 1:
        joined = [cloud for cloud in clouds if "concatenated" in cloud]
        hint = f"; the model was trained on clouds like {joined[0]!r}" if joined else ""
        raise InputError(
            f"{bag.name!r} has several topics of PointCloud2; choose one with --topic: "
            f"{listing(clouds)}{hint}"
        )
    return clouds[0]


def describe(bag: Bag) -> dict[str, Any]:
    """The report of `tapetum inspect`."""
    duration = (bag.end_ns - bag.start_ns) / SECOND
    transforms = Transforms(bag)
    topics = [_describe_topic(bag, topic, duration) for topic in bag.topics.values()]
    return {
        "kind": "recording",
        "source": bag.name.encode(errors="replace").decode(),
        "files": len(bag.files),
        "size_bytes": sum(file.stat().st_size for file in bag.files),
        "start_ns": bag.start_ns,
        "duration_s": round(duration, 3),
        "messages": sum(topic.messages for topic in bag.topics.values()),
        "static_frames": transforms.frames(),
        "topics": topics,
        "advice": {"lidar": _lidar_advice(bag, transforms), "surround": _surround_advice(bag)},
        "warnings": bag.warnings,
    }


def _describe_topic(bag: Bag, topic: Topic, duration: float) -> dict[str, Any]:
    is_stamped = topic.messages and (has_header(topic.type) or topic.type.endswith("Scan"))
    header = first_header(bag, topic.name) if is_stamped else None
    is_static = topic.type == TRANSFORMS and topic.name in static_topics(bag)
    has_rate = duration > 0 and topic.messages > 1 and not is_static
    use = "sensors' poses" if is_static else USES.get(topic.type)
    return {
        **topic._asdict(),
        "rate_hz": round((topic.messages - 1) / duration, 1) if has_rate else None,
        "frame_id": None if header is None else header.frame,
        "use": use if topic.messages else None,
    }


def _lidar_advice(bag: Bag, transforms: Transforms) -> str:
    try:
        topic = choose_cloud_topic(bag, None)
        if header := first_header(bag, topic):
            transforms.lidar_pose(header.frame)
    except InputError as error:
        return str(error)
    return f"ready, on {topic!r}"


def _surround_advice(bag: Bag) -> str:
    images = len(bag.of_type(IMAGE, COMPRESSED_IMAGE))
    if images < 6:
        return f"it needs six topics of images, and the bag has {images}"
    if not bag.of_type(CAMERA_INFO):
        return "it needs each camera's CameraInfo, and the bag has none"
    motion = "" if bag.of_type(ODOMETRY) else "; without Odometry, frames get no history"
    return f"name each camera's topic in a file for --rig{motion}"
