"""Files as version 0.1.0 wrote them, which every later version must open. Never write them again.

The artifact is a made-up pair of graphs in fp16, whose best mask is an image's bright pixels.
"""

import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from places import run

STORED = Path(__file__).with_name("stored")
ARTIFACT = STORED / "artifact_1"


def test_an_artifact_runs(native_command, tmp_path):
    pixels = np.zeros((64, 64, 3), np.uint8)
    pixels[:, :32] = 255
    Image.fromarray(pixels).save(tmp_path / "half.png")
    flags = ["--point", "5,5", "--precision", "fp16", "--json"]
    done = run(native_command, "segment", tmp_path / "half.png", "-m", ARTIFACT, *flags)
    result = json.loads(done.stdout)
    [instance] = result["results"][0]["instances"]
    assert (result["precision"], done.stderr) == ("fp16", "")
    assert (instance["score"], instance["box_xyxy"]) == (0.75, [0, 0, 32, 64])


def test_an_artifacts_manifest_tells_a_build_which_files_to_replace(
    native_command, miniature, tmp_path
):
    folder = shutil.copytree(ARTIFACT, tmp_path / "artifact")
    run(
        native_command, "build", "-m", miniature.parent / "point-only", "-o", folder, "--no-analyze"
    )
    assert not (folder / "config.json").exists()


def test_recipes_keep_their_meaning(native_command, miniature, tmp_path):
    def build(recipe):
        folder = tmp_path / recipe.stem
        done = run(native_command, "build", "-c", recipe, "-m", miniature, "-o", folder)
        assert done.stderr == ""
        manifest = json.loads((folder / "build_manifest.json").read_text())
        return manifest["role"], manifest["precision"], "skip_optimize" in manifest["recipe"]

    assert build(STORED / "recipe_1.json") == ("image-encoder", "fp32", True)
    decoder = ARTIFACT / "prompt-decoder_winml_build_config.json"
    assert build(decoder) == ("prompt-decoder", "fp16", False)
