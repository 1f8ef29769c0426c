"""Ray and Ultralytics, which have an environment of their own.

Both would call out, so each runs with a home of its own, in a network that has only loopback.
"""

from pathlib import Path
from sys import executable

import pytest
from PIL import Image
from places import EXAMPLES, PACKAGE, run

pytestmark = pytest.mark.slow

ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]
LOAD_WITH_ULTRALYTICS = """
import sys
from ultralytics import settings
settings.update(sync=False)
from ultralytics.data import utils
from ultralytics.data.dataset import YOLODataset
utils.check_font = lambda *_: None  # It would download one.
data = utils.check_det_dataset(sys.argv[1], autodownload=False)
for split in ("train", "val"):
    dataset = YOLODataset(data[split], data=data, task="segment", imgsz=64, augment=False)
    assert dataset[0]["masks"].any()
    print("loaded", split, len(dataset), sum(len(each["segments"]) for each in dataset.labels))
print(data["names"])
"""


@pytest.fixture
def isolated_python(tmp_path):
    if run(*ISOLATED, "true", check=False).returncode != 0:
        pytest.skip("needs unshare and ip, and leave to make a network namespace")
    home = tmp_path / "home"
    home.mkdir()
    # Without this file, Ray asks the clouds' metadata services where it is.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    env = {
        "HOME": home,
        "PYTHONPATH": PACKAGE,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
        "RAY_USAGE_STATS_ENABLED": 0,
        "YOLO_CONFIG_DIR": home,
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
    }
    return lambda *words: run(*ISOLATED, executable, *words, env=env, cwd=tmp_path, timeout=600)


def test_ultralytics_loads_the_yolo_set(isolated_python, native_command, miniature, tmp_path):
    for split in ("train", "valid"):
        for kind in ("images", "labels"):
            (tmp_path / "in" / split / kind).mkdir(parents=True)
        for name in ("cat", "coffee"):
            photo = Image.open(EXAMPLES / f"{name}.jpg").resize((90, 60))
            photo.save(tmp_path / f"in/{split}/images/{name}.jpg")
        (tmp_path / f"in/{split}/labels/cat.txt").write_text("0 .5 .5 .4 .4\n1 .3 .3 .5 .5\n")
    (tmp_path / "in/data.yaml").write_text("names: [cat, 'no']\n")
    flags = ["--boxes-from=in/data.yaml", "--format=yolo", "-o", "out", "-m", miniature]
    run(native_command, "annotate", "in", *flags, cwd=tmp_path)
    printed = isolated_python("-c", LOAD_WITH_ULTRALYTICS, tmp_path / "out/data.yaml").stdout
    for line in ("loaded train 2 2", "loaded val 2 2", "{0: 'cat', 1: 'no'}"):
        assert line in printed


def test_two_ray_nodes(isolated_python, miniature):
    isolated_python("-m", "ray.scripts.scripts", "get-auth-token", "--generate")
    program = Path(__file__).with_name("on_cluster.py")
    assert "all as on one machine" in isolated_python(program, miniature.parent, EXAMPLES).stdout
