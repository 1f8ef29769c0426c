"""Where things are, and how the tests start other processes."""

import os
import re
import resource
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PACKAGE = BUILD / "python"
EXAMPLES = ROOT / "examples"


def run(*command, env=None, check=True, timeout=300, **options):
    """`env` adds variables; a value of None removes one."""
    variables = {**os.environ, **(env or {})}
    done = subprocess.run(
        list(map(str, command)),
        env={name: str(value) for name, value in variables.items() if value is not None},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        check=False,
        **options,
    )
    if check:
        assert done.returncode == 0, f"exit code {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def confine(most_bytes=1 << 29, process=0):
    """Caps a process's memory, and gives it ten seconds of processor time."""
    resource.prlimit(process, resource.RLIMIT_DATA, (most_bytes, most_bytes))
    resource.prlimit(process, resource.RLIMIT_CPU, (10, 10))


def python(*arguments, env=None, **options):
    return run(sys.executable, *arguments, env={"PYTHONPATH": PACKAGE, **(env or {})}, **options)


def script(text, *arguments, **options):
    return python("-c", textwrap.dedent(text), *arguments, **options)


def snippets(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found, f"{page} has no {language}"
    return found


def oracles_python():
    if "TAPETUM_ORACLES" not in os.environ:
        pytest.skip("TAPETUM_ORACLES must name a Python with PyTorch, as scripts/test --full does")
    return os.environ["TAPETUM_ORACLES"]


def assert_shows_the_cat(picture):
    """`picture` is cat.jpg with the mask for a click at 220,150 drawn on it."""
    drawn, photo = (np.asarray(Image.open(p), int) for p in (picture, EXAMPLES / "cat.jpg"))
    tinted = np.abs(drawn - photo).max(axis=2) > 8
    assert tinted[120:180, 190:250].mean() > 0.9
    assert not tinted[5:25, 425:445].any()


def assert_gets_on_with_neighbours(package, model, workplace, order):
    """`package` is the folder that holds `tapetum`. PyTorch is the oracles', and OpenCV ours."""
    path = os.pathsep.join([str(package), sysconfig.get_path("platlib")])
    env = {"PYTHONPATH": path, "ORT_DISABLE_TELEMETRY": 1}
    program = Path(__file__).with_name("neighbours.py")
    done = run(oracles_python(), program, model, *order.split(), env=env, cwd=workplace)
    assert done.stdout == "together\n"
