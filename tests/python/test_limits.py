"""Input past a limit is refused by name, with little memory and processor time."""

import gzip
import io
import json
import re
import shutil
import struct
import zipfile
import zlib

import lz4.frame
import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from onnx import helper
from PIL import Image
from places import BUILD, EXAMPLES, confine, python, run

from tapetum.ros import _compression

CAT = EXAMPLES / "cat.jpg"
GIB = 1 << 30


def png(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = (header, b"IDAT" + zlib.compress(bytes(64)), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def blank_png(side):
    saved = io.BytesIO()
    Image.new("1", (side, side)).save(saved, "PNG")
    return saved.getvalue()


def jpeg(side):
    saved = io.BytesIO()
    Image.new("RGB", (8, 8)).save(saved, "JPEG")
    data = bytearray(saved.getvalue())
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    return bytes(data)


def jpeg_scans(count):
    saved = io.BytesIO()
    Image.new("L", (8, 8)).save(saved, "JPEG", progressive=True)
    data = bytearray(saved.getvalue())
    first = data.index(b"\xff\xda")
    data[first + 9] = 0  # Only a scan that holds every bit of its coefficients may come again.
    return data[:first] + data[first : data.index(b"\xff\xc4", first)] * count + b"\xff\xd9"


def npy(*shape):
    saved = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(saved, header)
    return saved.getvalue()


def pcd(points):
    return (
        "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
        f"WIDTH {points}\nHEIGHT 1\nPOINTS {points}\nDATA binary\n"
    )


def ply(points):
    fields = "".join(f"property float {axis}\n" for axis in "xyz")
    return f"ply\nformat binary_little_endian 1.0\nelement vertex {points}\n{fields}end_header\n"


def aliases():
    levels = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9))
    return "a0: &a0 x\n" + "".join(levels)


def graph(nodes, functions=()):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("own", 1)]
    whole = helper.make_graph(nodes, "graph", [x], [y])
    return helper.make_model(whole, opset_imports=opsets, functions=functions).SerializeToString()


def calls(depth, each, note=""):
    """Functions that call the next `each` times, down to a Relu."""

    def call(level):
        name, domain = (f"f{level}", "own") if level < depth else ("Relu", "")
        return helper.make_node(name, ["x"], ["y"], domain=domain)

    functions = [
        helper.make_function(
            "own", f"f{n}", ["x"], ["y"], [call(n + 1)] * each, [], doc_string=note
        )
        for n in range(depth)
    ]
    return graph([call(0)], functions)


def attributes(count):
    return graph([helper.make_node("Relu", ["x"], ["y"], **{f"a{n}": n for n in range(count)})])


def archive(opcodes):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as parts:
        parts.writestr("model/data.pkl", b"\x80\x02" + opcodes + b".")
        parts.writestr("model/data/0", bytes(4))
    return saved.getvalue()


def state_dict(name, axes):
    """One tensor of one element, pickled as PyTorch does it."""

    def text(word):
        return b"X" + struct.pack("<I", len(word)) + word.encode()

    storage = b"(" + text("storage") + b"ctorch\nFloatStorage\n" + text("0") + text("cpu")
    ones = b"(" + b"K\x01" * axes + b"t"
    call = b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + b"K\x01tQK\x00" + ones * 2
    return archive(b"}" + text(name) + call + b"\x89}tRs")


SEGMENT = "segment FILE --point 1,1 -m MODELS/miniature"
PROMPTS = "segment CAT --prompts FILE -m MODELS/miniature"
PHRASES = "segment CAT --prompts FILE -m MODELS/sam3"
LIDAR = "lidar FILE -m MODELS/ptv3"
PACKAGE = "package --container FILE --out out --builder none"
YOLO = "annotate photos --boxes-from photos -m MODELS/miniature -o out.json"
INSPECT = "inspect FILE"
CLICK = {"points": [[1, 1]]}

# A file's name and its content, or its size if it is one hole; a command; what it must say.
INPUTS = [
    ("pixels.png", png(20_000, 20_000), SEGMENT, "250"),
    ("side.png", png(70_000, 1), SEGMENT, "65,?500"),
    ("pixels.jpg", jpeg(60_000), SEGMENT, "250"),
    ("bytes.jpg", 2 * GIB, SEGMENT, "1(.0)? GiB"),
    ("scans.jpg", jpeg_scans(501), SEGMENT, "500 scans"),
    (
        "masks.png",
        blank_png(1500),
        "segment FILE -m MODELS/miniature" + " --box 1,1,9,9" * 1000,
        "2(.0)? GiB",
    ),
    ("prompts.json", json.dumps([CLICK] * 1025), PROMPTS, "1,?024"),
    ("entries.json", lambda: "[" + "0," * 20_000_000 + "0]", PROMPTS, "1,?024"),
    ("points.json", json.dumps([{"points": [[1, 1]] * 257}]), PROMPTS, "256"),
    ("phrases.json", json.dumps([f"car {n}" for n in range(65)]), PHRASES, "64"),
    ("text.json", json.dumps(["a" * 4097]), PHRASES, "4,?096"),
    ("examples.json", json.dumps([{"example_boxes": [[1, 1, 9, 9]] * 129}]), PHRASES, "128"),
    ("nested.json", "[" * 100_000, PROMPTS, "100 levels"),
    ("bytes.json", GIB, PROMPTS, "256(.0)? MiB"),
    ("points.pcd", pcd(20_000_001), LIDAR, "20,?000,?000|20 million"),
    ("points.ply", ply(20_000_001), LIDAR, "20,?000,?000|20 million"),
    ("points.bin", 16 * 20_000_001, LIDAR, "20,?000,?000|20 million"),
    ("elements.npy", npy(1 << 50, 4), LIDAR, "too large"),
    ("bytes.pcd", 2 * GIB, LIDAR, "1(.0)? GiB"),
    ("record.pcd", pcd(1).replace("COUNT 1 1 1", "COUNT 1 1 300000"), LIDAR, "1(.0)? MiB"),
    ("line.pcd", "#" * 70_000 + "\n" + pcd(1), LIDAR, "64(.0)? KiB"),
    ("columns.npy", npy(1, 65) + bytes(4 * 65), LIDAR, "over 64"),
    ("photos/cat.txt", 65 << 20, YOLO, "64(.0)? MiB"),
    ("photos/classes.txt", lambda: "a\n" * 30_000_000, YOLO, "100,?000 classes"),
    ("photos/data.yaml", f"a: &a {'a' * 99_999}\nnames: [{'*a,' * 20_000}]", YOLO, "1(.0)? MiB"),
    ("runs", "", "perf -m MODELS/miniature --iterations 1000001", "1,?000,?000"),
    ("sample.json", 2 << 20, "surround FILE -m MODELS/bevformer", "1(.0)? MiB"),
    ("recipe.json", 2 << 20, "build -c FILE -m MODELS/miniature -o out", "1(.0)? MiB"),
    ("bytes.yaml", 2 << 20, PACKAGE, "1(.0)? MiB"),
    ("aliases.yaml", aliases(), PACKAGE, "10,?000"),
    ("text.yaml", f"a: &a {'a' * 99_999}\nb: [{'*a,' * 50}]", PACKAGE, "4(.0)? MiB"),
    ("nested.yaml", "a: " + "[" * 40 + "]" * 40, PACKAGE, "16"),
    ("threads", "", "segment CAT --point 1,1 -m MODELS/miniature --threads 1025", "1,?024"),
    ("instances", "", "segment CAT --text car -m MODELS/sam3 --max-instances 1001", "1,?000"),
]

CLICKING = "segment CAT --point 1,1 -m MODELS/miniature"
NAMING = "segment CAT --text car -m MODELS/sam3"
MODELS = [
    ("MODELS/miniature/config.json", 17 << 20, CLICKING, "16(.0)? MiB"),
    ("MODELS/sam3/merges.txt", 65 << 20, NAMING, "64(.0)? MiB"),
    ("MODELS/sam3/merges.txt", lambda: gzip.compress(bytes(65 << 20), 1), NAMING, "64(.0)? MiB"),
    (
        "MODELS/point-only/config.json",
        json.dumps({"model_type": "sam", "prompt_encoder_config": {"image_size": 8193}}),
        "segment CAT --point 1,1 -m MODELS/point-only",
        "8,?192",
    ),
    ("nested.onnx", calls(33, 1), INSPECT, "32 deep"),
    ("nodes.onnx", calls(8, 10), INSPECT, "1,?048,?576"),
    ("unfolded.onnx", calls(4, 10, "a" * 200_000), INSPECT, "128(.0)? MiB"),
    ("attributes.onnx", attributes(129), INSPECT, "128 attributes"),
    ("objects.pt", lambda: archive(b"N0" * 4_000_001), INSPECT, "4,?000,?000"),
    ("name.pt", state_dict("a" * 1025, 1), INSPECT, "1,?024 bytes"),
    ("axes.pt", state_dict("a", 17), INSPECT, "16 axes"),
]
CASES = [pytest.param(*case, 2, id=case[0]) for case in INPUTS]
CASES += [pytest.param(*case, 3, id=case[0]) for case in MODELS]


@pytest.mark.parametrize(("name", "content", "command", "limit", "code"), CASES)
def test_is_refused_within_caps(name, content, command, limit, code, miniature, tmp_path):
    shutil.copytree(miniature.parent, tmp_path / "MODELS")
    (tmp_path / "photos").mkdir()
    shutil.copy(CAT, tmp_path / "photos")
    (tmp_path / "photos/cat.txt").write_text("0 0.5 0.5 0.5 0.5")
    content = content() if callable(content) else content
    with (tmp_path / name).open("wb") as file:
        if isinstance(content, int):
            file.truncate(content)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
    words = [{"FILE": name, "CAT": CAT}.get(word, word) for word in command.split()]
    if "-m" in words and "--threads" not in words:
        words += ["--threads", 1]  # Each one's stack counts as memory.
    done = run(BUILD / "tapetum", *words, check=False, cwd=tmp_path, preexec_fn=confine)
    assert done.returncode == code, done.stderr
    assert re.search(limit, done.stderr), done.stderr


def test_streams(miniature):
    command = [BUILD / "tapetum", "serve", "--port=0", "--threads=1", "-m"]
    done = run(
        *command,
        miniature.parent / "bevformer",
        env={"BEVFORMER_MAX_STREAMS": 4097},
        check=False,
        preexec_fn=confine,
    )
    assert done.returncode == 2
    assert "from 1 to 4096" in done.stderr


def test_parquet_rows(miniature, tmp_path):
    empty = pa.nulls(1 << 20, pa.struct({"bytes": pa.binary(), "path": pa.string()}))
    column = pa.chunked_array([empty] * 10)
    pq.write_table(pa.table({"image": column, "mask": column}), tmp_path / "rows.parquet")
    flags = ["-m", miniature, "--threads=1", "--dataset", tmp_path / "rows.parquet"]
    # Listing the rows would take gigabytes; importing Arrow alone takes much of the usual cap.
    done = python("-m", "tapetum", "eval", *flags, check=False, preexec_fn=lambda: confine(2 * GIB))
    assert done.returncode == 2
    assert "limit of 10000000" in done.stderr


@pytest.mark.parametrize("method", ["zstd", "lz4"])
def test_a_recordings_chunk(method, monkeypatch):
    """With smaller figures, since the real limit is past any cap."""
    monkeypatch.setattr(_compression, "MOST_BYTES", 4096)
    monkeypatch.setattr(_compression, "PIECE_BYTES", 256)
    compress = {"zstd": _compression.zstd.compress, "lz4": lz4.frame.compress}[method]
    for size in (0, 256, 1000, 4096):
        data = np.random.default_rng(size).integers(0, 4, size, np.uint8).tobytes()
        assert _compression.inflate(method, compress(data)) == data
    with pytest.raises(ValueError, match="over 4,096 bytes"):
        _compression.inflate(method, compress(bytes(1 << 20)))
