"""The `tapetum` command."""

import os
import sys
from collections.abc import Iterable
from importlib.util import find_spec

from . import _native, _parquet
from ._errors import InputError


def run_on_recording(job: "_native.RecordingJob") -> str:
    """The extension calls this for a ROS bag."""
    try:
        from .ros._command import run
    except ImportError as error:
        raise InputError(str(error)) from None
    return run(job)


def _label_on_ray(
    address: str, threads: int, brief: str, tasks: list[str]
) -> Iterable[tuple[int, str]]:
    # Importing Ray takes a second, which other commands should not pay.
    from .ray import _annotate

    return _annotate(address, threads, brief, tasks)


def main() -> int:
    # For `package` and `push`, which run Python code.
    os.environ.setdefault("TAPETUM_PYTHON", sys.executable)
    _native.lend_cluster(_label_on_ray if find_spec("ray") else None)
    return _native.run_command(sys.argv[1:], _parquet if find_spec("pyarrow") else None)


if __name__ == "__main__":
    sys.exit(main())
