"""Time and memory for each kind of input, at a usual size and at ten times that.

Run it through scripts/bench --growth. The models are miniatures, whose own cost hides nothing.
"""

import argparse
import json
import math
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image
from processes import HERE, Command, measured, run
from safetensors.numpy import save_file

PHOTO = HERE.parent / "examples/coffee.jpg"
FACTOR = 10


class Work:
    """Writes one case's inputs into a folder, and gives the arguments that read them."""

    def __init__(self, folder: Path, models: Path) -> None:
        self.folder = folder
        self.models = models
        self.random = np.random.default_rng(0)

    def model(self, name: str = "miniature") -> str:
        return f"--model={self.models / name}"

    def write_json(self, name: str, value: object) -> Path:
        (self.folder / name).write_text(json.dumps(value))
        return self.folder / name

    def photo(self, megapixels: float) -> Path:
        height = round(math.sqrt(megapixels * 1e6 / 1.5))
        path = self.folder / "photos/0.jpg"
        path.parent.mkdir()
        Image.open(PHOTO).resize((height * 3 // 2, height)).save(path, quality=92)
        return path

    def corners(self, count: int) -> list[list[int]]:
        corners: list[list[int]] = self.random.integers(0, 150, (count, 2)).tolist()
        return corners

    def click(self, megapixels: int, *flags: str | Path) -> Command:
        return ["segment", self.photo(megapixels), "--point=500,500", self.model(), *flags]

    def overlay(self, megapixels: int) -> Command:
        return self.click(megapixels, "-o", self.folder / "out/overlay.jpg")

    def polygons(self, megapixels: int) -> Command:
        return self.click(megapixels, "--mask-format=polygon")

    def prompts(self, prompts: list[object], model: str = "miniature") -> Command:
        listed = self.write_json("prompts.json", prompts)
        return ["segment", PHOTO, "--prompts", listed, self.model(model)]

    def boxes(self, count: int) -> Command:
        return self.prompts([{"box": [x, y, x + 99, y + 99]} for x, y in self.corners(count)])

    def points(self, count: int) -> Command:
        return self.prompts([{"points": self.corners(count)}])

    def phrases(self, count: int) -> Command:
        return self.prompts([{"text": f"cup {number}"} for number in range(count)], "sam3")

    def search(self, clicks: int) -> list[str]:
        # No mask is dropped for its score, so that all reach the search for duplicates.
        lenient = ["--pred-iou-thresh=0", "--stability-score-thresh=0"]
        return ["--everything", f"--points-per-side={round(math.sqrt(clicks))}", *lenient]

    def everything(self, clicks: int) -> Command:
        return ["segment", PHOTO, *self.search(clicks), self.model()]

    def annotate(self, *flags: str | Path) -> Command:
        output = self.folder / "out/labels.json"
        return ["annotate", self.folder / "photos", *flags, self.model(), "-o", output]

    def tiles(self, megapixels: int) -> Command:
        self.photo(megapixels)
        return self.annotate(*self.search(9), "--tile=512")

    def coco(self, photos: int, objects: int) -> Path:
        first = self.photo(0.1)
        width, height = Image.open(first).size
        for number in range(1, photos):
            shutil.copy(first, first.with_stem(str(number)))
        images = [
            {"id": number, "file_name": f"{number}.jpg", "width": width, "height": height}
            for number in range(photos)
        ]
        annotations = [
            {"id": number, "image_id": number % photos, "category_id": 1, "bbox": [x, y, 99, 99]}
            | {"segmentation": [[x, y, x + 99, y, x + 99, y + 99]]}
            for number, (x, y) in enumerate(self.corners(objects))
        ]
        categories = [{"id": 1, "name": "cup"}]
        whole = {"images": images, "annotations": annotations, "categories": categories}
        return self.write_json("photos/coco.json", whole)

    def folder_of_photos(self, count: int) -> Command:
        return self.annotate("--boxes-from", self.coco(count, count))

    def crowded_photo(self, count: int) -> Command:
        return self.annotate("--boxes-from", self.coco(1, count))

    def evaluation(self, objects: int) -> Command:
        return ["eval", "--dataset", self.coco(objects // 5, objects), self.model()]

    def cloud(self, count: int) -> Command:
        """Ever more returns from the same surfaces, as text, which is the slowest form."""
        surfaces = self.random.uniform([-3, -3, 0, 0], [3, 3, 1, 255], (2000, 4))
        header = (
            "VERSION 0.7\nFIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\n"
            f"WIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA ascii"
        )
        path = self.folder / "scan.pcd"
        np.savetxt(path, self.random.choice(surfaces, count), "%.3f", header=header, comments="")
        outputs = [f"--output={self.folder / 'out' / name}" for name in ("a.pcd", "a.png")]
        return ["lidar", path, "--min-voxels=0", self.model("ptv3"), *outputs]

    def graph(self, nodes: int) -> Path:
        """A chain of residual blocks."""
        steps = [
            step
            for at in range(nodes // 4)
            for step in (
                helper.make_node("LayerNormalization", [f"x{at}", "scale"], [f"n{at}"]),
                helper.make_node("MatMul", [f"n{at}", f"w{at}"], [f"p{at}"]),
                helper.make_node("Relu", [f"p{at}"], [f"r{at}"]),
                helper.make_node("Add", [f"r{at}", f"x{at}"], [f"x{at + 1}"]),
            )
        ]
        weights = {f"w{at}": self.random.random((8, 8), np.float32) for at in range(nodes // 4)}
        weights["scale"] = np.ones(8, np.float32)
        first, last = (
            helper.make_tensor_value_info(f"x{at}", onnx.TensorProto.FLOAT, [4, 8])
            for at in (0, nodes // 4)
        )
        constants = [numpy_helper.from_array(array, name) for name, array in weights.items()]
        chain = helper.make_graph(steps, "chain", [first], [last], constants)
        path = self.folder / "chain.onnx"
        onnx.save(helper.make_model(chain, opset_imports=[helper.make_opsetid("", 21)]), path)
        return path

    def run_graph(self, nodes: int) -> Command:
        np.save(self.folder / "x.npy", np.ones((4, 8), np.float32))
        return ["run", self.graph(nodes), "--input-data", self.folder / "x.npy"]

    def analyze_graph(self, nodes: int) -> Command:
        return ["analyze", "--model", self.graph(nodes)]

    def checkpoint(self, tensors: int) -> Command:
        path = self.folder / "model.safetensors"
        save_file({f"layer.{number}.weight": np.zeros(4) for number in range(tensors)}, path)
        return ["inspect", path]


class Case(NamedTuple):
    arguments: Callable[[Work, int], Command]
    title: str
    usual: int


CASES = {
    case.arguments.__name__: case
    for case in (
        Case(Work.overlay, "Megapixels, to an overlay", 12),
        Case(Work.polygons, "Megapixels, to polygons", 12),
        Case(Work.boxes, "Boxes in a photo", 100),
        Case(Work.points, "Points in a prompt", 25),
        Case(Work.phrases, "Phrases", 6),
        Case(Work.everything, "Clicks of `--everything`", 1024),
        Case(Work.tiles, "Megapixels in tiles", 4),
        Case(Work.folder_of_photos, "Photos for `annotate`", 1000),
        Case(Work.crowded_photo, "Boxes in a photo for `annotate`", 100),
        Case(Work.evaluation, "Objects for `eval`", 1000),
        Case(Work.cloud, "Points in a cloud", 200_000),
        Case(Work.run_graph, "Nodes for `run`", 5000),
        Case(Work.analyze_graph, "Nodes for `analyze`", 5000),
        Case(Work.checkpoint, "Tensors for `inspect`", 2000),
    )
}


def best_of(rounds: int, case: Case, size: int, tapetum: Path, models: Path) -> tuple[float, float]:
    """The least seconds, and that run's peak MiB."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command: Command = [tapetum, *case.arguments(Work(folder, models), size), "--json", "-q"]
        runs = []
        for _ in range(rounds):
            (folder / "out").mkdir()
            runs.append(measured(command)[1:])
            shutil.rmtree(folder / "out")
        return min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench --growth")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--only", action="append", choices=CASES)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    print(f"| Input | Usual size | Seconds | At {FACTOR} times | Peak MiB | At {FACTOR} times |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as models:
        run([options.build / "src/server/write_miniatures", models])
        for case in (CASES[name] for name in options.only or CASES):
            (seconds, peak), (later, higher) = (
                best_of(options.rounds, case, size, options.build / "tapetum", Path(models))
                for size in (case.usual, FACTOR * case.usual)
            )
            figures = f"{seconds:.2f} | {later:.2f} | {peak:,.0f} | {higher:,.0f}"
            print(f"| {case.title} | {case.usual:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
