"""However a model was exported, it must give its checkpoint's masks, by the same work."""

import json
from collections import Counter
from functools import cache

import pytest
from exports import RECIPES, checkpoint_of, export
from PIL import Image
from sam_oracle import EXAMPLES, iou, segment

LEAST_IOU = 0.99
LEAST_HALVED_IOU = 0.993

PROMPTS = [
    {"points": [[290, 145]], "labels": [1]},
    {"points": [[120, 260]], "labels": [1]},
    {"points": [[290, 145], [120, 260], [300, 250]], "labels": [1, 0, 1]},
]
BOX = {"box": [170, 15, 415, 305]}


# An export takes half a minute, a real size or an exporter's own environment several.
QUICK = {"small-sam-opset13", "small-sam2-opset17", "small-sam2-opset17-slim"}


def marked(names):
    return [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in names]


HALVED = [name for name in RECIPES if name.endswith("-fp16")]
FULL_PRECISION = [name for name in RECIPES if name not in HALVED]


@pytest.fixture(scope="module")
def candidates(tapetum, tmp_path_factory):
    """Each prompt's masks from the model in a folder."""

    @cache
    def of(model, with_box):
        image = Image.open(EXAMPLES / "coffee.jpg")
        prompts = [*PROMPTS, BOX] if with_box else PROMPTS
        folder = tmp_path_factory.mktemp("masks")
        results = segment(tapetum, model, image, prompts, folder, "--candidates")
        return [[answer.mask for answer in answers] for answers in results]

    return of


def worst_overlap(candidates, name, reference):
    with_box = "sam2" in name
    ours, theirs = candidates(export(name), with_box), candidates(reference, with_box)
    overlaps = []
    for masks, wanted in zip(ours, theirs, strict=True):
        assert len(masks) == len(wanted) == 3
        assert any(0.001 < mask.mean() < 0.999 for mask in wanted), "such masks prove nothing"
        # Two candidates with nearly equal scores may change places.
        overlaps += [max(iou(mask, one) for mask in masks) for one in wanted]
    return min(overlaps)


@pytest.mark.parametrize("name", marked(FULL_PRECISION))
def test_an_export_gives_its_checkpoints_masks(candidates, record_property, name):
    worst = worst_overlap(candidates, name, checkpoint_of(name))
    record_property("iou", worst)
    assert worst >= LEAST_IOU


@pytest.mark.parametrize("name", marked(HALVED))
def test_float16_gives_the_masks_of_float32(candidates, record_property, name):
    worst = worst_overlap(candidates, name, export(RECIPES[name].source))
    record_property("iou", worst)
    assert worst >= LEAST_HALVED_IOU


@pytest.fixture(scope="module")
def operators(tapetum):
    """For each component of the model in a folder, its calls by operator and shape."""

    @cache
    def of(model):
        flags = ["--precision", "fp32", "--iterations", 1, "--warmup", 0, "--op-tracing", "--json"]
        report = json.loads(tapetum("perf", "-m", model, *flags).stdout)
        calls = {role: Counter() for role in report["components"]}
        for role, component in report["components"].items():
            for row in component["operators"]:
                calls[role][row["op"], row["shape"]] += row["calls"]
        return calls

    return of


def products(calls):
    """Attention and matrix products, whatever is fused into them."""
    found = Counter()
    for (op, shape), count in calls.items():
        kind = op.split("+")[0]
        if kind in ("Attention", "Conv", "Linear", "MatMul", "Einsum", "Gemm"):
            found[kind, shape] += count
    return found


def is_on_tokens(kind, shape):
    """A Linear on a prompt's few tokens. Exports have a few more or fewer of these small ones."""
    return kind == "Linear" and int(shape.split("x")[0]) < 16


@pytest.mark.parametrize("name", marked(RECIPES))
def test_an_export_does_its_checkpoints_work(operators, name):
    ours, theirs = operators(export(name)), operators(checkpoint_of(name))
    assert any(kind == "Attention" for kind, _ in products(theirs["image-encoder"]))
    assert products(ours["image-encoder"]) == products(theirs["image-encoder"])
    moves = {op for op, _ in ours["image-encoder"]} - {op for op, _ in theirs["image-encoder"]}
    assert not {op for op in moves if not op.startswith(("Conv", "Linear"))}

    def heavy(calls):
        return {key: n for key, n in products(calls).items() if not is_on_tokens(*key)}

    assert heavy(ours["prompt-decoder"]) == heavy(theirs["prompt-decoder"])
