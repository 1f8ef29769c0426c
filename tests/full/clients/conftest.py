"""These tests run in their own environment, requirements/clients.txt."""

import base64
from pathlib import Path

import pytest
from serving import miniatures, serve

CAT = Path(__file__).resolve().parents[3] / "examples/cat.jpg"


@pytest.fixture(scope="session")
def models(build_dir, tmp_path_factory):
    return miniatures(build_dir, tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def server(build_dir, models):
    with serve(build_dir, "-m", models.checkpoint, f"--named=points={models.point_only}") as one:
        yield one


@pytest.fixture(scope="session")
def cat():
    """A 451x300 photo."""
    return CAT


@pytest.fixture(scope="session")
def cat_base64():
    return base64.b64encode(CAT.read_bytes()).decode()
