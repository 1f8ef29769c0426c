"""What a result holds, and the forms that it takes."""

import dataclasses
import io
import json
import pickle

import numpy as np
import pytest
import supervision
from PIL import Image
from places import run
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from tapetum import InputError

BOXES = [[2, 3, 25, 20], [10, 5, 38, 28]]


@pytest.fixture
def out(sam, pixels):
    result = sam(pixels, boxes=BOXES, candidates=True, return_logits=True)
    assert len({mask.tobytes() for mask in result.masks}) > 2, "the masks should differ"
    return result


def test_arrays_describe_the_masks(out):
    assert (out.masks.dtype, out.masks.shape, len(out)) == (bool, (6, 30, 40), 6)
    assert out.prompt_indices.tolist() == [0, 0, 0, 1, 1, 1]
    assert out.areas.tolist() == out.masks.sum(axis=(1, 2)).tolist()
    assert out.scores[0] >= out.scores[1] >= out.scores[2]
    for mask, box in zip(out.masks, out.boxes, strict=True):
        assert tuple(box) == (Image.fromarray(mask).getbbox() or (0, 0, 0, 0))
    assert repr(out).startswith(f"<Segmentation 6 masks of 40x30, scores [{out.scores[0]:.3f}, ")


def test_arrays_are_the_engines_memory_and_the_callers_to_change(sam, pixels, out):
    lone = sam(pixels, boxes=BOXES[0])
    for array in (out.masks, out.logits, lone.masks):
        assert not array.flags.owndata
        assert array.flags.writeable and array.flags.c_contiguous
    lone.masks[:] = False
    lone.masks[0, 4:6, 1:4] = True
    assert lone.to_coco()[0]["bbox"] == [1, 4, 3, 2]
    assert not lone.image.flags.writeable


@pytest.mark.parametrize("mask_format", ["png", "rle", "polygon", "none"])
def test_to_dict_is_the_commands_json(
    out, miniature, native_command, pixels, tmp_path, mask_format
):
    Image.fromarray(pixels).save(tmp_path / "a.png")
    boxes = [f"--box={','.join(map(str, box))}" for box in BOXES]
    flags = ["--candidates", "--return-logits", "--json", "--mask-format", mask_format]
    done = run(native_command, "segment", tmp_path / "a.png", "-m", miniature, *boxes, *flags)
    expected = json.loads(done.stdout)
    body = out.to_dict() if mask_format == "png" else out.to_dict(mask_format)
    assert list(body.pop("timing_ms")) == list(expected.pop("timing_ms"))
    del expected["source"]
    assert body == expected


def test_pycocotools_loads_the_records(out):
    records = json.loads(json.dumps(out.to_coco(np.int64(7), np.array([5, 9]))))
    truth = COCO()
    truth.dataset = {"info": {}, "images": [{"id": 7}], "categories": [{"id": 5}, {"id": 9}]}
    truth.createIndex()
    assert truth.loadRes(records).getAnnIds(catIds=[9]) == [4, 5, 6]
    for record, mask, score in zip(out.to_coco(), out.masks, out.scores, strict=True):
        assert np.array_equal(coco_mask.decode(record["segmentation"]), mask)
        assert record["bbox"] == coco_mask.toBbox(record["segmentation"]).tolist()
        assert (record["area"], np.float32(record["score"])) == (mask.sum(), score)


def test_supervision_annotates_the_detections(out, pixels):
    detections = out.to_supervision()
    assert detections.mask is out.masks
    assert detections.area.tolist() == out.areas.tolist()
    drawn = supervision.MaskAnnotator().annotate(pixels.copy(), detections)
    assert np.array_equal((drawn != pixels).any(axis=2), out.masks.any(axis=0))


def test_pictures(out, pixels, tmp_path):
    best = out.masks[0] | out.masks[3]
    assert np.array_equal(out.plot("mask"), best * 255)
    assert np.array_equal(out.plot("cutout")[best, :3], pixels[best])
    assert type(out.plot().max()) is np.uint8
    out.plot()[5:, ::-1].save(tmp_path / "part.png")
    assert np.array_equal(Image.open(tmp_path / "part.png"), out.plot()[5:, ::-1])
    assert out.plot()[0, 0]._repr_png_() is None


def test_jupyter_gets_a_picture_of_modest_size(sam, out):
    assert np.array_equal(Image.open(io.BytesIO(out._repr_png_())), out.plot())
    wide = sam(np.zeros((500, 2048), np.uint8), points=[5, 5])
    assert Image.open(io.BytesIO(wide._repr_png_())).size == (1024, 250)


def test_a_result_can_be_pickled(out):
    copy = pickle.loads(pickle.dumps(out))
    assert copy.to_dict()["results"] == out.to_dict()["results"]
    assert np.array_equal(copy.plot(), out.plot())


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda out: out.plot("sketch"), "kind 'sketch'"),
        (lambda out: out.plot(1), "kind must be"),
        (lambda out: out.plot().save("a.gif"), "path: "),
        (lambda out: out.to_dict("svg"), "mask_format: "),
        (lambda out: out.to_coco(image_id=1.5), "image_id must be"),
        (lambda out: out.to_coco(category_id=[1, 2, 3]), "category_id must be"),
        (lambda out: dataclasses.replace(out, masks=out.masks[:2]).plot(), "same length"),
        (lambda out: dataclasses.replace(out, prompts=out.prompts[:1]).plot(), "prompt_indices"),
        (lambda out: dataclasses.replace(out, image=out.image[:9]).plot(), "expected a mask"),
    ],
)
def test_a_bad_argument_is_named(out, use, words):
    with pytest.raises(InputError, match=words):
        use(out)
