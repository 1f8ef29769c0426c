"""The mask generator in Python, and annotate's files as other libraries read them."""

import json
import os
import pickle
import random
import resource
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import supervision as sv
from PIL import Image
from places import EXAMPLES, run, script, snippets
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from scipy import ndimage

from tapetum import InputError

LENIENT = {"points_per_side": 3, "pred_iou_thresh": 0, "stability_score_thresh": 0}
# pycocotools 2.0.11 on NumPy 2.
pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")


def test_the_generator_keeps_each_clicks_candidates(sam, pixels):
    records = sam.generate(pixels, **LENIENT, box_nms_thresh=1)
    view = sam.embed(pixels)
    expected = {}
    for y in (5, 15, 25):
        for x in (40 / 6, 20, 200 / 6):
            out = view(points=[[x, y]], candidates=True)
            expected |= {s: m for s, m in zip(out.scores, out.masks, strict=True) if m.any()}
    assert len(records) >= len(expected) > 9
    for record in records:
        mask = record["segmentation"]
        assert np.array_equal(mask, expected[np.float32(record["predicted_iou"])])
        ys, xs = np.nonzero(mask)
        assert record["bbox"] == [xs.min(), ys.min(), np.ptp(xs), np.ptp(ys)]
        assert (record["area"], record["crop_box"]) == (mask.sum(), [0, 0, 40, 30])

    out = pickle.loads(pickle.dumps(view.everything(**LENIENT, box_nms_thresh=1)))
    assert np.array_equal(out.masks, [record["segmentation"] for record in records])
    assert out.to_dict()["results"][0]["stability_score"] == records[0]["stability_score"]
    assert out.plot().shape == pixels.shape
    packed = sam.generate(pixels, output_mode="coco_rle", **LENIENT, box_nms_thresh=1)
    assert np.array_equal(coco_mask.decode(packed[0]["segmentation"]), out.masks[0])


def test_the_generators_other_parameters(sam, pixels):
    keep_all = {**LENIENT, "box_nms_thresh": 1, "crop_nms_thresh": 1}
    crops = set(map(tuple, sam.everything(pixels, **keep_all, crop_n_layers=1).crop_boxes))
    assert crops == {(0, 0, 40, 30)} | {(x, y, 25, 20) for x in (0, 15) for y in (0, 10)}
    assert 0 < len(sam.everything(pixels, **keep_all, multimask_output=False)) <= 9

    one = {**keep_all, "points_per_side": 1}
    first = sam(pixels, points=[[20, 15]], candidates=True, return_logits=True)
    again = [sam(pixels, points=[[20, 15]], mask_input=logits) for logits in first.logits]
    scores = sorted((out.scores[0] for out in again if out.masks.any()), reverse=True)
    assert scores and list(sam.everything(pixels, **one, use_m2m=True).scores) == scores

    def without_small(mask):
        islands, _ = ndimage.label(mask, np.ones((3, 3)))
        areas = np.bincount(islands.ravel())
        return mask & (areas >= 12)[islands]

    plain = sam.everything(pixels, **keep_all).masks
    mended = sam.everything(pixels, **keep_all, min_mask_region_area=12).masks
    expected = [without_small(~without_small(~mask)) for mask in plain]
    assert not np.array_equal(plain, mended)
    assert {m.tobytes() for m in expected if m.any()} <= {m.tobytes() for m in mended}

    for wrong in [{"points_per_side": 0}, {"use_m2m": 1}, {"side": 2}, {"mask_threshold": "a"}]:
        with pytest.raises(InputError, match=next(iter(wrong))):
            sam.everything(pixels, **wrong)


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for number, photo in enumerate(sorted(EXAMPLES.glob("*.jpg")) * 4):
        Image.open(photo).resize((90 + number, 60)).save(tmp_path / f"photos/{number:02}.png")
    return tmp_path / "photos"


@pytest.fixture
def command(native_command, miniature, photos):
    prompts = ["--text=car", "--class=gâteau: x=cat", "--threshold=0"]
    return [native_command, "annotate", photos, "-m", miniature.parent / "sam3", *prompts]


def masks_of(file, image_id=1):
    coco = COCO(file)
    return np.array([coco.annToMask(each) for each in coco.imgToAnns[image_id]], bool)


def test_other_libraries_read_the_same_masks(command, photos, tmp_path):
    def write(name, *flags):
        run(*command, "--journal", tmp_path / "journal", "-o", tmp_path / name, *flags)
        return tmp_path / name

    masks = masks_of(write("rle.json", "--contact-sheet", tmp_path / "sheet.png"))
    assert len(masks) > 4 and Image.open(tmp_path / "sheet.png").width > 1000
    assert np.array_equal(masks_of(write("polygons.json", "--mask-format=polygon")), masks)
    coco = sv.DetectionDataset.from_coco(str(photos), str(tmp_path / "rle.json"), force_masks=True)
    assert coco.classes == ["car", "gâteau: x"] and len(coco) == 12
    assert np.array_equal(coco[0][2].mask, masks)

    yolo = write("yolo", "--format=yolo")
    paths = [str(yolo / name) for name in ("images", "labels", "data.yaml")]
    loaded = sv.DetectionDataset.from_yolo(*paths, force_masks=True)
    assert loaded.classes == coco.classes and len(loaded) == 12
    lines = (yolo / "labels/00.txt").read_text().splitlines()
    for line, mask, number in zip(lines, masks, coco[0][2].class_id, strict=True):
        first, *numbers = line.split()
        corners = np.round(np.reshape(np.float64(numbers), (-1, 2)) * (90, 60))
        (rle,) = coco_mask.frPyObjects([corners.ravel().tolist()], 60, 90)
        assert int(first) == number and np.array_equal(coco_mask.decode(rle), mask)

    png = write("png", "--format=png")
    listed = json.loads((png / "masks.jsonl").read_text().splitlines()[0])["masks"]
    assert np.array_equal([np.asarray(Image.open(png / m["file"])) for m in listed], 255 * masks)
    classes = write("classes", "--format=png", "--mask-format=classes") / "masks/00.png"
    assert np.array_equal(np.asarray(Image.open(classes)) > 0, masks.any(axis=0))

    tasks = json.loads(write("studio.json", "--format=label-studio").read_text())
    assert tasks[0]["data"]["image"] == "/data/local-files/?d=00.png"
    assert len(tasks[0]["predictions"][0]["result"]) == len(masks)


def test_boxes_for_a_photo_on_its_side_are_refused(native_command, miniature, photos, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (64, 32)).save(photos / "turned.jpg", exif=exif)

    def annotate(width, height):
        detections = {
            "images": [{"id": 1, "file_name": "turned.jpg", "width": width, "height": height}],
            "categories": [{"id": 1, "name": "a"}],
            "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9]}],
        }
        (tmp_path / "in.json").write_text(json.dumps(detections))
        flags = ["--boxes-from", tmp_path / "in.json", "-o", tmp_path / "out.json"]
        return run(native_command, "annotate", photos, "-m", miniature, *flags, check=False)

    refused = annotate(64, 32)
    assert refused.returncode == 2 and "EXIF orientation 6 turns it to 32x64" in refused.stderr
    assert not (tmp_path / "out.json").exists()
    assert annotate(32, 64).returncode == 0


def test_a_journal_of_version_1_is_resumed(native_command, miniature, tmp_path):
    """The sample was written by this command. Never make it again: users keep such files."""
    (tmp_path / "photos/deep").mkdir(parents=True)
    for name in ("a.bmp", "deep/b.bmp"):
        Image.linear_gradient("L").resize((16, 12)).save(tmp_path / "photos" / name)
    (tmp_path / "photos/a.txt").write_text("0 0.5 0.5 0.5 0.25\n1 0.3 0.3 0.2 0.4\n")
    flags = ["photos", "--boxes-from=photos", "-m", miniature, "--precision=fp32", "--json"]

    def annotate(output):
        for photo in tmp_path.rglob("*.bmp"):
            os.utime(photo, ns=(0, 1_700_000_000_123_000_000))
        return json.loads(
            run(native_command, "annotate", *flags, "-o", output, cwd=tmp_path).stdout
        )

    # Only the model's folder and its files' times differ from the sample's.
    annotate("new.json")
    here = json.loads((tmp_path / "new.json.journal").read_text().splitlines()[0])["settings"]
    heading, *entries = (Path(__file__).parent / "stored/journal_1").read_text().splitlines()
    heading = json.loads(heading)
    heading["settings"] |= {key: here[key] for key in ("model", "weights")}
    lines = [json.dumps(heading, separators=(",", ":")), *entries, ""]
    (tmp_path / "old.json.journal").write_text("\n".join(lines))
    assert annotate("old.json")["resumed"] == 2
    kept = json.loads(entries[0].split(" ", 2)[2])["labels"]
    written = COCO(tmp_path / "old.json").imgToAnns[1]
    assert [(each["score"], each["segmentation"]["counts"]) for each in written] == [
        (each["score"], each["rle"]) for each in kept
    ]
    assert [each["category_id"] for each in written] == [0, 1]


def test_the_pages_snippet_runs(miniature, workplace):
    (snippet,) = snippets("docs/labelling.md", "python")
    script(snippet, cwd=workplace, env={"SAM_WEIGHTS_DIR": miniature})
    assert Image.open(workplace / "all.png").size == Image.open(EXAMPLES / "coffee.jpg").size


def labels_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".journal")
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.parametrize(("name", "kind"), [("labels.json", "coco"), ("set", "yolo")])
def test_a_broken_run_ends_as_an_unbroken_one(command, tmp_path, name, kind):
    folder = tmp_path / "out"
    command = [*command, f"--format={kind}", "-o", folder / name, "--json"]

    def start_afresh():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()

    start_afresh()
    start = time.perf_counter()
    journal = json.loads(run(*command).stdout)["journal"]
    seconds, expected = time.perf_counter() - start, labels_in(folder)
    size = (folder / journal).stat().st_size

    moments = random.Random(0)
    for _ in range(4):
        start_afresh()
        for _ in range(3):
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                time.sleep(moments.uniform(0, seconds))
                process.kill()
        run(*command)
        assert labels_in(folder) == expected

    start_afresh()
    for limit in (10, size // 3, size - 500):
        full = run(
            *command,
            check=False,
            preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)),
        )
        assert full.returncode == 1 and "cannot write" in full.stderr
    assert json.loads(run(*command).stdout)["resumed"] > 0
    assert labels_in(folder) == expected
