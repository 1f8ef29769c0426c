"""The `tapetum` command."""

import os
import sys
from importlib.util import find_spec

from . import _native, _parquet


def main() -> int:
    # For `package` and `push`, which run Python code.
    os.environ.setdefault("TAPETUM_PYTHON", sys.executable)
    return _native.run_command(sys.argv[1:], _parquet if find_spec("pyarrow") else None)


if __name__ == "__main__":
    sys.exit(main())
