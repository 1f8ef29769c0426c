"""Fixtures for the Python package, as it lies in build/python."""

import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from places import BUILD, EXAMPLES, PACKAGE

sys.path.insert(0, str(PACKAGE))
os.environ.pop("SAM_WEIGHTS_DIR", None)
# Or each of the many processes below would compile NumPy anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session")
def miniature(tmp_path_factory):
    """The folder of a SAM whose masks mean nothing, but depend on every input."""
    folder = tmp_path_factory.mktemp("miniature")
    subprocess.run([BUILD / "src/server/write_miniatures", folder], check=True)
    return folder / "miniature"


@pytest.fixture(scope="session")
def sam(miniature):
    from tapetum import Sam

    return Sam.from_pretrained(miniature)


@pytest.fixture
def pixels():
    return np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)


@pytest.fixture
def write_graph(tmp_path):
    def write(text, name="graph.onnx"):
        header = '<ir_version: 9, opset_import: ["" : 20]>'
        onnx.save(onnx.parser.parse_model(header + text), tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def workplace(tmp_path, write_graph):
    """A folder outside the checkout, with the files that the examples and the manual name."""
    for photo in EXAMPLES.glob("*.jpg"):
        shutil.copy(photo, tmp_path)
    write_graph("g (float[batch, 3] x) => (float[batch, 3] y) { y = Softmax(x) }", "model.onnx")
    return tmp_path


@pytest.fixture(scope="session")
def native_command():
    return BUILD / "tapetum"
