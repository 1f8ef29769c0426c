"""Six cameras, their calibration and odometry, as BEVFormer's calls."""

import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._arguments import PathLike, as_flag, naming
from .._errors import InputError
from ._bag import Bag
from ._frames import UNUSABLE, Frame, Frames, Pace
from ._lens import Lens
from ._messages import CAMERA_INFO, IMAGE, SECOND, Message, frame_name
from ._odometry import Odometry
from ._pictures import file_of, pixels_of
from ._reader import NEVER
from ._rig import CameraEntry, read_rig
from ._survey import first_header
from ._synchroniser import PATIENCE, Group, Shot, Synchroniser
from ._transforms import Matrix, Transforms

INCOMPLETE = "missing an image"
# BEVFormer's own default: 1.84 m up, with y forward.
USUAL_LIDAR = np.array([[0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 1.84], [0, 0, 0, 1]])


class Camera:
    def __init__(self, bag: Bag, entry: CameraEntry, transforms: Transforms) -> None:
        self.topic = entry.image
        self._kind = bag.topics[entry.image].type
        with naming(repr(entry.camera_info)):
            message = next(bag.messages([entry.camera_info]), None)
            if message is None:
                raise InputError("none of its messages is whole")
            info = message.decode(CAMERA_INFO)
            self.lens = Lens(info, entry.rectified)
        pose = entry.pose
        if pose is None:
            frame = frame_name(entry.frame or info.header.frame_id)
            if not frame and (header := first_header(bag, entry.image)):
                frame = header.frame
            pose = transforms.require(frame, "give the camera's `frame` or `pose` in the rig")
        self.base_from_camera: Matrix = pose @ self.lens.optical_from_image

    def image_of(self, message: Message, undistort: bool) -> Any:
        with naming(repr(self.topic)):
            decoded = message.decode(self._kind)
            image = pixels_of(decoded) if self._kind == IMAGE else file_of(decoded)
            return self.lens.undistort(image) if undistort and self.lens.is_distorted else image


class Samples(Frames):
    """A bag's frames of six images, each with its calibration and the vehicle's motion.

    Args:
        rig: A rig.yaml, or what one holds.
        start, end: In seconds from the bag's beginning. `end` itself is left out.
        rate: How many frames to take from each second; 0 takes all. BEVFormer was trained at 2.
        undistort: Remove the distortion that CameraInfo describes.

    Raises:
        InputError: The rig is wrong, or the bag lacks a topic or a transform that it needs.
    """

    def __init__(
        self,
        bag: Bag,
        rig: PathLike | Mapping[str, Any] | None,
        *,
        start: float | None = None,
        end: float | None = None,
        rate: float = 2,
        undistort: bool = False,
    ) -> None:
        self._rig = read_rig(rig, bag)
        super().__init__(bag, self._rig.cameras["CAM_FRONT"].image, start, end, rate)
        self._undistort = as_flag("undistort", undistort)
        self._cameras: dict[str, Camera] = {}
        for name, entry in self._rig.cameras.items():
            with naming(name):
                camera = self._cameras[name] = Camera(bag, entry, self.transforms)
                if undistort and camera.lens.is_distorted:
                    camera.lens.check_model()
        distorted = [name for name, camera in self._cameras.items() if camera.lens.is_distorted]
        if distorted and not undistort:
            bag.warn(
                f"the lens distortion of {', '.join(distorted)} is ignored, which misplaces "
                "objects near the images' edges; --undistort removes it, and if the images are "
                "rectified already, say `rectified: true` in the rig"
            )
        if (topic := self._rig.odometry) and (message := next(bag.messages([topic]), None)):
            with naming(repr(topic)):
                Odometry(self.transforms).mount(message)
        poses = (self._rig.lidar_top, self.transforms.find("LIDAR_TOP"), USUAL_LIDAR)
        self._base_from_lidar = next(pose for pose in poses if pose is not None)
        given = self._rig.tolerance_s
        usual = min(self._period // 2, SECOND // 10)
        self._tolerance = usual if given is None else round(given * SECOND)

    def __iter__(self) -> Iterator[Frame]:
        self.skipped.clear()
        odometry, pace = Odometry(self.transforms), Pace(self.rate, self._period)
        # Another pass, or another bag, must not inherit this one's history.
        stream, previous = f"bag-{uuid.uuid4().hex[:8]}", 0
        for group in self._groups(odometry):
            if not (self._start <= group.logged < self._stop and pace.is_due(group.stamp)):
                continue
            if lacking := [n for n, one in self._cameras.items() if one.topic not in group.shots]:
                detail = f"no image within {self._tolerance / 1e6:.0f} ms from {', '.join(lacking)}"
                self.skip(INCOMPLETE, group.logged, detail)
                continue
            try:
                frame = self._frame_of(group, odometry)
            except InputError as error:
                self.skip(UNUSABLE, group.logged, error)
                continue
            if "stream" in frame.arguments:
                frame.arguments["stream"] |= {"id": stream, "reset": group.stamp < previous}
                previous = group.stamp
            pace.take(group.stamp)
            yield frame

    def _groups(self, odometry: Odometry) -> Iterator[Group]:
        """When each comes, `odometry` covers it."""
        topics = [camera.topic for camera in self._cameras.values()]
        synchroniser = Synchroniser(topics, self._period, self._tolerance)
        motion = self._rig.odometry
        wanted = [*topics, motion] if motion else topics
        for message in self.bag.messages(wanted, self._start - PATIENCE, self._stop + PATIENCE):
            if (stamp := message.stamp()) is None:
                continue
            if message.topic == motion:
                if stamp < odometry.latest - PATIENCE:
                    # The clock went back, and the frames that wait need the poses from before.
                    yield from synchroniser.flush()
                odometry.add(message, stamp)
            else:
                yield from synchroniser.add(Shot(stamp, message))
            yield from synchroniser.ready(message.logged, odometry.latest if motion else NEVER)
        yield from synchroniser.flush()

    def _frame_of(self, group: Group, odometry: Odometry) -> Frame:
        now = odometry.at(group.stamp)
        if now is None and self._rig.odometry:
            self.bag.warn(
                f"{self._rig.odometry!r} has no pose for some frames, which get no history and no "
                "compensation for exposure times; do it and the cameras share a clock?"
            )
        images, cameras, stamps = {}, {}, {}
        for name, camera in self._cameras.items():
            stamps[name], message = group.shots[camera.topic]
            images[name] = camera.image_of(message, self._undistort)
            pose = camera.base_from_camera
            if now and stamps[name] != group.stamp and (then := odometry.at(stamps[name])):
                pose = np.linalg.solve(now.world_from_base, then.world_from_base) @ pose
            cameras[name] = {**camera.lens.calibration(), "T_ref_from_camera": pose}
        calibration = {"cameras": cameras, "T_ref_from_lidar": self._base_from_lidar}
        arguments: dict[str, Any] = {"images": images, "calibration": calibration}
        origin = {
            "image_timestamps_ns": stamps,
            "T_base_from_lidar": self._base_from_lidar.tolist(),
            "T_world_from_ego": now.world_from_base.tolist() if now else None,
        }
        if now:
            seconds = group.stamp / SECOND
            arguments["stream"] = {"timestamp_s": seconds, "T_world_from_ego": now.world_from_base}
            arguments["ego"] = {
                "accel": odometry.acceleration(group.stamp, now),
                "rotation_rate": now.rotation_rate,
                "velocity": now.velocity,
            }
        return Frame(group.stamp, group.logged, arguments, origin)
