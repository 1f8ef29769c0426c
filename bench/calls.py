"""Times whole calls of `tapetum segment`, from a photo's file to the mask for one click."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

from cases import DEFAULT_ENCODER
from PIL import Image
from processes import HERE, Command, run, say
from report import Photo, Scaling, Start
from rig import Rig

PRECISIONS = ["auto", "fp32"]
COFFEE = HERE.parent / "examples/coffee.jpg"
CLICK = (290, 200)
ENLARGEMENT = 7.1
"""Makes its 600x400 pixels 12.1 million."""


def segment(precision: str, rig: Rig, threads: int = 0, scale: float = 1) -> Command:
    point = ",".join(str(round(coordinate * scale)) for coordinate in CLICK)
    return [*rig.command("segment", DEFAULT_ENCODER.model, precision, threads), "--point", point]


def warm_calls(command: Command, photo: Path, count: int) -> list[Any]:
    """The results of one process, less its first."""
    lines = run([*command, *[photo] * (count + 1)]).splitlines()
    return [json.loads(line) for line in lines[1:]]


def totals(results: list[Any]) -> list[float]:
    return [result["timing_ms"]["total"] for result in results]


def setting_of(precision: str, result: Any) -> str:
    return f"Default ({result['precision']})" if precision == "auto" else precision


def cold_call_ms(command: Command) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        run([*command, COFFEE, "--draw=mask", "-o", Path(folder) / "mask.png"])
        return (time.perf_counter() - start) * 1000


def time_start(precision: str, rig: Rig) -> Start:
    say(f"Starting in {precision}")
    command, tries = segment(precision, rig), rig.iterations or 5
    # These come first, since they download the weights if need be.
    warm = warm_calls(command, COFFEE, tries)
    cold_ms = [cold_call_ms(command) for _ in range(tries)]
    return Start(setting=setting_of(precision, warm[0]), cold_ms=cold_ms, warm_ms=totals(warm))


def time_threads(precision: str, rig: Rig) -> Scaling:
    say(f"One thread and two in {precision}")
    results: dict[int, list[Any]] = {1: [], 2: []}
    for _ in range(rig.rounds):
        for threads, found in results.items():
            command = [*segment(precision, rig, threads), "--return-logits"]
            found += warm_calls(command, COFFEE, rig.iterations or 2)
    first, *others = results[1] + results[2]
    return Scaling(
        setting=setting_of(precision, first),
        one_thread_ms=totals(results[1]),
        two_threads_ms=totals(results[2]),
        identical=all(other["results"] == first["results"] for other in others),
    )


def time_large_photo(precision: str, rig: Rig) -> Photo:
    say(f"A 12-megapixel photo in {precision}")
    small = Image.open(COFFEE)
    size = [round(side * ENLARGEMENT) for side in small.size]
    with tempfile.TemporaryDirectory() as folder:
        photo = Path(folder) / "large.jpg"
        small.resize(size, Image.Resampling.LANCZOS).save(photo, quality=95)
        results = warm_calls(segment(precision, rig, scale=ENLARGEMENT), photo, rig.iterations or 3)
    best = min(results, key=lambda result: result["timing_ms"]["total"])
    return Photo(setting=setting_of(precision, best), timing_ms=best["timing_ms"])
