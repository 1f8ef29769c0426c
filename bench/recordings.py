"""What reading a ROS 2 bag adds to the models' time, and its memory as the bag grows.

Reading is all the work outside the model's call: opening the bag, passing over the frames that are
not taken, and making the call's arguments. The models have full size and generated weights.
"""

import argparse
import importlib
import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image
from processes import HERE, run

from tapetum import BEVFormer, PointCloud, PTv3
from tapetum.ros import Bag, Clouds, Frame, Samples

sys.path.insert(0, str(HERE.parent / "tests/python"))
bags = importlib.import_module("bags")

Entries = Iterator[tuple[str, int, Any]]
Stream = Callable[[Bag], Any]
GENERATE = """
import sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from bevformer import weights
from ptv3 import network, package
package.export_package(network.Networks(network.Config()), Path(sys.argv[2], "ptv3"), "autoware")
weights.write(Path(sys.argv[2], "bevformer"), weights.Config())
"""
PEAK = """
from tapetum.__main__ import main
assert main() == 0
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
STORAGES = {"MCAP": ("mcap", "none"), "MCAP, zstd": ("mcap", "storage"), "db3": ("sqlite3", "none")}


def scans(points: Any, count: int) -> Entries:
    yield "/tf_static", bags.T0, bags.static(("base_link", "top", bags.pose(0.6, 0, 2)))
    for index in range(count):
        stamp = bags.T0 + index * 100 * bags.MS
        yield "/points", stamp, bags.cloud(stamp, points, "top")


def views(images: dict[str, Any], count: int) -> Entries:
    """Cameras at 10 Hz and odometry at 50."""
    yield from bags.calibration((1600, 900), [-0.3, 0.1, 0, 0, 0])
    for tick in range(5 * count):
        stamp = bags.T0 + tick * 20 * bags.MS
        yield "/odom", stamp, bags.odometry(stamp, bags.pose(0.2 * tick), (10, 0, 0))
        for index, (name, image) in enumerate(images.items() if tick % 5 == 0 else ()):
            at = stamp + 3 * index * bags.MS
            yield f"/{name}/image_raw", at, bags.image(at, name, image, "bgr8")


def reading_ms(folder: Path, stream: Stream) -> float:
    start = time.perf_counter()
    with Bag(folder) as bag:
        count = sum(1 for _ in stream(bag))
    return (time.perf_counter() - start) * 1000 / count


def model_ms(model: Any, frames: list[Frame]) -> float:
    """The first call warms it."""
    return float(min(model(**frame.arguments).timing_ms["total"] for frame in frames))


def time_cases(model: Any, cases: dict[str, tuple[Entries, tuple[str, str], Stream]]) -> None:
    needed = None
    for name, (entries, storage, stream) in cases.items():
        with TemporaryDirectory() as scratch:
            folder = bags.write(Path(scratch, "bag"), entries, *storage)
            if needed is None:
                with Bag(folder) as bag:
                    needed = model_ms(model, list(islice(stream(bag), 2)))
            reading = median(reading_ms(folder, stream) for _ in range(3))
        row = f"{name} | {reading:.1f} | {needed:,.0f} | {reading / needed:.1%}"
        print(f"| {row} |", flush=True)


def peak_mib(entries: Entries, storage: tuple[str, str], *command: str | Path) -> float:
    with TemporaryDirectory() as scratch:
        folder = bags.write(Path(scratch, "bag"), entries, *storage)
        outputs = [f"--output={scratch}/results.{kind}" for kind in ("mcap", "jsonl")]
        return int(run([sys.executable, "-c", PEAK, *command, folder, "-q", *outputs])) / 1024


def time_reading(options: argparse.Namespace, scan: Any, jpegs: dict[str, bytes]) -> None:
    if options.models is None:
        options.models = options.cache / "recordings"
        if not (options.models / "bevformer").is_dir():
            run([options.oracles, "-c", GENERATE, HERE.parent / "tests/full", options.models])
    loading: Any = {"threads": options.threads, "warmup_variants": "none"}
    print("| Bag | Reading, ms | Model, ms | Share |\n|---|--:|--:|--:|")
    with PTv3.from_pretrained(options.models / "ptv3", **loading) as ptv3:
        time_cases(
            ptv3,
            {f"Clouds, {name}": (scans(scan, 30), how, Clouds) for name, how in STORAGES.items()},
        )
    raw = {name: np.asarray(Image.open(BytesIO(jpeg)))[:, :, ::-1] for name, jpeg in jpegs.items()}
    samples = partial(Samples, rig=bags.RIG)
    undistorted = partial(samples, undistort=True)
    with BEVFormer.from_pretrained(options.models / "bevformer", **loading) as bevformer:
        time_cases(
            bevformer,
            {
                "JPEG, MCAP": (views(jpegs, 50), STORAGES["MCAP"], samples),
                "JPEG, db3": (views(jpegs, 50), STORAGES["db3"], samples),
                "JPEG, MCAP, `--undistort`": (views(jpegs, 50), STORAGES["MCAP"], undistorted),
                "bgr8, MCAP": (views(raw, 15), STORAGES["MCAP"], samples),
            },
        )


def measure_memory(options: argparse.Namespace, scan: Any, jpegs: dict[str, bytes]) -> None:
    """With miniature models, beside which any growth stands out."""
    with TemporaryDirectory() as scratch:
        run([options.build / "src/server/write_miniatures", scratch])
        (rig := Path(scratch, "rig.yaml")).write_text(json.dumps(bags.RIG))
        lidar = ["lidar", "-m", f"{scratch}/ptv3", "--min-voxels", "0", "--rate", "2"]
        surround = ["surround", "-m", f"{scratch}/bevformer", "--rig", str(rig)]
        print("\n| Peak memory, MiB | 5 s | 50 s |\n|---|--:|--:|")
        for name, storage in (("MCAP", STORAGES["MCAP"]), ("db3", STORAGES["db3"])):
            for command, entries in (
                (lidar, partial(scans, scan)),
                (surround, partial(views, jpegs)),
            ):
                peaks = [f"{peak_mib(entries(n), storage, *command):.0f}" for n in (50, 500)]
                print(f"| `{command[0]}`, {name} | {' | '.join(peaks)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--oracles", type=Path, required=True)
    parser.add_argument("--only", choices=["time", "memory"])
    parser.add_argument("--models", type=Path, help="a folder with ptv3/ and bevformer/")
    parser.add_argument("--data", type=Path, default=HERE.parents[1] / "shared/data")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if not options.data.is_dir():
        sys.exit("--data must hold lidar/autoware_test.pcd and surround/nuscenes_ca9a282c")
    warnings.simplefilter("ignore")
    scan = PointCloud(options.data / "lidar/autoware_test.pcd").points
    scene = options.data / "surround/nuscenes_ca9a282c"
    jpegs = {name: (scene / f"{name}.jpg").read_bytes() for name in bags.HEADINGS}
    if options.only != "memory":
        time_reading(options, scan, jpegs)
    if options.only != "time":
        measure_memory(options, scan, jpegs)


if __name__ == "__main__":
    main()
