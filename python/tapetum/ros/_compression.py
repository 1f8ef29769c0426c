"""The compression of files, chunks and single messages."""

import sys
from contextlib import suppress
from pathlib import Path

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MOST_BYTES = 1 << 31
PIECE_BYTES = 1 << 24


def inflate(method: str, data: bytes) -> bytes:
    """As much as `data` gives, which may be cut off. Raises ValueError if it is damaged."""
    if not method:
        return data
    try:
        kind = {"zstd": zstd.ZstdDecompressor, "lz4": lz4.frame.LZ4FrameDecompressor}[method]
        stream = kind()
        # In pieces, since lz4 allocates all that it is allowed.
        pieces = [stream.decompress(data, PIECE_BYTES)]
        while len(pieces[-1]) == PIECE_BYTES and not stream.eof:
            if len(pieces) * PIECE_BYTES > MOST_BYTES:
                raise ValueError(f"it unpacks to over {MOST_BYTES:,} bytes")
            pieces.append(stream.decompress(b"", PIECE_BYTES))
        return b"".join(pieces)
    except (KeyError, RuntimeError, zstd.ZstdError) as error:
        raise ValueError(f"it cannot be decompressed ({error})") from None


def inflate_file(source: Path, target: Path) -> None:
    """Stops at any damage, which the reader of `target` then reports."""
    with zstd.open(source) as packed, target.open("wb") as plain:  # noqa: SIM117
        with suppress(EOFError, zstd.ZstdError):
            while piece := packed.read1(1 << 20):
                plain.write(piece)
