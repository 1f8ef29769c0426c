"""`inspect`, `lidar` and `surround` on a bag, once the extension has checked their flags."""

import json
import os
import re
import signal
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .. import _native
from .._bevformer import BEVDetections, BEVFormer
from .._errors import InputError, TapetumWarning
from .._ptv3 import PTv3, PTv3Output
from ._bag import Bag
from ._clouds import Clouds
from ._frames import UNUSABLE, Frame, Frames
from ._outputs import Write, output
from ._results import Result
from ._samples import INCOMPLETE, Samples
from ._survey import describe

BAD_INPUT = 2


class Stopped(BaseException):
    """By the signal that is its argument."""


def run(job: _native.RecordingJob) -> str:
    def opening(done: int, total: int) -> None:
        job.tally(done, total, "files opened")

    with _stopping_cleanly(job), _warning_through(job), Bag(*job.paths, progress=opening) as bag:
        job.status("Reading the transforms and each topic's first message")
        if job.command == "inspect":
            return json.dumps(describe(bag))
        settings = json.loads(job.settings)
        frames = _frames_for(job, bag, settings)
        Drive(job, frames, settings["knobs"]).run()
    return json.dumps({"exit_code": BAD_INPUT if frames.skipped[UNUSABLE] else 0})


@contextmanager
def _stopping_cleanly(job: _native.RecordingJob) -> Iterator[None]:
    """Removes unfinished files, and then dies of the signal as the other commands do."""

    def stop(number: int, _: object) -> None:
        raise Stopped(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        yield
    except Stopped as stopped:
        job.error("interrupted")
        signal.signal(stopped.args[0], signal.SIG_DFL)
        signal.raise_signal(stopped.args[0])


@contextmanager
def _warning_through(job: _native.RecordingJob) -> Iterator[None]:
    """`inspect` has its warnings in its report."""

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if job.command != "inspect":
            job.warn(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", TapetumWarning)
        warnings.showwarning = show
        yield


def _frames_for(job: _native.RecordingJob, bag: Bag, settings: dict[str, Any]) -> Frames:
    window = {key: settings[key] for key in ("start", "end", "rate") if settings[key] is not None}
    if job.command == "lidar":
        return Clouds(bag, settings["topic"], pose=settings["knobs"].pop("pose"), **window)
    return Samples(bag, os.fsdecode(job.rig) or None, undistort=settings["undistort"], **window)


class Drive:
    """Everything that can be checked is checked before the model is loaded."""

    def __init__(self, job: _native.RecordingJob, frames: Frames, knobs: dict[str, Any]) -> None:
        self._job, self._frames, self._knobs = job, frames, knobs
        self._source = frames.bag.name.encode(errors="replace").decode()
        self._model: Any = None
        self._done, self._rejected = 0, 0
        self._boxes: Counter[str] = Counter()
        self._doubts: set[str] = set()
        self._started = self._seconds = 0.0

    def run(self) -> None:
        job = self._job
        with ExitStack() as stack:
            writers = [stack.enter_context(output(path, self._frames)) for path in job.outputs]
            if job.json:
                writers.append(lambda result: job.print(result.json_line))
            for frame in self._frames:
                self._process(frame, writers)
            if not self._done:
                raise InputError(self._why_nothing())
        if skipped := self._skipped():
            job.warn(f"frames skipped: {skipped}")
        if self._rejected:
            job.warn(f"{self._rejected} of {self._done} clouds had too few voxels for a result")
        if not job.json and not (job.quiet and job.outputs):
            job.print(self._summary())

    def _process(self, frame: Frame, writers: list[Write]) -> None:
        if self._model is None:
            self._load()
            self._started = time.perf_counter()
            self._job.tally(0, self._frames.expected, "frames")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", TapetumWarning)
                found = self._model(**frame.arguments, **self._knobs)
        except InputError as error:
            self._frames.skip(UNUSABLE, frame.log_time_ns, error)
            return
        self._review(found)
        result = Result(self._source, frame, found)
        for write in writers:
            write(result)
        self._boxes.update(box.name for box in result.boxes)
        self._done += 1
        self._seconds = time.perf_counter() - self._started
        total = max(self._frames.expected, self._done)
        left = round((total - self._done) * self._seconds / self._done)
        self._job.tally(self._done, total, f"frames, {left // 60}:{left % 60:02} left")

    def _load(self) -> None:
        job = self._job
        is_lidar = job.command == "lidar"
        job.status("Loading the model")
        # On the command line, -m comes before the variable.
        if job.names_model:
            os.environ.pop("PTV3_WEIGHTS_DIR" if is_lidar else "BEVFORMER_WEIGHTS_DIR", None)
        self._model = object.__new__(PTv3 if is_lidar else BEVFormer)
        self._model._adopt(job.load_ptv3() if is_lidar else job.load_bevformer())

    def _review(self, found: PTv3Output | BEVDetections) -> None:
        """Doubts come again with every frame, differing only in their numbers."""
        if isinstance(found, BEVDetections):
            doubts = _native.calibration_warnings(found._scene) if found._scene else []
        else:
            doubts = list(found.meta["warnings"])
            if "rejected" in found.meta:
                self._rejected += 1
                doubts.append(f"{found.meta['rejected']}; --min-voxels 0 labels it anyway")
        for doubt in doubts:
            if (gist := re.sub(r"-?\d[\d.e+-]*", "", doubt)) not in self._doubts:
                self._doubts.add(gist)
                self._job.warn(doubt)

    def _skipped(self) -> str:
        return ", ".join(f"{count} {why}" for why, count in self._frames.skipped.items())

    def _why_nothing(self) -> str:
        if not self._frames.skipped:
            return f"{self._frames.topic!r} has no message between --start and --end"
        problem = f"no frame could be used ({self._skipped()})"
        if self._frames.skipped[INCOMPLETE]:
            return f"{problem}; if the cameras' stamps differ more, raise tolerance_s in the rig"
        return f"{problem}; {self._frames.bag.warnings[-1]}"

    def _summary(self) -> str:
        info, rate = self._model.info, self._frames.rate
        lines = [
            f"{self._source}: {self._done} frames{f' at up to {rate:g} Hz' if rate else ''}; "
            f"{1000 * self._seconds / self._done:.0f} ms each in {info['precision']}",
            *([f"  skipped: {self._skipped()}"] if self._frames.skipped else []),
            *(f"  {name}: {count} boxes" for name, count in self._boxes.most_common()),
            *(f"Saved {path}" for path in self._job.outputs),
        ]
        return "".join(f"{line if line.isprintable() else ascii(line)}\n" for line in lines)
