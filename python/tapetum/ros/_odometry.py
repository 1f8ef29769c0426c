"""The vehicle's recent motion, at any moment between its Odometry messages."""

from bisect import bisect_left
from collections import deque
from typing import NamedTuple

import numpy as np

from .._errors import InputError
from ._messages import ODOMETRY, SECOND, Message, frame_name
from ._transforms import BASE, Matrix, Transforms, matrix_of, wxyz, xyz

GRAVITY = np.array([0, 0, 9.80665])
MEMORY = 5 * SECOND
LONGEST_GAP = SECOND
LONGEST_EXTRAPOLATION = SECOND // 10
# Long enough to smooth the noise in velocities.
ACCELERATION_SPAN = SECOND // 10
WHAT = "the odometry's pose"


class State(NamedTuple):
    """With velocities in base_link."""

    world_from_base: Matrix
    velocity: Matrix
    rotation_rate: Matrix


class Odometry:
    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self._stamps: deque[int] = deque()
        self._messages: deque[Message] = deque()

    @property
    def latest(self) -> int:
        return self._stamps[-1] if self._stamps else 0

    def add(self, message: Message, stamp: int) -> None:
        while self._stamps and self.latest >= stamp:
            self._stamps.pop()
            self._messages.pop()
        while self._stamps and self._stamps[0] < stamp - MEMORY:
            self._stamps.popleft()
            self._messages.popleft()
        self._stamps.append(stamp)
        self._messages.append(message)

    def mount(self, message: Message) -> Matrix:
        """base_link from the frame whose motion it is."""
        child = frame_name(message.decode(ODOMETRY).child_frame_id) or BASE
        return self._transforms.require(child, "put `odometry: none` in the rig")

    def at(self, stamp: int) -> State | None:
        """None where there is no sound message near enough."""
        stamps = self._stamps
        after = bisect_left(stamps, stamp)
        try:
            if 0 < after < len(stamps) and stamps[after] - stamps[after - 1] <= LONGEST_GAP:
                share = (stamp - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
                return self._between(after - 1, after, share)
            for index in (after - 1, after):
                if 0 <= index < len(stamps) and abs(stamp - stamps[index]) <= LONGEST_EXTRAPOLATION:
                    return _coasted(
                        self._between(index, index, 0), (stamp - stamps[index]) / SECOND
                    )
        except InputError:
            pass
        return None

    def acceleration(self, stamp: int, now: State) -> Matrix:
        """What an accelerometer in base_link would read."""
        earlier = self.at(stamp - ACCELERATION_SPAN) or now
        change = (now.velocity - earlier.velocity) * SECOND / ACCELERATION_SPAN
        turning = np.cross(now.rotation_rate, now.velocity)
        return change + turning + now.world_from_base[:3, :3].T @ GRAVITY

    def _between(self, before: int, after: int, share: float) -> State:
        early, late = (self._numbers(self._messages[index]) for index in (before, after))
        # A quaternion and its negative are one rotation.
        if early[3:7] @ late[3:7] < 0:
            late[3:7] *= -1
        place, attitude, velocity, spin = np.split(early + share * (late - early), [3, 7, 10])
        mount = self.mount(self._messages[after])
        spin = mount[:3, :3] @ spin
        velocity = mount[:3, :3] @ velocity - np.cross(spin, mount[:3, 3])
        return State(matrix_of(WHAT, place, attitude) @ np.linalg.inv(mount), velocity, spin)

    @staticmethod
    def _numbers(message: Message) -> Matrix:
        odometry = message.decode(ODOMETRY)
        pose, twist = odometry.pose.pose, odometry.twist.twist
        parts = [xyz(pose.position), wxyz(pose.orientation), xyz(twist.linear), xyz(twist.angular)]
        if not np.isfinite(numbers := np.concatenate(parts)).all():
            raise InputError(f"{WHAT} is not finite")
        return numbers


def _coasted(state: State, seconds: float) -> State:
    turn = np.array([1, *state.rotation_rate * seconds / 2])
    step = matrix_of(WHAT, state.velocity * seconds, turn)
    return state._replace(world_from_base=state.world_from_base @ step)
