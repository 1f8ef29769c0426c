"""Input past a limit is refused by name, with little memory and processor time."""

import io
import json
import re
import resource
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from places import BUILD, EXAMPLES, ROOT, run

CAT = EXAMPLES / "cat.jpg"
GIB = 1 << 30


def confine():
    resource.setrlimit(resource.RLIMIT_DATA, (GIB // 2, GIB // 2))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def png(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = (header, b"IDAT" + zlib.compress(bytes(64)), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def jpeg(side):
    saved = io.BytesIO()
    Image.new("RGB", (8, 8)).save(saved, "JPEG")
    data = bytearray(saved.getvalue())
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    return bytes(data)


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


SEGMENT = "segment FILE --point 1,1 -m MODELS/miniature"
PROMPTS = "segment CAT --prompts FILE -m MODELS/miniature"
PHRASES = "segment CAT --prompts FILE -m MODELS/sam3"
LIDAR = "lidar FILE -m MODELS/ptv3"
PACKAGE = "package --container FILE --out out --builder none"
CLICK = {"points": [[1, 1]]}

# A file's name and its content, or its size if it is one hole; a command; what it must say.
CASES = [
    ("pixels.png", png(20_000, 20_000), SEGMENT, "250"),
    ("side.png", png(70_000, 1), SEGMENT, "65,?500"),
    ("pixels.jpg", jpeg(60_000), SEGMENT, "250"),
    ("bytes.jpg", 2 * GIB, SEGMENT, "1(.0)? GiB"),
    ("prompts.json", json.dumps([CLICK] * 1025), PROMPTS, "1,?024"),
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
    ("sample.json", 2 << 20, "surround FILE -m MODELS/bevformer", "1(.0)? MiB"),
    ("recipe.json", 2 << 20, "build -c FILE -m MODELS/miniature -o out", "1(.0)? MiB"),
    ("bytes.yaml", 2 << 20, PACKAGE, "1(.0)? MiB"),
    ("aliases.yaml", aliases(), PACKAGE, "10,?000"),
    ("nested.yaml", "a: " + "[" * 40 + "]" * 40, PACKAGE, "16"),
    ("threads", "", "segment CAT --point 1,1 -m MODELS/miniature --threads 1025", "1,?024"),
    ("instances", "", "segment CAT --text car -m MODELS/sam3 --max-instances 1001", "1,?000"),
]


@pytest.mark.parametrize(("name", "content", "command", "limit"), CASES, ids=[c[0] for c in CASES])
def test_is_refused_within_caps(name, content, command, limit, miniature, tmp_path):
    with (tmp_path / name).open("wb") as file:
        if isinstance(content, int):
            file.truncate(content)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
    (tmp_path / "MODELS").symlink_to(miniature.parent)
    words = [{"FILE": name, "CAT": CAT}.get(word, word) for word in command.split()]
    if "-m" in words and "--threads" not in words:
        words += ["--threads", 1]  # Each one's stack counts as memory.
    done = run(BUILD / "tapetum", *words, check=False, cwd=tmp_path, preexec_fn=confine)
    assert done.returncode == 2, done.stderr
    assert re.search(limit, done.stderr), done.stderr


def spellings(value):
    yield f"{value:,}"
    for unit, size in (("million", 10**6), ("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", GIB)):
        if value % size == 0:
            yield f"{value // size} {unit}"
    yield "2" + str(value.bit_length() - 1).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))


def test_the_manual_states_each():
    page = (ROOT / "docs/limits.md").read_text()
    header = (ROOT / "src/base/limits.h").read_text().replace("'", "")
    limits = re.findall(r"(k\w+) = (?:\w+\{)?(\d+)\}?(?: << (\d+))?;", header)
    assert len(limits) == header.count("constexpr")
    for name, number, shift in limits:
        figures = "|".join(spellings(int(number) << int(shift or 0)))
        assert re.search(rf"(?<![\d,])({figures})(?!,?\d)", page), name
