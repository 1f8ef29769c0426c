"""Real checkpoints must give transformers' masks. TAPETUM_CHECK_MODEL names another to compare."""

import json
import os

import pytest
from PIL import Image
from sam_oracle import EXAMPLES, Oracle, iou, mask_of, segment

LEAST_IOU = 0.99

PUBLISHED = [
    "facebook/sam2.1-hiera-tiny",
    pytest.param("facebook/sam-vit-base", marks=pytest.mark.slow),
]
MODELS = [chosen] if (chosen := os.environ.get("TAPETUM_CHECK_MODEL")) else PUBLISHED

# The picture, then a point on an object, a point off it and its box, as fractions of the sides.
SCENES = {
    "landscape": (
        lambda: Image.open(EXAMPLES / "coffee.jpg"),
        ((0.48, 0.36), (0.2, 0.65), (0.28, 0.04, 0.69, 0.76)),
    ),
    "portrait": (
        lambda: Image.open(EXAMPLES / "astronaut.jpg").crop((40, 0, 380, 512)).resize((935, 1408)),
        ((0.4, 0.62), (0.55, 0.23), (0.02, 0.03, 0.95, 0.99)),
    ),
    "tiny": (
        lambda: Image.open(EXAMPLES / "cat.jpg").resize((48, 31)),
        ((0.49, 0.5), (0.97, 0.1), (0.02, 0.02, 0.88, 0.98)),
    ),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return request.param


@pytest.fixture(scope="module")
def oracle(model):
    return Oracle.from_pretrained(model)


@pytest.mark.parametrize("scene", SCENES)
def test_masks_match_transformers(tapetum, tmp_path, capsys, model, oracle, scene):
    picture, places = SCENES[scene]
    image = picture()
    cases = oracle.view(image).cases(*places)
    ours = segment(tapetum, model, image, [prompt for prompt, _ in cases.values()], tmp_path)

    overlaps, score_errors = {}, {}
    for (kind, (_, theirs)), (answer,) in zip(cases.items(), ours, strict=True):
        assert theirs.mask.any(), f"an empty mask for the {kind} would prove nothing"
        overlaps[kind] = iou(answer.mask, theirs.mask)
        score_errors[kind] = abs(answer.score - theirs.score)
    worst = min(overlaps, key=overlaps.get)
    with capsys.disabled():
        print(
            f"\n{model}, {scene}: worst IoU {overlaps[worst]:.5f} ({worst}),"
            f" scores within {max(score_errors.values()):.1e}"
        )
    assert overlaps[worst] >= LEAST_IOU, overlaps
    assert max(score_errors.values()) <= 0.01, score_errors


@pytest.mark.slow
def test_the_default_precision_keeps_an_ambiguous_mask(tapetum):
    """The cup, which may or may not include its coffee."""
    request = [EXAMPLES / "coffee.jpg", "-m", "facebook/sam-vit-base", "--box=168,16,414,304"]
    quick, exact = (
        json.loads(tapetum("segment", *request, "--json", "--precision", precision).stdout)
        for precision in ("auto", "fp32")
    )
    masks = [mask_of(reply["results"][0]["instances"][0]) for reply in (quick, exact)]
    assert iou(*masks) >= LEAST_IOU
