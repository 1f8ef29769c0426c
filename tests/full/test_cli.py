"""The command as a process, with the real default model: signals, pipes and terminals."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

MODEL = "facebook/sam2.1-hiera-tiny"


@pytest.fixture
def square(tmp_path):
    pixels = np.zeros((64, 96), np.uint8)
    pixels[16:48, 40:72] = 255
    path = tmp_path / "square.png"
    Image.fromarray(pixels).save(path)
    return path


@pytest.fixture
def start(build_dir, tapetum):
    """Starts the command, with the model already downloaded."""
    tapetum("pull", MODEL)
    return lambda *args, **options: subprocess.Popen([build_dir / "tapetum", *args], **options)


def test_pull_then_segment_offline(tapetum, square, tmp_path):
    pulled = json.loads(tapetum("pull", MODEL, "--json").stdout)
    assert (Path(pulled["path"]) / "model.safetensors").is_file()
    assert tapetum("pull", MODEL, "--offline").stdout == pulled["path"] + "\n"

    picture = tmp_path / "mask.png"
    options = ["--offline", "--json", "--draw", "mask", "-o", picture]
    result = json.loads(tapetum("segment", square, "--point", "56,32", *options).stdout)
    assert (result["model"], result["revision"]) == (MODEL, pulled["revision"])
    rle = result["results"][0]["instances"][0]["mask_rle"]
    mask = coco.decode(coco.frPyObjects(rle, *rle["size"])).astype(bool)
    truth = np.asarray(Image.open(square)) > 0
    assert (mask & truth).sum() / (mask | truth).sum() > 0.9
    assert np.array_equal(np.asarray(Image.open(picture)) > 0, mask)


def test_inspect_fetches_no_weights(tapetum, tmp_path):
    report = json.loads(tapetum("inspect", MODEL, "--json", env={"HF_HUB_CACHE": tmp_path}).stdout)
    assert report["kind"] == "model"
    assert list(tmp_path.rglob("config.json"))
    assert not list(tmp_path.rglob("*.safetensors"))


def test_perf_has_the_keys_that_scripts_rely_on(tapetum):
    options = ["--iterations", 1, "--warmup", 0, "--threads", 2, "--op-tracing", "--json"]
    report = json.loads(tapetum("perf", "--precision", "fp32", *options).stdout)
    statistics = {"mean", "min", "max", "p50", "p90", "p95", "p99", "std", "warmup_mean"}
    assert set(report["latency_ms"]) == statistics
    assert list(report["components"]) == ["image-encoder", "prompt-decoder"]
    for component in report["components"].values():
        assert set(component["latency_ms"]) == statistics
        assert any(row["gflops"] for row in component["operators"])
    assert (report["precision"], report["threads"]) == ("fp32", 2)
    assert report["isa"] == json.loads(tapetum("sys", "--json").stdout)["isa"]
    assert report["peak_rss_mib"] > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_batch_and_leaves_no_file(start, square, tmp_path, number):
    process = start(
        *("segment", *[square] * 100, "--point=56,32", "--json", "-o", tmp_path / "all.jsonl"),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell's background jobs ignore SIGINT, and so would the command.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    process.stdout.readline()
    assert len(list(tmp_path.iterdir())) == 2, "the unfinished file should be there by now"
    process.send_signal(number)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (-number, b"error: interrupted\n")
    assert list(tmp_path.iterdir()) == [square]


def test_a_closed_pipe_is_an_error(start):
    reader, writer = os.pipe()
    os.close(reader)
    process = start("sys", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert process.communicate()[1] == b"error: cannot write to standard output: Broken pipe\n"
    assert process.returncode == 1


@pytest.mark.parametrize(("flags", "coloured"), [([], True), (["--no-color"], False)])
def test_errors_are_coloured_at_a_terminal(start, flags, coloured):
    screen, terminal = pty.openpty()
    assert start("inspect", "absent.png", *flags, stderr=terminal, env={}).wait() == 2
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"absent.png" in shown
    assert (b"\033[" in shown) == coloured
