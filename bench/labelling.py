"""`segment --everything` beside transformers' pipeline, and what `annotate` adds to a model's time.

Run it through scripts/bench --labelling.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from processes import Command, measured, run, run_json, say

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
MODEL = "facebook/sam2.1-hiera-tiny"
# The pipeline's grid is wrong on photos that are not square.
SQUARE = EXAMPLES / "astronaut.jpg"
LEAST_SCORE = 0.8


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder

    def tapetum(self, *arguments: str | Path) -> Command:
        return [self.options.tapetum, *arguments, f"--threads={self.options.threads}", "--json"]

    def everything(self, photo: Path, precision: str) -> tuple[list[Any], float, float]:
        flags = [f"--points-per-side={self.options.side}", f"--precision={precision}"]
        command = self.tapetum("segment", photo, "--everything", "--output-mode=coco_rle", *flags)
        output, seconds, peak = measured(command)
        return json.loads(output)["records"], seconds, peak

    def peer(self) -> Callable[[], Any]:
        import torch
        from transformers import pipeline

        torch.set_num_threads(self.options.threads)
        weights = run([self.options.tapetum, "pull", MODEL, "-q"]).strip()
        generator = pipeline("mask-generation", model=weights, device="cpu")
        with torch.inference_mode():
            features = generator.model.get_image_embeddings(torch.zeros(1, 3, 1024, 1024))

            def seconds_for(batch: int) -> float:
                start = time.perf_counter()
                for _ in range(16 // batch):
                    points = torch.rand(1, batch, 1, 2) * 1024
                    generator.model(image_embeddings=features, input_points=points)
                return time.perf_counter() - start

            seconds_for(16)
            batch = min((1, 4, 16), key=seconds_for)
        say(f"transformers is quickest with batches of {batch}")
        settings = {"points_per_crop": self.options.side, "pred_iou_thresh": LEAST_SCORE}
        return lambda: generator(str(SQUARE), points_per_batch=batch, **settings)["masks"]

    def race(self) -> None:
        from pycocotools import mask as coco

        peer = self.peer()
        best: dict[str, float] = {}
        masks: dict[str, list[Any]] = {}
        for name in ["fp32", "transformers", "auto"] * self.options.rounds:
            if name == "transformers":
                start = time.perf_counter()
                found = peer()
                seconds = time.perf_counter() - start
                masks[name] = [coco.encode(np.asfortranarray(each, np.uint8)) for each in found]
            else:
                records, seconds, _ = self.everything(SQUARE, name)
                masks[name] = [record["segmentation"] for record in records]
            say(f"{name}: {seconds:.1f} s")
            best[name] = min(best.get(name, seconds), seconds)
        print("| Everything | Seconds | Ratio | Masks | transformers' masks matched at IoU 0.95 |")
        print("|---|--:|--:|--:|--:|")
        theirs = masks["transformers"]
        for name in ("transformers", "fp32", "auto"):
            matched = (coco.iou(masks[name], theirs, [0] * len(theirs)).max(axis=0) >= 0.95).sum()
            ratio = best["transformers"] / best[name]
            print(f"| {name} | {best[name]:.1f} | {ratio:.1f} | {len(masks[name])} | {matched} |")

    def large(self) -> None:
        photo = self.folder / "large.jpg"
        Image.open(EXAMPLES / "coffee.jpg").resize((4240, 2832)).save(photo, quality=92)
        records, seconds, peak = self.everything(photo, "auto")
        print(f"12 megapixels: {len(records)} masks in {seconds:.1f} s, peak {peak:.0f} MiB")

    def copies(self, count: int, size: tuple[int, int]) -> Path:
        """A YOLO set with four boxes on each photo."""
        folder = self.folder / f"{count}-of-{size[0]}"
        folder.mkdir()
        Image.open(EXAMPLES / "coffee.jpg").resize(size).save(self.folder / "one.jpg", quality=92)
        boxes = "".join(f"0 {x} {y} 0.5 0.5\n" for x in (0.25, 0.75) for y in (0.25, 0.75))
        for number in range(count):
            shutil.copy(self.folder / "one.jpg", folder / f"{number}.jpg")
            (folder / f"{number}.txt").write_text(boxes)
        return folder

    def annotate(self, folder: Path, boxes: Path, *flags: str | Path) -> Command:
        output = Path(tempfile.mkdtemp(dir=self.folder)) / "labels.json"
        return self.tapetum("annotate", folder, "--boxes-from", boxes, "-o", output, "-q", *flags)

    def throughput(self) -> None:
        count = self.options.photos
        folder = self.copies(count, (1200, 800))
        boxes = [f"--box={x},{y},{x + 600},{y + 400}" for x in (0, 600) for y in (0, 400)]
        segment = self.tapetum("segment", *sorted(folder.glob("*.jpg")), *boxes)
        steps = {"networks": ["forward"], "model": ["preprocess", "forward", "postprocess"]}
        times: dict[str, list[float]] = {"networks": [], "model": [], "annotate": []}
        for _ in range(3 * self.options.rounds):
            timings = [json.loads(line)["timing_ms"] for line in run(segment).splitlines()]
            for name, keys in steps.items():
                times[name].append(sum(each[key] for each in timings for key in keys) / count)
            report = run_json(self.annotate(folder, folder))
            times["annotate"].append(1000 * report["seconds"] / count)
            say(", ".join(f"{name} {each[-1]:.0f} ms" for name, each in times.items()))
        whole = min(times["annotate"])
        print(f"annotate: {whole:.0f} ms a photo")
        for name in steps:
            print(f"  {min(times[name]) / whole:.1%} of the rate of the {name} alone")

    def growth(self) -> None:
        """With a miniature model, whose own memory hides nothing."""
        writer = self.options.tapetum.parent / "src/server/write_miniatures"
        subprocess.run([writer, self.folder], check=True)
        model = f"--model={self.folder / 'miniature'}"
        print("| Photos | Peak MiB, from YOLO | From COCO |\n|--:|--:|--:|")
        for count in (100, 1000, 10_000):
            folder = self.copies(count, (96, 64))
            output, _, from_yolo = measured(self.annotate(folder, folder, model))
            first = json.loads(output)
            again = self.annotate(folder, first["output"], model)
            print(f"| {count} | {from_yolo:.1f} | {measured(again)[2]:.1f} |")


def main() -> None:
    sections = ["race", "large", "throughput", "growth"]
    parser = argparse.ArgumentParser(prog="scripts/bench --labelling")
    parser.add_argument("--tapetum", type=Path, required=True)
    parser.add_argument("--only", action="append", choices=sections)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--side", type=int, default=32, help="of the grid of clicks")
    parser.add_argument("--photos", type=int, default=8, help="for the throughput")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for section in options.only or sections:
            getattr(Bench(options, Path(folder)), section)()


if __name__ == "__main__":
    main()
