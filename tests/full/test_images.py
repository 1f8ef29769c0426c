"""The media layer against Pillow and pycocotools."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as coco

# pycocotools calls NumPy in a way that NumPy 2 deprecates.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


@pytest.fixture
def tool(build_dir):
    def run(*args):
        command = [build_dir / "src/media/convert_image", *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    return run


@pytest.fixture
def convert(tool, tmp_path):
    def run(source, *size):
        done = tool(source, tmp_path / "out.png", *size)
        assert (done.returncode, done.stderr) == (0, "")
        with Image.open(tmp_path / "out.png") as image:
            return np.asarray(image)

    return run


@pytest.fixture(scope="module")
def photo():
    with Image.open(Path(__file__).parents[2] / "examples/cat.jpg") as image:
        return image.convert("RGB")


def as_seen(path):
    """Pillow's pixels, upright and over white."""
    with Image.open(path) as stored:
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith("I;16"):
        # Pillow's own conversion clips at 255 instead of scaling.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    rgba = np.asarray(image.convert("RGBA")) / 255
    return np.rint(255 * (1 - rgba[..., 3:] * (1 - rgba[..., :3]))).astype(np.uint8)


@pytest.mark.parametrize("folder", ["exif", "formats", "demo"])
def test_real_files_match_pillow(convert, shared_data, folder):
    paths = sorted((shared_data / "images" / folder).iterdir())
    assert paths
    for path in paths:
        if path.name != "monkey12.jpg":
            np.testing.assert_array_equal(convert(path), as_seen(path), err_msg=path.name)


def test_twelve_bit_jpeg_is_refused_by_name(tool, shared_data, tmp_path):
    done = tool(shared_data / "images/formats/monkey12.jpg", tmp_path / "out.png")
    assert done.returncode == 1
    assert "12-bit" in done.stderr


VARIETIES = [
    *[("jpg", mode, {"progressive": on}) for mode in ("L", "RGB", "CMYK") for on in (False, True)],
    ("jpg", "RGB", {"restart_marker_rows": 1}),
    *[("png", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")],
    *[("webp", mode, {"lossless": on}) for mode in ("RGB", "RGBA") for on in (False, True)],
    *[("bmp", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
    *[("tif", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16")],
    *[("tif", "RGB", {"compression": c}) for c in ("tiff_lzw", "tiff_adobe_deflate", "jpeg")],
    ("tif", "YCbCr", {"compression": "jpeg"}),
    ("tif", "1", {"compression": "group4"}),
]


@pytest.mark.parametrize(("extension", "mode", "options"), VARIETIES, ids=str)
def test_files_that_pillow_writes(convert, photo, tmp_path, extension, mode, options):
    if mode == "I;16":
        image = Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 251)
    else:
        image = photo.convert(mode)
    if mode.endswith("A"):
        image.putalpha(Image.linear_gradient("L").resize(image.size))
    path = tmp_path / f"in.{extension}"
    image.save(path, **options)
    np.testing.assert_array_equal(convert(path), as_seen(path))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((4032, 3024), (1024, 1024)),
        ((1800, 1200), (1024, 683)),
        ((451, 300), (1024, 681)),
        ((300, 2000), (1008, 1008)),
        ((1024, 333), (1024, 1024)),
        ((1500, 1024), (1024, 1024)),
        ((1, 1), (1024, 1024)),
        ((5000, 3), (1024, 1)),
        ((7, 3000), (1024, 1024)),
        ((30, 3000), (10, 1024)),
    ],
    ids=str,
)
def test_resize_matches_pillow_bit_for_bit(convert, tmp_path, before, after):
    noise = np.random.default_rng(0).integers(0, 256, (*before[::-1], 3), dtype=np.uint8)
    image = Image.fromarray(noise)
    image.save(tmp_path / "in.tif")
    # One axis at a time, because the order that Pillow picks depends on its version.
    across = image.resize((after[0], image.height), Image.Resampling.BILINEAR)
    expected = across.resize(after, Image.Resampling.BILINEAR)
    np.testing.assert_array_equal(convert(tmp_path / "in.tif", *after), np.asarray(expected))


@pytest.mark.parametrize("density", [0.05, 0.5, 0.65, 0.95, 1])
@pytest.mark.parametrize("size", [(40, 30), (333, 517)], ids=str)
def test_masks_match_pycocotools(tool, tmp_path, size, density):
    blobs = Image.fromarray(np.random.default_rng(0).random((30, 40), dtype=np.float32))
    mask = np.asarray(blobs.resize(size, Image.Resampling.BILINEAR)) < density
    Image.fromarray(mask).save(tmp_path / "mask.png")
    ours = json.loads(tool(tmp_path / "mask.png").stdout)

    height, width = mask.shape
    expected = coco.encode(np.asfortranarray(mask, dtype=np.uint8))
    x, y, box_width, box_height = coco.toBbox(expected)
    counts = {"size": [height, width], "counts": ours["counts"]}
    assert bytes(ours["string"]) == expected["counts"]
    assert coco.frPyObjects(counts, height, width) == expected
    assert coco.merge(coco.frPyObjects(ours["polygons"], height, width)) == expected
    assert ours["area"] == coco.area(expected)
    assert ours["box"] == [x, y, x + box_width, y + box_height]
