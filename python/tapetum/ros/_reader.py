"""What each way of reading a storage file offers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator

from ._messages import Message

NEVER = 2**63 - 1


class Reader(ABC):
    """Once it is made, it knows what its file holds.

    Attributes:
        counts: The messages of each topic and type.
        first, last: When they were logged.
        is_damaged: Whether some of the file has been found missing or unreadable.
    """

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self.first, self.last = NEVER, 0
        self.is_damaged = False

    @abstractmethod
    def messages(self, topics: Collection[str], start: int, stop: int) -> Iterator[Message]:
        """Those logged from `start` until before `stop`."""

    def release(self) -> None:  # noqa: B027
        """Frees what can be had again from the file."""

    def _cover(self, first: int, last: int) -> None:
        self.first, self.last = min(self.first, first), max(self.last, last)
