"""The `tapetum` command."""

import sys
from importlib.util import find_spec

from . import _native, _parquet


def main() -> int:
    return _native.run_command(sys.argv[1:], _parquet if find_spec("pyarrow") else None)


if __name__ == "__main__":
    sys.exit(main())
