"""Every kind of image and prompt, and what each mistake is told."""

import io

import numpy as np
import pytest
from PIL import Image
from places import EXAMPLES

from tapetum import InputError, Sam

CLICK = {"points": [[10, 12]]}


def png(picture, **options):
    file = io.BytesIO()
    picture.save(file, "PNG", **options)
    return file.getvalue()


def saved(pixels, path):
    path.write_bytes(png(Image.fromarray(pixels)))
    return path


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


FORMS = {
    "path": lambda a, folder: saved(a, folder / "a.png"),
    "name that is not UTF-8": lambda a, folder: str(saved(a, folder / "caf\udce9.png")),
    "bytes": lambda a, _: png(Image.fromarray(a)),
    "bytearray": lambda a, _: bytearray(png(Image.fromarray(a))),
    "memoryview": lambda a, _: memoryview(png(Image.fromarray(a))),
    "file": lambda a, _: io.BytesIO(png(Image.fromarray(a))),
    "Pillow": lambda a, _: Image.fromarray(a),
    "read-only": lambda a, _: read_only(a),
    "channels first": lambda a, _: a.transpose(2, 0, 1).copy(),
    "batch of one": lambda a, _: a.transpose(2, 0, 1)[None] / 255,
    "float16": lambda a, _: (a / 255).astype(np.float16),
    "big-endian float32": lambda a, _: (a / 255).astype(">f4"),
    "uint16": lambda a, _: a.astype(np.uint16) * 257,
    "BGR reversed": lambda a, _: a[:, :, ::-1].copy()[:, :, ::-1],
    "flipped twice": lambda a, _: a[::-1, ::-1].copy()[::-1, ::-1],
    "crop": lambda a, _: np.pad(a, ((3, 3), (5, 5), (0, 0)))[3:-3, 5:-5],
    "every other column": lambda a, _: a.repeat(2, axis=1)[:, ::2],
    "Fortran order": lambda a, _: np.asfortranarray(a),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answer(sam, pixels, tmp_path, form):
    out = sam(FORMS[form](pixels, tmp_path), **CLICK)
    assert np.array_equal(out.image, pixels)
    assert np.array_equal(out.masks, sam(pixels, **CLICK).masks)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "I;16"])
def test_a_pillow_image_is_read_as_its_file_is(sam, pixels, mode):
    picture = Image.fromarray(np.dstack([pixels, pixels[::-1, :, 0]]))
    deep = Image.fromarray(pixels[:, :, 0].astype(np.uint16) * 255)
    contents = png(deep if mode == "I;16" else picture.convert(mode))
    expected = sam(contents, **CLICK).image
    opened = Image.open(io.BytesIO(contents))
    assert np.array_equal(sam(opened, **CLICK).image, expected)
    if mode in ("L", "RGBA", "I;16"):
        assert np.array_equal(sam(np.asarray(opened), **CLICK).image, expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pillow_image_is_turned_upright(sam, pixels, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    contents = png(Image.fromarray(pixels), exif=exif)
    out = sam(Image.open(io.BytesIO(contents)), **CLICK)
    assert (out.width, out.height) == ((30, 40) if orientation > 4 else (40, 30))
    assert np.array_equal(out.image, sam(contents, **CLICK).image)


def test_a_view_keeps_its_own_pixels(sam, pixels):
    view, expected = sam.embed(pixels), pixels.copy()
    pixels[:] = 0
    assert np.array_equal(view(**CLICK).image, expected)


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (None, "not None"),
        (3, "not 3"),
        (["a.png", "b.png"], "one path"),
        ("", "a name or a path"),
        ("a\0.png", "a name or a path"),
        ("absent.png", "absent.png"),
        (EXAMPLES, "examples"),
        (b"", "cannot read"),
        (b"GIF89a" + bytes(80), "GIF"),
        (io.StringIO("text"), "binary mode"),
        (Image.open(io.BytesIO((EXAMPLES / "cat.jpg").read_bytes()[:3000])), "truncated"),
        (np.zeros(5, np.uint8), r"uint8\[5\]"),
        (np.zeros((8, 8, 2), np.uint8), "1, 3 or 4 channels"),
        (np.zeros((2, 8, 8, 3), np.uint8), r"\[2, 8, 8, 3\]"),
        (np.zeros((0, 8, 3)), "no pixels"),
        (np.broadcast_to(np.float32(0), (60_000, 60_000, 3)), "past the limit"),
        (np.zeros((8, 8, 3), np.int64), "not int64"),
        (np.zeros((8, 8, 3), complex), "array of numbers"),
        (np.full((8, 8, 3), 255.0), "divide by 255"),
        (np.full((8, 8, 3), -0.5), r"\[0, 1\]"),
        (np.full((8, 8, 3), np.nan), "nan"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_a_bad_image_is_named(sam, image, words):
    with pytest.raises(InputError, match=f"^image.*{words}"):
        sam(image, **CLICK)


def test_prompts_mean_the_same_in_each_spelling(sam, pixels):
    view = sam.embed(pixels)
    first, second = [2, 3, 25, 20], [10, 5, 38, 28]
    both = view(boxes=np.array([first, second]))
    assert both.prompts == [{"box": first}, {"box": second}]
    assert both.prompt_indices.tolist() == [0, 1]
    assert np.array_equal(both.masks[1], view(boxes=second).masks[0])

    one = {"points": [[10, 12], [30, 5]], "labels": [1, 0], "box": first}
    out = view(points=np.array(one["points"]), labels=[True, False], boxes=[first])
    assert out.prompts == [one]
    assert np.array_equal(out.masks, view(prompts=[one]).masks)
    assert np.array_equal(out.masks, sam(pixels, prompts=[one]).masks)
    assert view(points=(10, 12), labels=1).prompts == [{"points": [[10, 12]], "labels": [1]}]


def test_logits_refine_their_own_masks(sam, pixels):
    view, boxes = sam.embed(pixels), [[2, 3, 25, 20], [10, 5, 38, 28]]
    first = view(boxes=boxes, return_logits=True)
    assert first.logits.shape == (2, 16, 16)
    refined = view(boxes=boxes, mask_input=first.logits)
    assert refined.logits is None
    assert (refined.scores != first.scores).all()
    alone = view(prompts=[{"box": boxes[1], "mask_input": first.logits[1]}])
    assert np.array_equal(alone.masks[0], refined.masks[1])


@pytest.mark.parametrize("query", [{"boxes": np.empty((0, 4))}, {"boxes": []}, {"prompts": []}])
def test_a_detector_may_find_no_boxes(sam, pixels, query):
    out = sam(pixels, **query, return_logits=True)
    assert (out.masks.shape, out.boxes.shape, len(out.logits)) == ((0, 30, 40), (0, 4), 0)
    assert (out.to_dict()["results"], out.to_coco(), len(out.to_supervision())) == ([], [], 0)
    assert np.array_equal(out.plot(), pixels)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({}, "say what to segment: points"),
        ({"points": []}, "say what to segment: points"),
        ({"point": [1, 2]}, "point is not an argument"),
        ({"points": "1,2"}, "points must be an array of numbers"),
        ({"points": [[1, 2], [3]]}, "points cannot be made an array"),
        ({"points": [[1, None]]}, "points must be an array of numbers"),
        ({"points": [[1, 2, 3]]}, r"points must be \[\[x, y\]"),
        ({"points": [[[1, 2]]]}, r"points must be \[\[x, y\]"),
        ({"points": [[1, np.nan]]}, "points: .*finite"),
        ({"points": [[1, 1e300]]}, "points: .*finite"),
        ({"points": [[40, 2]]}, "points: point 40,2 is outside the 40x30 image"),
        ({"points": [[1, 2]] * 257}, "points: .*limit is 256"),
        ({**CLICK, "labels": [1, 0]}, "labels must be"),
        ({**CLICK, "labels": [2]}, "labels must be"),
        ({"boxes": [[1, 2, 3]]}, "boxes must be"),
        ({"boxes": [[1, 1, 9, 9], [9, 9, 1, 1]]}, "boxes: prompt 2: .*reversed"),
        ({"boxes": np.ones((1025, 4))}, "boxes must be at most 1024"),
        ({**CLICK, "boxes": [[1, 1, 9, 9]] * 2}, "points describe one object"),
        ({**CLICK, "prompts": [CLICK]}, "prompts cannot be mixed"),
        ({"prompts": CLICK}, "prompts must be a list"),
        ({"prompts": ["cat"]}, "text prompts need SAM3"),
        ({"prompts": [CLICK, {"boxes": 1}]}, r"prompts\[1\]: .*keys among"),
        ({"prompts": [{"box": [[1, 1, 9, 9]] * 2}]}, r"prompts\[0\]: box must be"),
        ({"prompts": [{}]}, r"prompts\[0\]: .*needs a point or a box"),
        ({**CLICK, "mask_input": np.zeros((30, 40), bool)}, "mask_input must be"),
        ({**CLICK, "mask_input": np.zeros((3, 16, 16))}, "mask_input must be"),
        ({**CLICK, "mask_input": np.zeros((30, 40))}, "mask_input has shape"),
        ({**CLICK, "mask_input": np.full((16, 16), np.inf)}, "mask_input .*finite"),
        ({**CLICK, "candidates": 3}, "candidates must be True or False"),
        ({**CLICK, "return_logits": "no"}, "return_logits must be True or False"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_prompt_is_named(sam, pixels, query, words):
    with pytest.raises(ValueError, match=words) as raised:
        sam(pixels, **query)
    assert raised.type is InputError


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("model_id", 3),
        ("model_id", ""),
        ("revision", 2),
        ("revision", "\udc80"),
        ("weights_dir", 1.5),
        ("graphs", ["a.onnx"]),
        ("graphs", {"image-encoder": None}),
        ("offline", "no"),
        ("precision", "fp8"),
        ("device", "abacus"),
        ("device", 0),
        ("ep", "abacus"),
        ("threads", -1),
        ("threads", 2**40),
        ("threads", "2"),
        ("variant", "large"),
        ("warmup_variants", False),
        ("verbose", "yes"),
        ("device_id", -1),
        ("dispatch", "post"),
        ("num_command_queues", 3),
        ("thread", 2),
    ],
)
def test_a_bad_option_is_named(miniature, name, value):
    with pytest.raises(InputError, match=rf"\b{name}\b"):
        Sam.from_pretrained(**{"model_id": miniature, name: value})
