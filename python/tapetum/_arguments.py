"""Turns what users pass into the exact types that the extension takes."""

import operator
import os
import reprlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

PathLike = str | os.PathLike[str]


def refuse_unknown(names: Iterable[str], keywords: type, role: str) -> None:
    """`keywords` is a TypedDict, which checks nothing at run time."""
    for name in names:
        if name not in keywords.__annotations__:
            known = ", ".join(keywords.__annotations__)
            raise InputError(f"{name} is not {role}; they are {known}")


def refuse(name: str, expected: str, value: object) -> NoReturn:
    found = describe(value) if isinstance(value, np.ndarray) else reprlib.repr(value)
    raise InputError(f"{name} must be {expected}, not {found}") from None


def describe(array: NDArray[Any]) -> str:
    return f"{array.dtype}{list(array.shape)}"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Says which argument the engine's complaint is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def as_flag(name: str, value: object) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        refuse(name, "True or False", value)
    return bool(value)


def as_integer(name: str, value: Any, bits: int = 32) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool):
        refuse(name, "an integer", value)
    number = operator.index(value)
    if number.bit_length() >= bits:
        raise InputError(f"{name} is out of range")
    return number


def as_fraction(name: str, value: Any) -> float:
    is_number = isinstance(value, int | float | np.integer | np.floating)
    if not is_number or isinstance(value, bool) or not 0 <= value <= 1:
        refuse(name, "a number from 0 to 1", value)
    return float(value)


def as_text(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        refuse(name, "a printable string", value)
    return value


def as_path(name: str, value: Any) -> str:
    try:
        encoded = os.fsencode(value)
    except (TypeError, UnicodeError):
        encoded = b""
    if not encoded or b"\0" in encoded:
        refuse(name, "a name or a path", value)
    return os.fsdecode(encoded)


def is_tensor(value: object) -> bool:
    """Never imports PyTorch: whoever has a tensor has done that."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_array(name: str, value: Any) -> NDArray[Any]:
    """Real numbers or booleans, in this machine's byte order. Copies only if it must."""
    try:
        if is_tensor(value):
            value = value.detach().cpu()
            value = (value.float() if str(value.dtype) == "torch.bfloat16" else value).numpy()
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} cannot be made an array: {error}") from None
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        refuse(name, "an array of numbers", value)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def as_dense(array: NDArray[Any], dtype: Any = None) -> NDArray[Any]:
    """What the engine can read in place. A float too large for `dtype` becomes infinite."""
    with np.errstate(over="ignore"):
        array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()
