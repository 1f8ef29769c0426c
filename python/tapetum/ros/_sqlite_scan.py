"""Reads the rows of a .db3 file from its leaf pages.

SQLite itself finds rows from the top of a tree, whose inner pages are written after their leaves.
In a file that is cut off it reaches few of them, or none.
"""

import os
import sqlite3
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import accumulate
from pathlib import Path

from ._messages import Message
from ._reader import Reader

MAGIC = b"SQLite format 3\0"
TABLE_LEAF = b"\x0d"
# The bytes of a column, by its serial type. From 12 on, even types are blobs and odd ones text.
NUMBER_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)
# SQLite's complaints quote the file, and Python fails to decode those that are not UTF-8.
DAMAGE = (sqlite3.DatabaseError, UnicodeDecodeError)

Column = int | str | bytes | None


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for place in range(offset, offset + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[offset + 8], offset + 9


def _column(kind: int, data: bytes) -> Column:
    if kind >= 12:
        return data.decode(errors="replace") if kind % 2 else data
    if kind in (8, 9):
        return kind - 8
    return int.from_bytes(data, "big", signed=True) if 1 <= kind <= 6 else None


def _columns(row: bytes) -> list[Column]:
    head, offset = _varint(row, 0)
    kinds = []
    while offset < head:
        kind, offset = _varint(row, offset)
        kinds.append(kind)
    sizes = [NUMBER_SIZES[kind] if kind < 12 else (kind - 12) // 2 for kind in kinds]
    starts = accumulate(sizes, initial=head)
    return [
        _column(k, row[at : at + size]) for k, at, size in zip(kinds, starts, sizes, strict=False)
    ]


def _page_size(head: bytes) -> int:
    size = int.from_bytes(head[16:18], "big")
    return 65536 if size == 1 else max(size, 512)


def ends_within_a_page(path: Path) -> bool:
    """SQLite would fill that page with zeros, and give its messages as whole ones."""
    with path.open("rb") as file:
        return path.stat().st_size % _page_size(file.read(18)) != 0


def _is_sound(path: Path) -> bool:
    # SQLite takes an empty file for an empty database, and pads a last page that is cut off.
    size = path.stat().st_size
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            (pages,) = database.execute("PRAGMA page_count").fetchone()
            (page_size,) = database.execute("PRAGMA page_size").fetchone()
            if not 0 < pages * page_size <= size:
                return False
            return list(database.execute("PRAGMA quick_check(1)")) == [("ok",)]
    except DAMAGE:
        return False


class SqliteScan(Reader):
    def __init__(self, path: Path) -> None:
        super().__init__()
        # rosbags also gives up on whole files, such as one that lacks a type's definition.
        self.is_damaged = not _is_sound(path)
        self._path = path
        self._topics: dict[int, tuple[str, str]] = {}
        counts: Counter[int] = Counter()
        for key, columns in self._rows():
            match columns:
                case [None, str(name), str(kind), "cdr", *_]:
                    self._topics[key] = name, kind
                case [None, int(topic), int(logged), bytes()]:
                    counts[topic] += 1
                    self._cover(logged, logged)
        for key, name_and_type in self._topics.items():
            self.counts[name_and_type] += counts[key]

    def messages(self, topics: Collection[str], start: int, stop: int) -> Iterator[Message]:
        wanted = {key: name for key, (name, _) in self._topics.items() if name in topics}
        for _, columns in self._rows():
            match columns:
                case [None, int(topic), int(logged), bytes(data)]:
                    if topic in wanted and start <= logged < stop:
                        yield Message(wanted[topic], logged, data)

    def _rows(self) -> Iterator[tuple[int, list[Column]]]:
        """The whole rows of all tables, with their ids."""
        with self._path.open("rb") as file:
            head = file.read(100)
            if len(head) < 100:
                return
            size = _page_size(head)
            pages = Pages(file.fileno(), size, size - head[20])
            for number in range(2, pages.count + 1):
                if pages.read(number, 1) == TABLE_LEAF:
                    yield from pages.rows(pages.read(number, pages.usable))


class Pages:
    def __init__(self, descriptor: int, size: int, usable: int) -> None:
        self._descriptor, self._size = descriptor, size
        self.usable = usable
        self.count = os.fstat(descriptor).st_size // size

    def read(self, number: int, length: int) -> bytes:
        if not 1 <= number <= self.count:
            raise IndexError(number)
        return os.pread(self._descriptor, length, (number - 1) * self._size)

    def rows(self, leaf: bytes) -> Iterator[tuple[int, list[Column]]]:
        for cell in range(int.from_bytes(leaf[3:5], "big")):
            try:
                length, offset = _varint(leaf, struct.unpack_from(">H", leaf, 8 + 2 * cell)[0])
                key, offset = _varint(leaf, offset)
                yield key, _columns(self._row(leaf, offset, length))
            except (IndexError, struct.error):
                continue

    def _row(self, leaf: bytes, offset: int, length: int) -> bytes:
        """What does not fit in the leaf is in a chain of pages, as SQLite's file format says."""
        most, least, room = self.usable - 35, (self.usable - 12) * 32 // 255 - 23, self.usable - 4
        if length <= most:
            return leaf[offset : offset + length]
        if length > self.count * room:
            raise IndexError(length)
        local = least + (length - least) % room
        local = local if local <= most else least
        pieces = [leaf[offset : offset + local]]
        (following,) = struct.unpack_from(">I", leaf, offset + local)
        for remaining in range(length - local, 0, -room):
            page = self.read(following, 4 + min(remaining, room))
            following = int.from_bytes(page[:4], "big")
            pieces.append(page[4:])
        return b"".join(pieces)
