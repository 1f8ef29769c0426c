"""Checks the Tenstorrent back end without a card, in a Python that has TT-NN and PyTorch."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import mock_p150
import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "build/python"))
MISSING = [name for name in ("ttnn", "torch") if find_spec(name) is None]
if not MISSING:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    mock_p150.install(cache / "tapetum-dev/mock-p150")


@pytest.fixture(autouse=True, scope="session")
def libraries():
    if MISSING:
        pytest.skip(f"this Python lacks {' and '.join(MISSING)}; TT-NN needs 3.12 on x86-64 Linux")


@pytest.fixture(scope="session")
def build():
    return ROOT / "build"


@pytest.fixture(scope="session")
def miniatures(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("miniatures")
    subprocess.run([build / "src/server/write_miniatures", folder], check=True)
    return folder


@pytest.fixture
def golden():
    from modes import on_goldens

    with on_goldens() as library:
        yield library


@pytest.fixture
def p150():
    from modes import on_the_mock

    with on_the_mock() as library:
        yield library


@pytest.fixture
def record(request, capsys):
    """Prints a figure and returns it."""

    def show(name, figure):
        with capsys.disabled():
            print(f"\n{request.node.name}: {name} {figure:.5f}", end=" ")
        return figure

    return show
