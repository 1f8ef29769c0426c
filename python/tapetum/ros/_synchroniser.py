"""Gathers the images that several cameras took at about one moment."""

from collections import deque
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import NamedTuple

from ._messages import SECOND, Message

# How long an image waits, by the bag's clock, for the others and for odometry.
PATIENCE = SECOND
# For a clock that stands still.
MOST_WAITING = 256


class Shot(NamedTuple):
    stamp: int
    message: Message


class Group(NamedTuple):
    """`shots` is by topic, and lacks the cameras that dropped this frame."""

    stamp: int
    logged: int
    shots: dict[str, Shot]


class Synchroniser:
    """Joins each image of the first topic to the others' nearest, by their stamps."""

    def __init__(self, topics: Sequence[str], period: int, tolerance: int) -> None:
        self._queues = {topic: deque[Shot]() for topic in topics}
        self._leader = self._queues[topics[0]]
        self._period, self._tolerance = period, tolerance
        self._previous: int | None = None

    def add(self, shot: Shot) -> Iterator[Group]:
        queue = self._queues[shot.message.topic]
        if queue and shot.stamp < queue[-1].stamp:
            # The clock went back, as a simulator's does.
            yield from self.flush()
        queue.append(shot)

    def ready(self, clock: int, odometry_until: int) -> Iterator[Group]:
        """The groups that no later message could change."""
        queues = self._queues.values()
        while oldest := self._oldest():
            reached = min(odometry_until, *(queue[-1].stamp if queue else 0 for queue in queues))
            is_settled = reached >= oldest.stamp + 2 * self._tolerance
            is_overdue = clock - oldest.message.logged > PATIENCE
            if not (is_settled or is_overdue or max(map(len, queues)) > MOST_WAITING):
                return
            yield from self._take(oldest)

    def flush(self) -> Iterator[Group]:
        while oldest := self._oldest():
            yield from self._take(oldest)
        self._previous = None

    def _oldest(self) -> Shot | None:
        heads = (queue[0] for queue in self._queues.values() if queue)
        return min(heads, key=lambda shot: shot.stamp, default=None)

    def _take(self, oldest: Shot) -> Iterator[Group]:
        lead = self._leader[0] if self._leader else None
        if lead is not None and lead.stamp - self._tolerance <= oldest.stamp:
            nearest = {topic: self._nearest(topic, lead.stamp) for topic in self._queues}
            self._previous = lead.stamp
            shots = {topic: shot for topic, shot in nearest.items() if shot is not None}
            yield Group(lead.stamp, lead.message.logged, shots)
            return
        limit = oldest.stamp + max(self._period * 3 // 4, 1)
        limit = limit if lead is None else min(limit, lead.stamp - self._tolerance)
        heads = {topic: queue for topic, queue in self._queues.items() if queue}
        shots = {topic: queue.popleft() for topic, queue in heads.items() if queue[0].stamp < limit}
        stamp = median_low(shot.stamp for shot in shots.values())
        if self._is_leaders_turn(stamp, lead):
            self._previous = stamp
            yield Group(stamp, median_low(shot.message.logged for shot in shots.values()), shots)

    def _is_leaders_turn(self, stamp: int, lead: Shot | None) -> bool:
        """If not, the images at `stamp` are only a faster camera's spare ones."""
        is_clear_before = self._previous is None or stamp - self._previous > self._period * 0.55
        return is_clear_before and (lead is None or lead.stamp - stamp > self._period * 0.55)

    def _nearest(self, topic: str, stamp: int) -> Shot | None:
        queue = self._queues[topic]
        while len(queue) > 1 and abs(queue[1].stamp - stamp) < abs(queue[0].stamp - stamp):
            queue.popleft()
        if not queue or abs(queue[0].stamp - stamp) > self._tolerance:
            return None
        # Taking away the next frame's image would make every later frame do the same.
        return queue[0] if queue[0].stamp - stamp > self._period // 2 else queue.popleft()
