"""What the streams of clouds and of camera samples share."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from numbers import Real
from statistics import median_low
from typing import Any

from .._arguments import refuse
from .._errors import InputError
from ._bag import Bag
from ._messages import SECOND
from ._transforms import Transforms

UNUSABLE = "unusable"
USUAL_PERIOD = SECOND // 10
# Enough to outlast the drops with which recordings often begin.
PERIOD_SAMPLES = 32


@dataclass(frozen=True)
class Frame:
    """One moment of a recording.

    Attributes:
        timestamp_ns: The stamp of the cloud, or of CAM_FRONT's image.
        log_time_ns: When the bag received that.
        arguments: The keywords of the model's call: `model(**frame.arguments)`.
        origin: Where those came from, as the command's JSON says it.
    """

    timestamp_ns: int
    log_time_ns: int
    arguments: dict[str, Any]
    origin: dict[str, Any]


def as_amount(name: str, value: Any, unit: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or not value < 1e9:
        refuse(name, f"from 0 to a billion {unit}", value)
    return float(value)


class Pace:
    """Takes the stamps nearest to an even beat, so that jitter does not add up."""

    def __init__(self, rate: float, period: int) -> None:
        self._step = round(SECOND / max(rate, 1e-9)) if rate else 0
        self._slack = min(period, self._step) // 2
        self._taken, self._due = 0, 0

    def is_due(self, stamp: int) -> bool:
        return not self._step or not self._taken <= stamp < self._due - self._slack

    def take(self, stamp: int) -> None:
        is_on_beat = self._due and abs(stamp - self._due) <= self._slack
        self._taken, self._due = stamp, (self._due if is_on_beat else stamp) + self._step


class Frames(ABC):
    """Iterating reads the bag, one frame at a time.

    Attributes:
        expected: About how many frames there are.
        skipped: How many have been left out so far, for each reason.
    """

    def __init__(
        self, bag: Bag, topic: str, start: float | None, end: float | None, rate: float
    ) -> None:
        self.bag, self.topic = bag, topic
        self.rate = as_amount("rate", rate, "hertz")
        self.skipped: Counter[str] = Counter()
        self._start, self._stop = _window(bag, start, end)
        self.transforms = Transforms(bag)
        first = islice(bag.messages([topic]), PERIOD_SAMPLES)
        stamps = filter(None, (message.stamp() for message in first))
        gaps = [later - earlier for earlier, later in pairwise(stamps) if later > earlier]
        self._period = median_low(gaps) if gaps else USUAL_PERIOD
        span = self._stop - self._start
        count = bag.topics[topic].messages * span / (bag.end_ns + 1 - bag.start_ns)
        self.expected = math.ceil(min(count, self.rate * span / SECOND or count))

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def skip(self, reason: str, logged: int, detail: object) -> None:
        """Counts a frame that is left out, and warns of the first few."""
        self.skipped[reason] += 1
        if self.skipped[reason] <= 3:
            offset = (logged - self.bag.start_ns) / SECOND
            self.bag.warn(f"the frame at {offset:.3f} s is skipped: {detail}")


def _window(bag: Bag, start: float | None, end: float | None) -> tuple[int, int]:
    whole = bag.end_ns - bag.start_ns
    first = 0 if start is None else round(as_amount("start", start, "seconds") * SECOND)
    stop = whole + 1 if end is None else round(as_amount("end", end, "seconds") * SECOND)
    if first > whole:
        raise InputError(
            f"start is {start:g} s after the recording begins, but it lasts {whole / SECOND:.3f} s"
        )
    if stop <= first:
        raise InputError("end must be later than start; both count from the recording's beginning")
    return bag.start_ns + first, bag.start_ns + min(stop, whole + 1)
