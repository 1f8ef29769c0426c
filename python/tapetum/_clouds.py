"""LiDAR clouds, from whatever form they come in."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import PathLike, as_array, as_dense, as_integer, as_path, as_text, naming, refuse
from ._errors import InputError

Fields = str | Sequence[str] | None


class PointCloud:
    """A cloud that has been read.

    Args:
        source: A path or the bytes of a PCD, PLY, .bin, .npy, .npz or .cdr file; an (N, C) array
            or tensor; a structured array, data frame or dict of columns; /predict's {"data",
            "fmt", "fields"}; or a ROS PointCloud2 message.
        fmt: The file's format, where its contents and name do not say.
        fields: The columns of a .bin file or a plain array. The default is x, y, z and intensity,
            and for a name that ends in ".pcd.bin" also ring.

    Attributes:
        points: float32 [N, 4]: x, y, z and intensity, for every point of the source.
        fields: The names of all the source's fields.
        has_intensity: If not, that column is 0.
    """

    points: NDArray[np.float32]
    fields: list[str]
    has_intensity: bool
    format: str
    warnings: list[str]

    def __init__(self, source: CloudLike, fmt: str | None = None, fields: Fields = None) -> None:
        self._adopt(*_read(source, "" if fmt is None else as_text("fmt", fmt), _names(fields)))

    @classmethod
    def from_buffer(
        cls,
        data: Any,
        fields: Iterable[Any],
        point_step: int,
        width: int,
        height: int = 1,
        row_step: int = 0,
        is_bigendian: bool = False,
    ) -> PointCloud:
        """From the members of a sensor_msgs/PointCloud2.

        Each field has a name, an offset and a datatype: as attributes, keys or a tuple.
        """
        cloud = cls.__new__(cls)
        cloud._adopt(*_unpack(data, fields, point_step, width, height, row_step, is_bigendian))
        return cloud

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<PointCloud of {len(self)} points: {', '.join(self.fields)}>"

    def _adopt(self, points: NDArray[np.float32], facts: str) -> None:
        self.points = points
        vars(self).update(json.loads(facts))


CloudLike: TypeAlias = PathLike | bytes | IO[bytes] | ArrayLike | Mapping[str, Any] | PointCloud
Read = tuple[NDArray[np.float32], str]
MESSAGE_MEMBERS = ("data", "fields", "point_step", "width", "height", "row_step", "is_bigendian")


def _names(fields: Fields) -> list[str]:
    if fields is None:
        return []
    if not isinstance(fields, str | Sequence):
        refuse("fields", "a list of names", fields)
    names = fields.split(",") if isinstance(fields, str) else fields
    return [as_text("fields", name).strip() for name in names]


def _read(source: Any, fmt: str, fields: list[str]) -> Read:
    if isinstance(source, Mapping) and list(source) == ["points"]:
        source = source["points"]
    if isinstance(source, str | os.PathLike):
        return _native.read_points(as_path("points", source), fmt, fields)
    if hasattr(source, "read"):
        source = source.read(_native.most_cloud_bytes + 1)
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.decode_points(bytes(source), fmt, fields)
    if fmt:
        raise InputError("fmt is for a file or its bytes")
    if not (_columns(source) or isinstance(source, Mapping | PointCloud) or _is_message(source)):
        rows = as_dense(as_array("points", source))
        with naming("points"):
            return _native.points_from_rows(
                rows.reshape(0, 4) if rows.shape == (0,) else rows, fields
            )
    if fields:
        raise InputError("points names its own fields, so give none")
    return _read_named(source)


def _read_named(source: Any) -> Read:
    if isinstance(source, PointCloud):
        facts = {name: value for name, value in vars(source).items() if name != "points"}
        return source.points.copy(), json.dumps(facts)
    if _is_message(source):
        return _unpack(*(getattr(source, member) for member in MESSAGE_MEMBERS))
    if names := _columns(source):
        return _join_columns(source, names)
    if isinstance(source.get("data"), bytes | bytearray | memoryview):
        fmt = as_text("fmt", source.get("fmt") or "")
        return _read(source["data"], fmt, _names(source.get("fields")))
    return _native.points_from_envelope(as_json("points", source))


def _columns(source: Any) -> list[str]:
    """The names in a structured array, a data frame or a dict of columns; otherwise none."""
    if isinstance(source, np.ndarray):
        return list(source.dtype.names or ())
    if isinstance(source, Mapping):
        names = list(source) if "x" in source or "X" in source else []
    else:
        names = list(getattr(source, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def _join_columns(source: Any, names: list[str]) -> Read:
    try:
        columns = {name: np.asarray(source[name]) for name in names}
    except ValueError as error:
        raise InputError(f"points: a column is not an array: {error}") from None
    # Text, and fields that hold several numbers, such as normals, are of no use to the model.
    rank = min(column.ndim for column in columns.values())
    numeric = [n for n in names if columns[n].dtype.kind in "biuf" and columns[n].ndim == rank]
    sizes = {name: columns[name].size for name in numeric}
    if len(set(sizes.values())) > 1:
        raise InputError(f"points: its columns differ in length: {sizes}")
    rows = np.empty((max(sizes.values(), default=0), len(numeric)), np.float32)
    with np.errstate(over="ignore"):
        for index, name in enumerate(numeric):
            rows[:, index] = columns[name].ravel()
    with naming("points"):
        return _native.points_from_rows(rows, numeric)


def _is_message(source: object) -> bool:
    return all(hasattr(source, member) for member in MESSAGE_MEMBERS)


def _field(field: Any) -> tuple[str, int, int]:
    keys = ("name", "offset", "datatype")
    if isinstance(field, Mapping):
        field = [field.get(key) for key in keys]
    elif not isinstance(field, tuple | list):
        field = [getattr(field, key, None) for key in keys]
    if len(field) < len(keys):
        refuse("each field", "a name, an offset and a datatype", field)
    return (
        as_text("a field's name", field[0]),
        as_integer("offset", field[1]),
        as_integer("datatype", field[2]),
    )


def _unpack(
    data: Any,
    fields: Iterable[Any],
    point_step: int,
    width: int,
    height: int,
    row_step: int,
    is_bigendian: bool,
) -> Read:
    try:
        buffer = np.frombuffer(data, np.uint8)
    except (TypeError, ValueError):
        refuse("data", "contiguous bytes", data)
    with naming("points"):
        return _native.points_from_records(
            buffer,
            [_field(field) for field in fields],
            as_integer("point_step", point_step),
            as_integer("width", width),
            as_integer("height", height),
            as_integer("row_step", row_step),
            bool(is_bigendian),
        )


def as_json(name: str, value: object) -> str:
    def plain(item: Any) -> Any:
        return dict(item) if isinstance(item, Mapping) else item.tolist()

    try:
        return json.dumps(value, allow_nan=False, default=plain)
    except (AttributeError, TypeError, ValueError):
        refuse(name, "made of finite numbers, text, lists and dicts", value)
