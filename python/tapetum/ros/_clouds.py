"""PointCloud2 messages, as PTv3's calls."""

from collections.abc import Iterator
from typing import Any

from .._clouds import PointCloud
from .._errors import InputError
from ._bag import Bag
from ._frames import UNUSABLE, Frame, Frames, Pace
from ._messages import CLOUD, Message, frame_name
from ._survey import choose_cloud_topic, first_header
from ._transforms import BASE, Matrix, parse_pose


class Clouds(Frames):
    """A bag's clouds, each with the pose that moves it to base_link.

    Args:
        topic: Needed only if several hold PointCloud2.
        start, end: In seconds from the bag's beginning. `end` itself is left out.
        rate: How many clouds to take from each second; 0 takes all.
        pose: The sensor in base_link, as PTv3 takes it, in place of /tf_static.

    Raises:
        InputError: There is no such topic, or no transform for it.
    """

    def __init__(
        self,
        bag: Bag,
        topic: str | None = None,
        *,
        start: float | None = None,
        end: float | None = None,
        rate: float = 0,
        pose: Any = None,
    ) -> None:
        super().__init__(bag, choose_cloud_topic(bag, topic), start, end, rate)
        self._pose = None if pose is None else parse_pose("pose", pose)
        if header := first_header(bag, self.topic):
            self._pose_of(header.frame)

    def __iter__(self) -> Iterator[Frame]:
        self.skipped.clear()
        pace = Pace(self.rate, self._period)
        for message in self.bag.messages([self.topic], self._start, self._stop):
            stamp = message.stamp()
            if stamp is not None and not pace.is_due(stamp):
                continue
            try:
                frame = self._frame_of(message, stamp or message.logged)
            except InputError as error:
                self.skip(UNUSABLE, message.logged, error)
                continue
            pace.take(frame.timestamp_ns)
            yield frame

    def _pose_of(self, frame: str) -> Matrix:
        return self.transforms.lidar_pose(frame) if self._pose is None else self._pose

    def _frame_of(self, message: Message, stamp: int) -> Frame:
        cloud = message.decode(CLOUD)
        sensor = frame_name(cloud.header.frame_id)
        arguments = {"points": PointCloud(cloud), "pose": self._pose_of(sensor)}
        origin = {"topic": self.topic, "frame_id": BASE, "sensor_frame_id": sensor}
        return Frame(stamp, message.logged, arguments, origin)
