"""Installing with pip, into clean environments outside the checkout."""

import re
import sys
import zipfile
from pathlib import Path

import pytest
from mock_hub import serving
from places import EXAMPLES, ROOT, assert_gets_on_with_neighbours, assert_shows_the_cat, run

# What every manylinux system has.
SYSTEM_LIBRARIES = re.compile(r"(ld-linux.*|lib(c|m|z|gcc_s|stdc\+\+|resolv|pthread|dl|rt))\.so")


def install(requirement, folder):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-compile", requirement, timeout=3600)
    return folder / "bin"


def assert_segments(programs, workplace):
    run(programs / "python", EXAMPLES / "segment.py", cwd=workplace)
    assert_shows_the_cat(workplace / "mask.png")
    flags = ("--point", "220,150", "-o", "command.png")
    run(programs / "tapetum", "segment", "cat.jpg", *flags, cwd=workplace)
    assert (workplace / "command.png").read_bytes() == (workplace / "mask.png").read_bytes()


def test_a_missing_library_prints_the_apt_command(tmp_path):
    settings = [f"build-dir={tmp_path}", "cmake.define.CMAKE_DISABLE_FIND_PACKAGE_fmt=ON"]
    pip = (sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", ROOT)
    done = run(*pip, *(f"--config-settings={one}" for one in settings), cwd=tmp_path, check=False)
    assert done.returncode != 0
    (command,) = re.findall(r"sudo apt-get install (.*)", done.stdout + done.stderr)
    # Of a line's alternatives, the last is the one that every release has.
    listed = re.findall(r"[a-z][^|\s]*-dev$", (ROOT / "requirements/apt.txt").read_text(), re.M)
    needed = {*listed, "g++", "pkg-config", "python3-dev"} - {"libgmock-dev", "libgtest-dev"}
    assert set(command.split()) == needed, "pyproject.toml must follow requirements/apt.txt"


@pytest.mark.slow
def test_pip_installs_the_last_commit(workplace):
    assert_segments(install(f"git+file://{ROOT}", workplace / "venv"), workplace)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    env = {"TAPETUM_DIST": tmp_path_factory.mktemp("dist")}
    return Path(run(ROOT / "scripts" / "dist", "wheel", env=env, timeout=3600).stdout.strip())


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("venv"))


@pytest.mark.slow
def test_the_wheel_segments_with_numpy_alone(programs, workplace):
    installed = run(programs / "pip", "freeze").stdout
    assert re.findall(r"^\w+", installed, re.M) == ["numpy", "tapetum"]
    assert_segments(programs, workplace)


@pytest.mark.slow
def test_the_wheel_loads_none_of_our_libraries_from_the_system(programs, miniature, workplace):
    code = """
import pathlib, numpy
mapped = lambda: {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
before = mapped()
import tapetum
tapetum.Sam.from_pretrained("org/name")("cat.jpg", points=[1, 1]).plot().save("a.webp")
print(*(path for path in mapped() - before if "lib-dynload" not in path))
"""
    with serving({path.name: path.read_bytes() for path in miniature.iterdir()}, workplace) as hub:
        loaded = run(programs / "python", "-c", code, env=hub.env, cwd=workplace).stdout.split()
    assert any("tapetum.libs/libcurl" in path for path in loaded)
    outside = [Path(path).name for path in loaded if not path.startswith(str(programs.parent))]
    assert [name for name in outside if not SYSTEM_LIBRARIES.match(name)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "order", ["tapetum onnxruntime cv2 torch", "torch cv2 onnxruntime tapetum"]
)
def test_the_wheel_beside_pytorch_opencv_and_onnx_runtime(programs, miniature, workplace, order):
    (package,) = programs.parent.glob("lib/*/site-packages")
    assert_gets_on_with_neighbours(package, miniature, workplace, order)


@pytest.mark.slow
def test_the_wheel_has_its_types_and_notices(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {"tapetum/py.typed", "tapetum/_native.pyi"} <= set(names)
    notices = {Path(name).name for name in names if "/licenses/" in name}
    assert {"LICENSE", "nanobind", "robin-map", "libcli11-dev", "libhwy1", "LGPL-2.1"} <= notices
