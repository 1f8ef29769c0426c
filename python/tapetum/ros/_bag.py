"""A recording, in however many files."""

from __future__ import annotations

import heapq
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ruamel.yaml import YAML, YAMLError

from .._arguments import PathLike, as_path
from .._errors import ClosedError, InputError, TapetumWarning
from ._messages import Message
from ._reader import NEVER
from ._storage import Storage

ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


class Topic(NamedTuple):
    name: str
    type: str
    messages: int


class Bag:
    """A ROS 2 bag: its folder, or one or more of its .mcap or .db3 files. Iterate over one thing
    in it at a time.

    Args:
        progress: Is told, before each file is opened, how many have been and how many there are.

    Attributes:
        topics: By name.
        start_ns, end_ns: When its first and last messages were logged.
        warnings: What has been warned of so far, such as a file that is cut off.

    Raises:
        InputError: A path cannot be read, or is no bag.
    """

    def __init__(
        self, path: PathLike, *more: PathLike, progress: Callable[[int, int], object] | None = None
    ) -> None:
        paths = [Path(as_path("path", one)).expanduser() for one in (path, *more)]
        self.name = str(paths[0])
        self.warnings: list[str] = []
        self._parts: list[Storage] = []
        self._scratch = TemporaryDirectory(prefix="tapetum-")
        try:
            with self._reading():
                files = {file.resolve(): file for one in paths for file in self._files_of(one)}
                for index, file in enumerate(files.values()):
                    if progress:
                        progress(index, len(files))
                    if self._parts:
                        self._parts[-1].reader.release()
                    self._parts.append(Storage(file, Path(self._scratch.name, str(index))))
                    self._check(self._parts[-1])
        except BaseException:
            self.close()
            raise
        self._parts.sort(key=lambda part: part.reader.first)
        self._lanes = _lanes_of(self._parts)
        self.files = [part.path for part in self._parts]
        counts: Counter[tuple[str, str]] = Counter()
        for part in self._parts:
            counts.update(part.reader.counts)
        # Where publishers disagree on a topic's type, the commoner one stands.
        found = {name: Topic(name, kind, n) for (name, kind), n in reversed(counts.most_common())}
        self.topics = dict(sorted(found.items()))
        self.end_ns = max(part.reader.last for part in self._parts)
        self.start_ns = min(self._parts[0].reader.first, self.end_ns)

    def of_type(self, *kinds: str) -> list[str]:
        """The topics that have messages of one of these types."""
        return [name for name, kind, count in self.topics.values() if count and kind in kinds]

    def messages(
        self, topics: Collection[str], start: int = 0, stop: int = NEVER
    ) -> Iterator[Message]:
        """Those logged from `start` until before `stop`, in nanoseconds, still in CDR."""
        if not self._parts:
            raise ClosedError("this Bag is closed; open it again")
        with self._reading():
            lanes = (self._along(lane, topics, start, stop) for lane in self._lanes)
            yield from heapq.merge(*lanes, key=lambda message: message.logged)

    def warn(self, message: str) -> None:
        """Says each thing once."""
        if message not in self.warnings:
            self.warnings.append(message)
            warnings.warn(message, TapetumWarning, stacklevel=3)

    def close(self) -> None:
        for part in self._parts:
            part.reader.release()
        self._parts = []
        self._scratch.cleanup()

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Bag {self.name!r} of {len(self.topics)} topics>"

    def _along(
        self, lane: list[Storage], topics: Collection[str], start: int, stop: int
    ) -> Iterator[Message]:
        """Only one of a lane's files has its index in memory at a time."""
        for part in lane:
            if not part.holds(topics, start, stop):
                continue
            for other in lane:
                if other is not part:
                    other.reader.release()
            yield from part.messages(topics, start, stop)
            self._check(part)

    def _check(self, part: Storage) -> None:
        if part.reader.is_damaged:
            self.warn(f"{str(part.path)!r} is cut off or damaged; only its whole messages are read")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            name = str(error.filename or self.name)
            raise InputError(f"cannot read {name!r}: {error.strerror}") from None

    def _files_of(self, path: Path) -> list[Path]:
        folder = path.parent if path.name == "metadata.yaml" else path
        if not folder.is_dir():
            return [path]
        names = {file.name for file in folder.iterdir() if file.name.lower().endswith(ENDINGS)}
        listed = _listed_in(folder / "metadata.yaml")
        if names & listed:
            for name in sorted(listed - names):
                self.warn(f"{str(folder / name)!r} is missing, so the recording has a gap")
            names &= listed
        # The recorder deletes a file only once it has finished compressing it.
        names -= {f"{name}.zstd" for name in names}
        # macOS leaves "._" files beside what it copies.
        files = [folder / name for name in sorted(names) if not name.startswith(".")]
        if not files:
            raise InputError(f"{str(folder)!r} is not a ROS 2 bag: it has no .mcap or .db3 file")
        return files


def _lanes_of(parts: list[Storage]) -> list[list[Storage]]:
    """Runs of files that follow one another: one for each recorder, if several ran at once."""
    lanes: list[list[Storage]] = []
    for part in parts:
        for lane in lanes:
            if lane[-1].reader.last <= part.reader.first:
                lane.append(part)
                break
        else:
            lanes.append([part])
    return lanes


def _listed_in(metadata: Path) -> set[str]:
    """Empty if the file is of no use: it is written last, and the others say all that it does."""
    try:
        facts = YAML(typ="safe").load(metadata.read_bytes())["rosbag2_bagfile_information"]
        return {Path(name).name for name in facts["relative_file_paths"]}
    except (OSError, YAMLError, LookupError, TypeError):
        return set()
