"""BEVFormer-small at full size against PyTorch: fresh, turning, and turning across zero yaw.

The weights are generated, unless TAPETUM_CHECK_MODEL names real ones (scripts/check-weights).
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from bevformer import drives, weights
from bevformer.pipeline import Stream
from safetensors.torch import load_file

pytestmark = pytest.mark.slow
CONFIG = weights.Config()
RECORDED = Path(__file__).resolve().parents[3] / "shared/data/surround"


def real_weights(tapetum, model):
    path = Path(model)
    if not path.is_file():
        folder = Path(tapetum("pull", model).stdout.strip())
        path = max(folder.glob(f"{weights.PUBLISHED_NAME}.*"), default=folder / "model.safetensors")
    if path.suffix == ".safetensors":
        tensors = load_file(path)
    else:
        tensors = torch.load(path, "cpu", weights_only=True)
        tensors = tensors.get("state_dict", tensors)
    return {name.removeprefix("module."): tensor.float() for name, tensor in tensors.items()}


def test_three_frames_agree_with_pytorch(tapetum, tmp_path, capsys):
    model = os.environ.get("TAPETUM_CHECK_MODEL")
    tensors = real_weights(tapetum, model) if model else weights.write(tmp_path / "model", CONFIG)
    scenes = [drives.recorded_scene(path.parent) for path in sorted(RECORDED.glob("*/frame.json"))]
    source = "nuScenes frames" if scenes else "noise, for want of ../shared/data"
    scenes = scenes or [drives.noise_scene(tmp_path, [CONFIG.camera_size] * 6)]
    manifests = drives.write_drive(tmp_path, scenes)
    flags = ("-m", model or tmp_path / "model", "--precision", "fp32", "--return-raw", "--json")
    lines = tapetum("surround", *manifests, *flags).stdout.splitlines()

    oracle, worst = Stream(tensors, CONFIG), 0
    for manifest, line in zip(manifests, lines, strict=True):
        expected, found = oracle(manifest), json.loads(line)["raw"]
        np.savez(manifest.with_suffix(".npz"), **expected)
        errors = {name: np.abs(found[name] - expected[name]).max() for name in expected}
        with capsys.disabled():
            print(f"\n{manifest.stem} ({source}):", *(f"{n} {e:.1e}" for n, e in errors.items()))
        worst = max(worst, *errors.values())
    assert worst < 1e-3
