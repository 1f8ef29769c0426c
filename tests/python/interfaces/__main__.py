"""Adds today's facts to the pins. It never drops one."""

import tempfile
from pathlib import Path

from places import BUILD, run

from . import KINDS, current, path_of, pinned

with tempfile.TemporaryDirectory() as models:
    run(BUILD / "src/server/write_miniatures", models)
    for kind in KINDS:
        pins = pinned(kind)
        for subject, facts in current(kind, Path(models)).items():
            pins[subject] = pins.get(subject, set()) | facts
        lines = (f"{subject}: {' '.join(sorted(pins[subject]))}\n" for subject in sorted(pins))
        path_of(kind).write_text("".join(lines))
