"""Reads an MCAP file from its beginning, with no use of the index at its end."""

import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

from ._compression import inflate
from ._messages import Message
from ._reader import Reader

MAGIC = b"\x89MCAP0\r\n"
FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, MESSAGE_INDEX = range(2, 8)
RECORD_HEAD = struct.Struct("<BQ")
MESSAGE_HEAD = struct.Struct("<H4xQ8x")
CHUNK_HEAD = struct.Struct("<QQQI")
TAIL = struct.Struct("<Q12x8s")


class Record(NamedTuple):
    kind: int
    file: IO[bytes]
    offset: int
    length: int
    is_whole: bool

    def read(self, skip: int = 0, most: int | None = None) -> bytes:
        self.file.seek(self.offset + skip)
        rest = max(self.length - skip, 0)
        return self.file.read(rest if most is None else min(most, rest))


def _records(file: IO[bytes], offset: int) -> Iterator[Record]:
    end = file.seek(0, 2)
    while offset + RECORD_HEAD.size <= end:
        file.seek(offset)
        kind, length = RECORD_HEAD.unpack(file.read(RECORD_HEAD.size))
        offset += RECORD_HEAD.size
        # A loss of power can leave zeros.
        if kind == 0:
            return
        yield Record(kind, file, offset, min(length, end - offset), length <= end - offset)
        offset += length


def _text_at(body: bytes, offset: int) -> str:
    (length,) = struct.unpack_from("<I", body, offset)
    return body[offset + 4 : offset + 4 + length].decode(errors="replace")


def index_size(path: Path) -> int:
    """The bytes of the summary at the file's end; 0 if it has none."""
    with path.open("rb") as file:
        size = file.seek(0, 2)
        file.seek(max(size - TAIL.size, 0))
        start, magic = TAIL.unpack(file.read().rjust(TAIL.size))
    return size - int(start) if start and magic == MAGIC else 0


class McapScan(Reader):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._schemas = {0: ""}
        self._channels: dict[int, tuple[str, int]] = {}
        counts = self._count(trusts_indexes=True)
        if not all(map(self._knows, counts)):
            counts = self._count(trusts_indexes=False)
        for channel, (topic, schema) in self._channels.items():
            self.counts[topic, self._schemas.get(schema, "")] += counts[channel]

    def messages(self, topics: Collection[str], start: int, stop: int) -> Iterator[Message]:
        wanted = {key: topic for key, (topic, _) in self._channels.items() if topic in topics}
        for outer, index in self._outer_records():
            if index is not None:
                first, last, *_ = CHUNK_HEAD.unpack(outer.read(most=CHUNK_HEAD.size))
                if last < start or first >= stop or wanted.keys().isdisjoint(index):
                    continue
            found = [
                Message(wanted[channel], logged, record.read(MESSAGE_HEAD.size))
                for channel, logged, record in self._messages_in(outer)
                if channel in wanted and start <= logged < stop
            ]
            yield from sorted(found, key=lambda message: message.logged)

    def _knows(self, channel: int) -> bool:
        return channel in self._channels and self._channels[channel][1] in self._schemas

    def _count(self, trusts_indexes: bool) -> Counter[int]:
        """Trusting, it opens only the chunks that have a new channel's messages."""
        counts: Counter[int] = Counter()
        for outer, index in self._outer_records():
            if trusts_indexes and index is not None and all(map(self._knows, index)):
                counts.update(index)
                self._cover(*CHUNK_HEAD.unpack(outer.read(most=CHUNK_HEAD.size))[:2])
                continue
            for channel, logged, _ in self._messages_in(outer):
                counts[channel] += 1
                self._cover(logged, logged)
        return counts

    def _outer_records(self) -> Iterator[tuple[Record, dict[int, int] | None]]:
        """With a chunk come its channels' numbers of messages, if all of them follow it."""
        with self._path.open("rb") as file:
            chunk, index = None, dict[int, int]()
            for record in _records(file, len(MAGIC)):
                if record.kind == MESSAGE_INDEX:
                    if record.length > 6:
                        channel = int.from_bytes(record.read(most=2), "little")
                        index[channel] = (record.length - 6) // 16
                    continue
                if chunk is not None:
                    yield chunk, index or None
                chunk, index = None, {}
                if record.kind == FOOTER:
                    return
                if record.kind == CHUNK and record.length >= CHUNK_HEAD.size:
                    chunk = record
                else:
                    yield record, None
            self.is_damaged = True
            if chunk is not None:
                yield chunk, None

    def _messages_in(self, outer: Record) -> Iterator[tuple[int, int, Record]]:
        """Also learns the schemas and channels that it passes."""
        try:
            for record in _records(_contents(outer), 0) if outer.kind == CHUNK else [outer]:
                if not record.is_whole:
                    return
                if record.kind == MESSAGE:
                    channel, logged = MESSAGE_HEAD.unpack(record.read(most=MESSAGE_HEAD.size))
                    yield channel, logged, record
                elif record.kind == SCHEMA:
                    body = record.read()
                    self._schemas[struct.unpack_from("<H", body)[0]] = _text_at(body, 2)
                elif record.kind == CHANNEL:
                    body = record.read()
                    channel, schema = struct.unpack_from("<HH", body)
                    self._channels[channel] = _text_at(body, 4), schema
        except (ValueError, struct.error):
            self.is_damaged = True


def _contents(chunk: Record) -> BytesIO:
    head = chunk.read(most=256)
    *_, size, checksum = CHUNK_HEAD.unpack_from(head)
    method = _text_at(head, CHUNK_HEAD.size)
    skip = CHUNK_HEAD.size + 4 + len(method)
    contents = inflate(method, chunk.read(skip + 8, *struct.unpack_from("<Q", head, skip)))
    if chunk.is_whole and (len(contents) != size or checksum not in (0, zlib.crc32(contents))):
        raise ValueError("the chunk is damaged")
    return BytesIO(contents)
