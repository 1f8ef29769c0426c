"""Inputs of the kinds that have broken other tools, through the default model."""

import json

import numpy as np
from PIL import ExifTags, Image, ImageOps
from sam_oracle import iou, mask_of

# What to do to an upright picture so that a viewer obeying the tag shows it upright again.
STORED_AS = {
    1: None,
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def region(size, box):
    mask = np.zeros(size[::-1], bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    return mask


def picture(mask):
    return Image.fromarray(mask).convert("RGB")


def run(tapetum, *args):
    done = tapetum("segment", *args, "--json")
    return [json.loads(line) for line in done.stdout.splitlines()]


def masks(document):
    return [mask_of(result["instances"][0]) for result in document["results"]]


def test_squares_in_images_of_several_shapes_through_one_model(tapetum, tmp_path):
    squares = [region(size, (20, 8, 44, 32)) for size in [(96, 64), (64, 64), (200, 40)]]
    paths = [tmp_path / f"{index}.png" for index in range(len(squares))]
    for square, path in zip(squares, paths, strict=True):
        picture(square).save(path)

    for square, document in zip(squares, run(tapetum, *paths, "--point", "32,20"), strict=True):
        (mask,) = masks(document)
        assert mask.shape == square.shape == (document["height"], document["width"])
        assert iou(mask, square) >= 0.9


def test_prompts_masks_and_sizes_use_the_upright_image(tapetum, tmp_path):
    objects, paths = [], []
    for tag, turn in STORED_AS.items():
        objects.append(region((64, 32) if tag <= 4 else (32, 64), (2, 3, 15, 14)))
        upright = picture(objects[-1])
        stored = upright if turn is None else upright.transpose(turn)
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = tag
        paths.append(tmp_path / f"{tag}.jpg")
        stored.save(paths[-1], exif=exif, quality=95)
        shown = ImageOps.exif_transpose(Image.open(paths[-1]))
        assert stored.size == (64, 32)
        assert np.array_equal(np.asarray(shown.convert("L")) > 127, objects[-1])

    documents = run(tapetum, *paths, "--point", "8,8")
    for tag, wanted, document in zip(STORED_AS, objects, documents, strict=True):
        assert (document["height"], document["width"]) == wanted.shape, tag
        assert iou(masks(document)[0], wanted) >= 0.8, tag


def test_two_boxes_are_two_results_in_order_and_equal_their_single_calls(tapetum, tmp_path):
    boxes = [(90, 40, 130, 80), (15, 10, 50, 45)]
    squares = [region((150, 100), box) for box in boxes]
    path = tmp_path / "squares.png"
    picture(squares[0] | squares[1]).save(path)
    flags = ["--box=" + ",".join(map(str, box)) for box in boxes]

    (together,) = run(tapetum, path, *flags)
    for flag, square, mask in zip(flags, squares, masks(together), strict=True):
        (alone,) = run(tapetum, path, flag)
        assert iou(mask, square) >= 0.9
        assert np.array_equal(mask, masks(alone)[0])
