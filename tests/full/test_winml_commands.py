"""winml's commands for SlimSAM, with the program renamed, against a hub that has its graphs."""

import hashlib
import json
import shlex

import exports
import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import ROOT
from mock_hub import serving
from PIL import Image
from sam_oracle import EXAMPLES, iou, segment
from test_sam_miniatures import assert_alike, save_miniature

pytestmark = pytest.mark.slow

MODEL = "Xenova/slimsam-77-uniform"
PINNED = "5850ab45f587c112167512ffef949107115e26a0"
RECIPES = ROOT / "recipes" / "Xenova_slimsam-77-uniform" / "cpu" / "cpu"
ROLES = {"image-encoder": "vision_encoder", "prompt-decoder": "prompt_encoder_mask_decoder"}
VARIANTS = ["fp16", "quantized", "int8", "uint8", "q4", "q4f16", "bnb4"]
PRECISIONS = ["fp32", "fp16"]
PHOTO = EXAMPLES / "cat.jpg"
CONFIG_FLAGS = "--task mask-generation --ep cpu --device cpu --no-compile --overwrite --no-color"


@pytest.fixture(scope="module")
def published():
    return exports.export("slimsam")


@pytest.fixture(scope="module")
def files(published):
    found = [path for path in published.rglob("*") if path.is_file()]
    variants = {f"onnx/{stem}_{kind}.onnx": b"-" for stem in ROLES.values() for kind in VARIANTS}
    return {str(path.relative_to(published)): path.read_bytes() for path in found} | variants


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("winml")


@pytest.fixture(scope="module")
def winml(tapetum, files, out):
    with serving(files, out / "home", PINNED) as hub:
        yield lambda line, **options: tapetum(*shlex.split(line), env=hub.env, cwd=out, **options)


@pytest.fixture(scope="module")
def built(winml, out):
    for precision in PRECISIONS:
        for role in ROLES:
            recipe = shlex.quote(str(RECIPES / f"mask-generation_{precision}_config_{role}.json"))
            winml(
                f"build -c {recipe} -m {MODEL} -o build/{precision}_{role} --precision {precision}"
                " --no-compile --no-optimize --no-analyze --rebuild --no-color"
            )
    return out / "build"


def run_in_onnx_runtime(encoder, decoder, pixels, prompts):
    """The decoder's outputs, by name, with default options."""
    first, second = (onnxruntime.InferenceSession(path) for path in (encoder, decoder))
    names = [port.name for port in first.get_outputs()]
    features = dict(zip(names, first.run(None, {first.get_inputs()[0].name: pixels}), strict=True))
    names = [port.name for port in second.get_outputs()]
    return dict(zip(names, second.run(None, features | prompts), strict=True))


def normalised(image):
    levels = (np.asarray(image) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return levels.transpose(2, 0, 1)[None].astype(np.float32)


def test_segment_downloads_only_the_pair_and_then_asks_for_nothing(tapetum, files, tmp_path):
    request = ["segment", PHOTO, "-m", MODEL, "--point", "220,150", "--json"]
    with serving(files, tmp_path, PINNED) as hub:
        first = json.loads(tapetum(*request, env=hub.env).stdout)
        assert sorted(path.rsplit("/", 1)[1] for path in hub.downloads()) == sorted(
            ["config.json", "preprocessor_config.json", *(f"{n}.onnx" for n in ROLES.values())]
        )
        hub.requests.clear()
        again = tapetum(*request, env=hub.env)
        assert (hub.requests, again.stderr) == ([], "")
    offline = json.loads(tapetum(*request, "--offline", env=hub.env).stdout)
    assert (first["revision"], first["results"]) == (PINNED, offline["results"])


def test_config_of_a_checkpoint_fetches_no_weights(tapetum, tmp_path):
    files = {"config.json": b'{"model_type": "sam"}', "model.safetensors": b"-"}
    line = f"config -m facebook/sam-vit-base {CONFIG_FLAGS} --precision fp32 -o out/sam.json"
    with serving(files, tmp_path, "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f") as hub:
        tapetum(*line.split(), env=hub.env, cwd=tmp_path)
        assert len(hub.downloads()) == 1
    assert {path.name for path in (tmp_path / "out").iterdir()} == {f"sam_{r}.json" for r in ROLES}


@pytest.mark.parametrize("precision", PRECISIONS)
def test_config_writes_the_shipped_recipes(winml, out, precision):
    winml(f"config -m {MODEL} {CONFIG_FLAGS} --precision {precision} -o recipes/slimsam.json")
    for role in ROLES:
        shipped = RECIPES / f"mask-generation_{precision}_config_{role}.json"
        assert (out / "recipes" / f"slimsam_{role}.json").read_text() == shipped.read_text()


def test_manifests_name_their_sources(built, files):
    for role, stem in ROLES.items():
        manifest = json.loads((built / f"fp16_{role}" / "build_manifest.json").read_text())
        digest = hashlib.sha256(files[f"onnx/{stem}.onnx"]).hexdigest()
        assert (manifest["revision"], manifest["sources"][f"{stem}.onnx"]) == (PINNED, digest)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_artifacts_give_the_published_masks_in_both_runtimes(
    tapetum, published, built, tmp_path, precision
):
    image = Image.open(PHOTO).resize((1024, 1024))
    prompts = {
        "input_points": np.float32([[[[500, 375]]]]),
        "input_labels": np.int64([[[1]]]),
    }

    def logits_from(*graphs):
        found = run_in_onnx_runtime(*graphs, normalised(image), prompts)
        return found["pred_masks"][0, 0, found["iou_scores"].argmax()]

    expected = logits_from(*(published / "onnx" / f"{stem}.onnx" for stem in ROLES.values()))
    assert 0.01 < (expected > 0).mean() < 0.99
    encoder, decoder = (built / f"{precision}_{role}" / "model.onnx" for role in ROLES)
    theirs = logits_from(encoder, decoder)
    click = [{"points": [[500, 375]], "labels": [1]}]
    roles = f"image-encoder={encoder}", "-m", f"prompt-decoder={decoder}"
    [[ours]] = segment(tapetum, roles[0], image, click, tmp_path, *roles[1:])
    assert iou(ours.logits > 0, theirs > 0) >= 0.999
    assert iou(theirs > 0, expected > 0) >= (0.993 if precision == "fp16" else 0.999)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_eval_and_analyze(winml, built, out, precision):
    image = Image.open(PHOTO)
    truth = np.zeros(image.size[::-1], np.uint8)
    truth[50:250, 100:350] = 255
    for kind, picture in {"images": image, "masks": Image.fromarray(truth)}.items():
        folder = out / "dataset" / "train" / kind
        folder.mkdir(parents=True, exist_ok=True)
        for index in range(6):
            picture.save(folder / f"{index}.png")
    graphs = " ".join(f"-m {role}=build/{precision}_{role}/model.onnx" for role in ROLES)
    winml(
        f"eval {graphs} --model-id {MODEL} --task mask-generation --ep cpu --device cpu"
        f" --precision {precision} --dataset dataset"
        " --dataset-revision db120bb5c18c146a8fbd2160f7575a288269fe7d --split train --samples 5"
        " --no-shuffle --no-streaming --column prompt_mode=point --output eval.json --overwrite"
        " --no-color"
    )
    metrics = json.loads((out / "eval.json").read_text())["metrics"]
    assert (metrics["num_samples"], metrics["num_skipped"]) == (5, 0)
    assert 0 < metrics["mIoU"] < metrics["dice"] < 1

    for role in ROLES:
        graph = f"build/{precision}_{role}/model.onnx"
        done = winml(
            f"analyze --model {graph} --ep all --device all --output analyze_{role}.json"
            " --overwrite --format json --no-color",
            check=False,
        )
        # 1 says that some back end is missing.
        assert done.returncode in (0, 1), done.stderr
        report = json.loads((out / f"analyze_{role}.json").read_text())
        assert report["metadata"]["total_operators"] == len(onnx.load(out / graph).graph.node)


@pytest.mark.parametrize("name", ["sam, odd", "sam2"])
def test_a_checkpoints_artifact_gives_its_masks_in_both_runtimes(tapetum, tmp_path, name):
    oracle = save_miniature(name, tmp_path / "checkpoint")
    tapetum("build", "-m", tmp_path / "checkpoint", "-o", tmp_path / "built")
    side = oracle.model.config.prompt_encoder_config.image_size
    image = Image.open(PHOTO).resize((side, side))
    cases = oracle.view(image).cases(inside=(0.4, 0.6), outside=(0.9, 0.1), box=(0.1, 0.2, 0.7, 1))
    ours = segment(tapetum, tmp_path / "built", image, [p for p, _ in cases.values()], tmp_path)
    for (kind, (_, theirs)), (answer,) in zip(cases.items(), ours, strict=True):
        assert_alike(answer, theirs, kind)

    prompt, expected = cases["box"]
    prompts = {
        "point_coords": np.float32(prompt["box"]).reshape(1, 2, 2),
        "point_labels": np.float32([[2, 3]]),
        "mask_input": np.zeros((1, 1, *expected.logits.shape), np.float32),
        "has_mask_input": np.float32([0]),
    }
    graphs = [tmp_path / "built" / f"{role}_model.onnx" for role in ROLES]
    for graph in graphs:
        onnx.checker.check_model(graph, full_check=True)
    found = run_in_onnx_runtime(*graphs, normalised(image), prompts)
    # SAM 2 may pass over its single mask, so the oracle's is whichever has its score.
    chosen = np.abs(found["iou_predictions"][0] - expected.score).argmin()
    np.testing.assert_allclose(found["low_res_masks"][0, chosen], expected.logits, atol=1e-3)
