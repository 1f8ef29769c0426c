"""ONNX Runtime's providers from Python, which finds them among its own packages."""

import pytest
from places import PACKAGE, oracles_python, run

PROGRAM = """
import sys
import numpy as np
from tapetum import InputError, Sam

pixels = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
try:
    theirs = Sam.from_pretrained(sys.argv[1], ep="ort-cpu", device_options={"device_id": 0})
except InputError as error:
    sys.exit(str(error))
assert theirs.info["ep"] == "ort-cpu"
ours = Sam.from_pretrained(sys.argv[1], precision="fp32")
scores = [sam.embed(pixels)(points=[[9, 9]]).scores for sam in (theirs, ours)]
np.testing.assert_allclose(*scores, atol=1e-4)
"""


def test_a_provider_is_found_and_agrees(miniature):
    env = {"PYTHONPATH": PACKAGE, "TAPETUM_ONNXRUNTIME": None}
    done = run(oracles_python(), "-W", "error", "-c", PROGRAM, miniature, env=env, check=False)
    if "this build leaves out ONNX Runtime" in done.stderr:
        pytest.skip("the build has no ONNX Runtime back end; see scripts/build --onnxruntime")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("options", ["use_tf32=1", {"use_tf32": True}, {1: "1"}])
def test_bad_device_options_are_refused(miniature, options):
    from tapetum import InputError, Sam

    with pytest.raises(InputError, match="device_options"):
        Sam.from_pretrained(miniature, device_options=options)
