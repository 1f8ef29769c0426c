"""A server with capped memory and time refuses each large request by name, and goes on."""

import base64
import io
import re

import pytest
from PIL import Image
from places import BUILD, confine
from serving import serve

CLICK = {"points": [[1, 1]]}
FORM = {"Content-Type": "multipart/form-data; boundary=b"}


def photo(side):
    saved = io.BytesIO()
    Image.new("1", (side, side)).save(saved, "PNG")
    return base64.b64encode(saved.getvalue()).decode()


def part(name, content=b"1", header=""):
    head = f'--b\r\nContent-Disposition: form-data; name="{name}"{header}\r\n\r\n'
    return head.encode() + content + b"\r\n"


def form(*parts):
    return b"".join(parts) + b"--b--\r\n", FORM


def clicks(count, side, **fields):
    return {"image": photo(side), "prompts": [CLICK] * count, **fields}


def masks_as_tensors():
    image = {"name": "image", "datatype": "BYTES", "shape": [1], "data": [photo(3000)]}
    points = {"name": "points", "datatype": "FP32", "shape": [2, 1, 2], "data": [1] * 4}
    return {"inputs": [image, points]}


def cloud(points):
    header = (
        "VERSION 0.7\nFIELDS x y z\nSIZE 1 1 1\nTYPE I I I\nCOUNT 1 1 1\n"
        f"WIDTH {points}\nHEIGHT 1\nPOINTS {points}\nDATA binary\n"
    )
    return form(part("points", header.encode() + bytes(3 * points), '; filename="a.pcd"'))


def labelling(config):
    size = {"original_width": 8, "original_height": 8}
    click = {"type": "keypointlabels", "value": {"x": 1, "y": 1}, **size}
    drawn = {"context": {"result": [click]}}
    return {"tasks": [{"data": {}}], "label_config": config, "params": drawn}


def frame(stream):
    names = ("FRONT", "FRONT_RIGHT", "FRONT_LEFT", "BACK", "BACK_LEFT", "BACK_RIGHT")
    images = {f"CAM_{name}": photo(8) for name in names}
    return {"images": images, "calibration": {"preset": "synthetic_6cam"}, "stream": {"id": stream}}


def found_masks():
    prompts = [f"car {number}" for number in range(6)]
    return {"image": photo(3000), "prompts": prompts, "threshold": 0, "mask_format": "png"}


# A path; what makes the body, or the body and its headers; the status; what the reply must say.
CASES = {
    "headers": ("/predict", lambda: ({}, {"X-Note": "a" * 33_000}), 431, "32(.0)? KiB"),
    "body": ("/predict", lambda: (b"", {"Content-Length": str(1 << 40)}), 413, "64(.0)? MiB"),
    "values": ("/predict", lambda: {"prompts": [0] * 8_000_001}, 413, "8,?000,?000"),
    "parts": ("/predict", lambda: form(*map(part, range(257))), 400, "256 parts"),
    "part's headers": ("/predict", lambda: form(part("a", header=";" * 9000)), 400, "8(.0)? KiB"),
    "part's name": ("/predict", lambda: form(part("a" * 129)), 400, "128 bytes"),
    "pixels": ("/predict", lambda: clicks(1, 3001), 413, "9"),
    "masks": ("/predict", lambda: clicks(5, 3000), 413, "ask for 4 "),
    "logits": ("/predict", lambda: clicks(257, 8, return_logits=True), 413, "ask for 256 "),
    "found masks": ("/models/sam3/predict", found_masks, 413, "at most 64 "),
    "tensor": ("/v2/models/miniature/infer", masks_as_tensors, 400, "16,?777,?216"),
    "grid": ("/everything", lambda: {"image": photo(8), "points_per_side": 65}, 400, "64"),
    "cloud": ("/models/ptv3/predict", lambda: cloud(4_000_001), 413, "4,?000,?000"),
    "stream": ("/models/bevformer/predict", lambda: frame("a" * 257), 400, "256 bytes"),
    "config": ("/label-studio/predict", lambda: labelling(" " * (5 << 20)), 400, "4(.0)? MiB"),
}


@pytest.mark.parametrize("case", CASES)
def test_is_refused_within_caps(case, miniature):
    path, make, status, limit = CASES[case]
    others = [name for name in ("sam3", "ptv3", "bevformer") if name in path]
    named = [f"--named={name}={miniature.parent / name}" for name in others]
    request = make()
    with serve(BUILD, "-m", miniature, *named, "--threads=1", "--max-megapixels=9") as server:
        confine(process=server.process.pid)
        reply = server.post(path, *request if isinstance(request, tuple) else [request])
        assert reply.status == status, reply.body[:300]
        assert re.search(limit, reply.body.decode()), reply.body
        assert server.post("/predict", clicks(1, 8)).status == 200
