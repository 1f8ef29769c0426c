"""The keys of the JSON that commands print and routes answer."""

import base64
import json
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import bags
import numpy as np
from PIL import Image
from places import BUILD, EXAMPLES, ROOT, python, run
from serving import serve

FRAME = EXAMPLES / "surround/synthetic_6cam.json"
COMMANDS = {
    "segment": "segment {photo} -m {sam} --point 9,9 --return-logits",
    "segment-png": "segment {photo} -m {sam} --box 1,1,20,20 --mask-format png",
    "segment-polygon": "segment {photo} -m {sam} --point 9,9 --mask-format polygon",
    "segment-everything": "segment {photo} -m {sam} --everything --points-per-side 2 "
    "--pred-iou-thresh 0 --stability-score-thresh 0",
    "segment-text": "segment {photo} -m {models}/sam3 --text cat --threshold 0",
    "lidar": "lidar scan.npy -m {models}/ptv3 --min-voxels 0 --score-threshold 0",
    "surround": "surround {frame} -m {models}/bevformer --score-threshold 0",
    "annotate": "annotate set/images -m {sam} --everything --points-per-side 1 -o labels.json",
    "config": "config -m {sam} -t image-feature-extraction --precision fp16",
    "build": "build -m {sam} --submodel image-encoder -o built",
    "run": "run built/image-encoder_model.onnx --input-data in.npz",
    "perf": "perf -m {sam} --iterations 1 --warmup 1 --op-tracing --image {photo}",
    "eval": "eval -m {sam} --dataset set",
    "compare": "compare -m {sam} --dataset set --precision fp32",
    "analyze": "analyze -m {sam}",
    "check": "check -m {sam} --precision fp32 --iterations 1",
    "inspect-cloud": "inspect scan.npy",
    "inspect-sample": "inspect {frame}",
    "inspect-image": "inspect {photo}",
    "inspect-checkpoint": "inspect {sam}/model.safetensors",
    "inspect-model": "inspect {sam}",
    "inspect-graph": "inspect built/image-encoder_model.onnx",
    "pull": "pull {sam}",
    "sys": "sys",
    "package": "package --container {manifest} --out out --builder none --no-verify --offline",
    "push": "push out --repo me/sam",
}
# What `push` imports in place of huggingface_hub, which tests/full/test_bundles.py has it use.
HUB_CLIENT = """
from unittest.mock import MagicMock
CommitOperationAdd, HfApi = MagicMock(), MagicMock()
HfApi().create_commit().oid = "0" * 40
"""
# Their own keys are data, such as operators' names.
OPEN = re.compile(r"operator_counts|nodes|sources|files|class_counts|.*_(mean|std|min|max)")
# These come and go with the machine.
PASSING = {"reason"}


def note_keys(facts, subject, value):
    if isinstance(value, list):
        for item in value:
            note_keys(facts, subject + "[]", item)
    elif isinstance(value, dict):
        for key in value.keys() - PASSING:
            facts[subject].add(key)
            if not OPEN.fullmatch(key):
                note_keys(facts, f"{subject}.{key}", value[key])


def write_inputs(folder):
    random = np.random.default_rng(0)
    for kind, pixels in {
        "images": random.integers(0, 256, (30, 40, 3), np.uint8),
        "masks": np.pad(np.full((10, 20), 255, np.uint8), 10),
    }.items():
        (folder / "set" / kind).mkdir(parents=True)
        Image.fromarray(pixels).save(folder / "set" / kind / "a.png")
    np.save(folder / "scan.npy", np.float32(random.uniform(-1, 9, (200, 4))))
    np.savez(folder / "in.npz", image=np.zeros((1, 3, 64, 64), np.float32))
    bags.write(folder / "drive", [("/points", bags.T0, bags.cloud(bags.T0, np.ones((1, 4))))])
    (folder / "huggingface_hub.py").write_text(HUB_CLIENT)


def from_commands(models, folder):
    names = {"models": models, "sam": models / "miniature", "photo": "set/images/a.png"}
    names |= {"frame": FRAME, "manifest": ROOT / "bundles/sam/tt-model.yaml"}
    env = {"TAPETUM_PYTHON": sys.executable, "PYTHONPATH": folder, "XDG_STATE_HOME": folder}

    def printed(*words):
        return json.loads(run(BUILD / "tapetum", *words, "--json", cwd=folder, env=env).stdout)

    for subject, line in COMMANDS.items():
        yield subject, printed(*(word.format(**names) for word in line.split()))
    server = printed("serve", "-m", names["sam"], "--port", 0, "--detach")
    yield "stop", printed("stop", server["name"])
    yield "serve-detach", server
    # Only the Python package's command reads bags.
    done = python("-m", "tapetum", "inspect", folder / "drive", "--json")
    yield "inspect-bag", json.loads(done.stdout)
    yield "manifest", json.loads((folder / "built/image-encoder_build_manifest.json").read_text())


def from_routes(models, folder):
    def encoded(path):
        return base64.b64encode(path.read_bytes()).decode()

    image = {"image": encoded(folder / "set/images/a.png")}
    cloud = {"points": {"data": encoded(folder / "scan.npy")}, "min_voxels": 0}
    frame = json.loads(FRAME.read_text()) | {"score_threshold": 0}
    frame["images"] = [
        {"camera": camera, "data": encoded(FRAME.with_name(name))}
        for camera, name in frame["images"].items()
    ]
    lenient = {"points_per_side": 2, "pred_iou_thresh": 0, "stability_score_thresh": 0}
    tensors = [
        {"name": "image", "datatype": "BYTES", "shape": [1], "data": [image["image"]]},
        {"name": "points", "datatype": "FP32", "shape": [1, 1, 2], "data": [9, 9]},
    ]
    requests = {
        "/predict": image | {"prompts": [{"points": [[9, 9]]}]},
        "/embed": image,
        "/everything": image | lenient,
        "/v2/models/miniature/infer": {"id": "1", "inputs": tensors},
        "/models/ptv3/predict": cloud | {"score_threshold": 0},
        "/models/bevformer/predict": frame,
    }
    pages = "/info /health /v1/models /v2 /v2/health/live /v2/health/ready /v2/models/miniature"
    named = [f"--named={name}={models / name}" for name in ("ptv3", "bevformer")]
    with serve(BUILD, "-m", models / "miniature", *named) as server:
        for path in [*requests, *pages.split(), "/models/ptv3/info", "/models/bevformer/info"]:
            reply = server.post(path, requests[path]) if path in requests else server.get(path)
            assert reply.status == 200, reply.body
            yield path, reply.json()
        yield "error", server.post("/predict", {}).json()
        yield "routes", dict.fromkeys(server.get("/openapi.json").json()["paths"])


def now(models):
    facts = defaultdict(set)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        for subject, document in [*from_commands(models, folder), *from_routes(models, folder)]:
            note_keys(facts, subject, document)
    return facts
