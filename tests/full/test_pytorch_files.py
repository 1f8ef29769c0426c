"""Files that torch.save wrote are listed as PyTorch reads them, and none of their code is run."""

import argparse
import json

import numpy as np
import pytest
import torch


def tensors_in(tapetum, path):
    listed = json.loads(tapetum("inspect", path, "--json").stdout)["tensors"]
    return {tensor["name"]: (tensor["dtype"], tensor["shape"]) for tensor in listed}


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_training_checkpoint(tapetum, tmp_path, protocol):
    model = torch.nn.Sequential(torch.nn.Linear(3, 2).bfloat16(), torch.nn.BatchNorm1d(2).half())
    model.register_buffer("turns", torch.ones(4, 2, dtype=torch.complex64).T)
    state = model.state_dict(keep_vars=True)
    extras = {"epoch": 2**70, "best": np.float64(0.5), "seen": {1, 2}, "size": torch.Size([1])}
    optimiser = torch.optim.Adam(model.parameters()).state_dict()
    saved = {"optimizer": optimiser, "model": state, **extras}
    torch.save(saved, tmp_path / "run.pth", pickle_protocol=protocol)
    assert tensors_in(tapetum, tmp_path / "run.pth") == {
        name: (str(tensor.dtype).removeprefix("torch."), list(tensor.shape))
        for name, tensor in state.items()
    }


@pytest.mark.parametrize(
    ("thing", "options", "words"),
    [
        (torch.nn.Linear(1, 1), {}, "calls 'torch.nn.modules.linear.Linear'"),
        ({"w": torch.ones(1), "args": argparse.Namespace()}, {}, "calls 'argparse.Namespace'"),
        ({"w": torch.ones(1)}, {"_use_new_zipfile_serialization": False}, "PyTorch 1.5 or older"),
        ([torch.ones(1)], {}, "no state dict"),
    ],
)
def test_other_things_are_refused(tapetum, tmp_path, thing, options, words):
    torch.save(thing, tmp_path / "thing.pt", **options)
    done = tapetum("inspect", tmp_path / "thing.pt", check=False)
    assert (done.returncode, words in done.stderr) == (3, True), done.stderr
