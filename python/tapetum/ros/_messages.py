"""The message types that we read and write."""

import struct
from functools import cache
from typing import Any, NamedTuple

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from .._errors import InputError
from ._compression import ZSTD_MAGIC, inflate

CLOUD = "sensor_msgs/msg/PointCloud2"
IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
ODOMETRY = "nav_msgs/msg/Odometry"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
SECOND = 10**9


@cache
def types() -> Any:
    """Those that we use have had one layout from Humble on."""
    return get_typestore(Stores.ROS2_HUMBLE)


def has_header(kind: str) -> bool:
    fields = types().fielddefs.get(kind, ((), ()))[1]
    return bool(fields) and fields[0][0] == "header"


def frame_name(frame_id: str) -> str:
    """Bags that came from ROS 1 may have a slash in front."""
    return frame_id.lstrip("/")


class Header(NamedTuple):
    stamp: int
    frame: str


class Message(NamedTuple):
    topic: str
    logged: int
    data: bytes

    def plain(self) -> bytes:
        """rosbag2 can compress each message by itself. CDR never begins as zstd does."""
        try:
            return inflate("zstd", self.data) if self.data[:4] == ZSTD_MAGIC else self.data
        except ValueError as error:
            raise InputError(str(error)) from None

    def decode(self, kind: str) -> Any:
        try:
            return types().deserialize_cdr(memoryview(self.plain()), kind)
        except (SerdeError, IndexError) as error:
            raise InputError(f"it is not a whole {kind} ({error})") from None

    def header(self) -> Header | None:
        """Without decoding the rest. The time of logging stands in for a stamp that was not set."""
        try:
            data = self.plain()
            seconds, nanoseconds, length = struct.unpack_from(
                "<iII" if data[1] else ">iII", data, 4
            )
        except (InputError, IndexError, struct.error):
            return None
        if data[:2] not in (b"\0\0", b"\0\1") or 16 + length > len(data):
            return None
        frame = data[16 : 16 + length].rstrip(b"\0").decode(errors="replace")
        return Header(seconds * SECOND + nanoseconds or self.logged, frame_name(frame))

    def stamp(self) -> int | None:
        header = self.header()
        return None if header is None else header.stamp
