"""Lends pyarrow to the command, which decides what to read and reports whatever is raised here."""

import functools
from pathlib import Path
from typing import Any


def summarise(file: Path) -> tuple[int, list[str]]:
    """The number of rows, and the columns that hold pictures."""
    with _open(file) as table:
        columns = [field.name for field in table.schema_arrow if _holds_pictures(field.type)]
        return table.metadata.num_rows, columns


def picture(file: Path, column: str, row: int) -> bytes:
    group, place = 0, row
    for rows in _group_sizes(file):
        if place < rows:
            break
        group, place = group + 1, place - rows
    cell = _read_group(file, column, group)[place].as_py()
    contents = cell["bytes"] if isinstance(cell, dict) else cell
    # A cell may hold a path instead, but a downloaded file does not get to name local ones.
    if not isinstance(contents, bytes):
        raise ValueError(f"its row {row} has no picture in the column {column!r}")
    return contents


def _open(file: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    return ParquetFile(file)


def _holds_pictures(kind: Any) -> bool:
    """The hub's Image is a struct of `bytes` and `path`. Bare bytes will do too."""
    from pyarrow import types

    if types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
        kind = kind["bytes"].type
    return bool(types.is_binary(kind) or types.is_large_binary(kind))


@functools.cache
def _group_sizes(file: Path) -> list[int]:
    with _open(file) as table:
        return [table.metadata.row_group(group).num_rows for group in range(table.num_row_groups)]


# Parquet is read a group of rows at a time. This keeps one group's images and masks.
@functools.lru_cache(maxsize=2)
def _read_group(file: Path, column: str, group: int) -> Any:
    with _open(file) as table:
        return table.read_row_group(group, [column], use_threads=False).column(0)
