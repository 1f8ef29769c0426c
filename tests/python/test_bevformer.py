"""BEVFormer's Python class, on a miniature and the shipped sample."""

import base64
import io
import json
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from places import EXAMPLES, ROOT, python, run, snippets

from tapetum import BEVFormer, CameraImage, InputError, ModelError, load_sample

FRAMES = [EXAMPLES / "surround" / f"synthetic_6cam{end}.json" for end in ("", "_next")]


@pytest.fixture(scope="module")
def folder(miniature):
    return miniature.parent / "bevformer"


@pytest.fixture
def model(folder):
    with BEVFormer.from_pretrained(folder) as loaded:
        yield loaded


def test_a_drive_gives_what_the_command_does(model, folder, native_command):
    lines = run(native_command, "surround", *FRAMES, "-m", folder, "--json").stdout.splitlines()
    for frame, line, fresh in zip(FRAMES, lines, (True, False), strict=True):
        out, expected = model(**load_sample(frame)), json.loads(line)
        assert out.to_dicts() == expected["detections"] and out.meta == expected["meta"]
        assert out.meta["stream"] == {"id": "synthetic", "fresh": fresh, "use_prev_bev": not fresh}
    assert out.boxes.shape == (len(out), 7) and out.velocities.shape == (len(out), 2)
    assert len(out) > 0 and np.all(np.diff(out.scores) <= 0)
    assert out.plot("bev").shape == (1000, 1000, 3)
    assert pickle.loads(pickle.dumps(out)).to_dict() == out.to_dict()
    assert model(**load_sample(frame), score_threshold=1).boxes.shape == (0, 7)


def test_every_kind_of_image_gives_the_same_boxes(model):
    sample = load_sample(FRAMES[0])
    calibration = sample["calibration"]
    expected = model(sample["images"], calibration).boxes
    forms = [
        Path,
        lambda path: Path(path).read_bytes(),
        Image.open,
        lambda path: np.asarray(Image.open(path).convert("RGB")),
        lambda path: np.asarray(Image.open(path).convert("RGB")).transpose(2, 0, 1),
        lambda path: np.asarray(Image.open(path).convert("RGB"), np.float32) / 255,
    ]
    pairs = zip(sample["images"], forms, strict=True)
    images = {entry["camera"]: form(entry["path"]) for entry, form in pairs}
    assert np.array_equal(model(images, calibration).boxes, expected)
    listed = [CameraImage(name, images[name]) for name in sorted(images)]
    stream = {"id": np.int64(7), "T_world_from_ego": np.eye(4, dtype=np.float32)}
    assert np.array_equal(model(listed, calibration, stream).boxes, expected)
    for entry in sample["images"]:
        entry["data"] = base64.b64encode(Path(entry.pop("path")).read_bytes()).decode()
    assert np.array_equal(model(sample["images"], calibration).boxes, expected)


def test_a_slow_frame_is_not_overtaken(model):
    first, second = map(load_sample, FRAMES)
    reading, may_finish = threading.Event(), threading.Event()

    class SlowFile(io.BytesIO):
        def read(self, size):
            reading.set()
            may_finish.wait()
            return super().read(size)

    first["images"][0]["path"] = SlowFile(Path(first["images"][0]["path"]).read_bytes())
    with ThreadPoolExecutor(2) as pool:
        early = pool.submit(model, **first)
        reading.wait()
        late = pool.submit(model, **second)
        with pytest.raises(TimeoutError):
            late.result(0.3)
        may_finish.set()
    assert [call.result().meta["stream"]["fresh"] for call in (early, late)] == [True, False]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"images": "front.jpg"}, "images must be a list"),
        ({"images": {"CAM_FRONT": b""}}, "CAM_FRONT"),
        ({"images": {"CAM_FRONT": {"data": "front.jpg"}}}, "not base64"),
        ({"calibration": None}, "CAM_FRONT has no intrinsics"),
        ({"stream": {"T_world_from_ego": np.full((4, 4), np.nan)}}, "T_world_from_ego holds nan"),
        ({"stream": {"T_world_from_ego": np.zeros((4, 4))}}, "singular"),
        ({"ego": {"accel": object()}}, "ego.accel must be"),
        ({"max_num": 0}, "max_num must be"),
        ({"threshold": 0.5}, "threshold is not an argument"),
    ],
)
def test_a_bad_call_is_named_and_holds_nothing_up(model, change, words):
    first, second = map(load_sample, FRAMES)
    model(**first)
    with pytest.raises(InputError, match=words):
        model(**second | change)
    assert not model(**second).meta["stream"]["fresh"]


def test_limits_come_from_arguments_or_the_environment(folder, miniature, monkeypatch):
    monkeypatch.setenv("BEVFORMER_MAX_STREAMS", "9")
    brief = BEVFormer.from_pretrained(folder, max_gap_s=0.25)
    assert (brief.info["max_streams"], brief.info["max_gap_s"]) == (9, 0.25)
    assert all(brief(**load_sample(frame)).meta["stream"]["fresh"] for frame in FRAMES)
    with pytest.raises(InputError, match="max_streams"):
        BEVFormer.from_pretrained(folder, max_streams=0)
    with pytest.raises(ModelError, match="not BEVFormer"):
        BEVFormer.from_pretrained(miniature)


def test_the_pages_snippets_run(folder, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "page.py").write_text("\n".join(snippets("docs/surround.md", "python")))
    python("page.py", cwd=tmp_path, env={"BEVFORMER_WEIGHTS_DIR": folder})
    assert Image.open(tmp_path / "bev.png").size == (3300, 900)
