"""Usage: on_cluster.py MODELS EXAMPLES. test_with_others.py runs it, away from any network."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import ray
from PIL import Image
from ray.cluster_utils import Cluster

import tapetum.ray
from tapetum import BEVFormer, InputError, PTv3, Sam, load_sample
from tapetum.ray import plan_actors

MODELS, EXAMPLES = map(Path, sys.argv[1:])
PHOTOS = 160


def check_plans():
    assert plan_actors([1]) == (1, 1, 0)
    assert plan_actors([2, 1]) == (1, 2, 2)
    assert plan_actors([16] * 4) == (7, 8, 8)
    assert plan_actors([4, 4], threads=2) == (3, 2, 2)
    with pytest.raises(InputError, match="no room"):
        plan_actors([4], threads=4)


def working_actors():
    for process in psutil.Process().children(recursive=True):
        try:
            if "_ModelActor" in " ".join(process.cmdline()):
                yield process
        except psutil.Error:
            continue


def check_annotate_survives_a_killed_worker(address):
    Path("photos").mkdir()
    for number in range(PHOTOS):
        Image.open(EXAMPLES / "cat.jpg").resize((200 + number, 150)).save(f"photos/{number}.jpg")
    Path("photos/broken.jpg").write_text("no photo")
    command = [sys.executable, "-m", "tapetum", "annotate", "photos", "-m", MODELS / "sam3"]
    command += ["--text=car", "--threshold=0", "--threads=1"]
    assert subprocess.run([*command, "-o", "here.json"], check=False).returncode == 2

    journal = Path("there.json.journal")

    def journalled():
        return journal.read_bytes().count(b"\n") - 1 if journal.exists() else 0

    with subprocess.Popen([*command, "-o", "there.json", "--ray", address]) as driver:
        while journalled() < 1 and driver.poll() is None:
            time.sleep(0.01)
        # Held still, the driver cannot finish before its workers die.
        driver.send_signal(signal.SIGSTOP)
        done, victims = journalled(), list(working_actors())
        for victim in victims:
            victim.kill()
        driver.send_signal(signal.SIGCONT)
    print(f"killed {len(victims)} workers after {done} of {PHOTOS} photos")
    assert victims and done < PHOTOS // 2 and driver.returncode == 2
    assert Path("there.json").read_bytes() == Path("here.json").read_bytes()


def untimed(body):
    return {key: value for key, value in body.items() if key != "timing_ms"}


def results(dataset, *keys):
    rows = sorted(dataset.take_all(), key=lambda row: [row[key] for key in keys])
    return [row["error"] or untimed(json.loads(row["result"])) for row in rows]


def check_images():
    paths = [str(Path(f"photos/{name}.jpg").resolve()) for name in (0, 1, "broken")]
    rows = ray.data.from_items([{"path": path} for path in paths])
    load = {"model_id": MODELS / "miniature"}
    *found, error = results(tapetum.ray.segment(rows, load=load, points=[[9, 9]]), "path")
    sam = Sam.from_pretrained(**load)
    assert found == [untimed(sam(path, points=[[9, 9]]).to_dict("rle")) for path in paths[:2]]
    assert "broken.jpg" in error


def check_clouds():
    path = str(Path("scan.npy").resolve())
    np.save(path, np.random.default_rng(0).uniform([-9, -9, -1, 0], [9, 9, 2, 255], (400, 4)))
    load = {"model_id": MODELS / "ptv3"}
    # A read task, which needs the CPU that the actors leave.
    rows = ray.data.range(2).map(lambda row: {**row, "path": path})
    expected = untimed(PTv3.from_pretrained(**load)(path, min_voxels=0).to_dict())
    assert results(tapetum.ray.label_clouds(rows, load=load, min_voxels=0), "id") == [expected] * 2


def check_streams():
    frames = [str(EXAMPLES / f"surround/synthetic_6cam{end}.json") for end in ("", "_next")]
    load = {"model_id": MODELS / "bevformer"}
    model = BEVFormer.from_pretrained(**load)
    expected = [model(**load_sample(frame)).to_dict()["detections"] for frame in frames]
    # The second drive would inherit the first one's history, if its actor kept that.
    drives = [{"drive": 0, "samples": frames[:1]}, {"drive": 1, "samples": frames}]
    rows = ray.data.from_items(drives, override_num_blocks=1)
    found = results(tapetum.ray.detect_streams(rows, load=load), "drive", "frame")
    assert [body["detections"] for body in found] == expected[:1] + expected
    assert [body["meta"]["stream"]["fresh"] for body in found] == [True, True, False]


def main():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "it must have only loopback"
    assert (Path(os.environ["HOME"]) / "ray_bootstrap_config.yaml").is_file()
    check_plans()
    cluster = Cluster()
    try:
        node = {"node_ip_address": "127.0.0.1", "object_store_memory": 200 << 20}
        cluster.add_node(num_cpus=1, include_dashboard=False, **node)
        cluster.add_node(num_cpus=2, **node)
        check_annotate_survives_a_killed_worker(cluster.address)
        ray.init(cluster.address)
        check_images()
        check_clouds()
        check_streams()
    finally:
        ray.shutdown()
        cluster.shutdown()
    print("all as on one machine")


if __name__ == "__main__":
    main()
