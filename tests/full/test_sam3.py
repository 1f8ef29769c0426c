"""SAM3 against transformers, stage by stage, from both kinds of checkpoint.

TAPETUM_CHECK_MODEL names real weights, or is "sam3" for generated ones at full size.
"""

import json
import os
import subprocess

import numpy as np
import pytest
import sam3_weights
from PIL import Image
from sam3_oracle import Sam3View
from sam_oracle import EXAMPLES, iou, mask_of

CHOSEN = os.environ.get("TAPETUM_CHECK_MODEL")
FORMS = ["safetensors", "pt"] if CHOSEN in (None, "sam3") else ["given"]
STAGES = [
    "trunk",
    "features",
    "fine",
    "finest",
    "text",
    "geometry",
    "memory",
    "queries",
    "logits",
    "boxes",
    "mask_logits",
]
# As a share of the stage's largest value.
STAGE_TOLERANCE = 1e-3
SCORE_TOLERANCE = 1e-3
LEAST_IOU = 0.99

PHRASES = [
    "cup",
    {"example_boxes": [[3, 2, 9, 6], [0, 0, 600, 400]], "example_labels": [1, 1]},
    {
        "text": "A  shiny spoon's handle",
        "example_boxes": [[322.5, 65, 425, 328], [170, 17, 412, 305.5]],
        "example_labels": [1, 0],
    },
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    if FORMS == ["given"]:
        return {"given": CHOSEN}
    if CHOSEN:
        folder = sam3_weights.full_size()
    else:
        folder = sam3_weights.write(tmp_path_factory.mktemp("sam3"), sam3_weights.tiny_config())
    return {form: folder / form for form in FORMS}


@pytest.fixture(scope="module")
def expected(models):
    view = Sam3View(models[FORMS[0]], Image.open(EXAMPLES / "coffee.jpg"))
    clicks = view.tracker().cases((0.48, 0.36), (0.2, 0.65), (0.28, 0.04, 0.69, 0.76))
    return view, [view.stages(phrase) for phrase in PHRASES], list(clicks.values())


@pytest.fixture(scope="module", params=FORMS)
def traced(request, models, expected, build_dir, tmp_path_factory):
    """The answer to every prompt, and the stages of the last phrase."""
    folder = tmp_path_factory.mktemp("traced")
    view, _, clicks = expected
    view.image.save(folder / "image.png")
    (folder / "prompts.json").write_text(json.dumps(PHRASES + [prompt for prompt, _ in clicks]))
    files = [folder / name for name in ("image.png", "prompts.json", "stages.npz")]
    command = [build_dir / "src/models/sam3/trace_sam3", "stages", models[request.param], *files]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)["results"], np.load(files[-1])


def test_every_stage(traced, expected, capsys):
    ours, theirs = traced[1], dict(expected[1][-1])
    theirs["mask_logits"] = theirs["mask_logits"][ours["chosen"]]
    errors = {}
    for stage in STAGES:
        wanted = theirs[stage].numpy().ravel()
        errors[stage] = np.abs(ours[stage].ravel() - wanted).max() / np.abs(wanted).max()
    with capsys.disabled():
        print("\n" + ", ".join(f"{stage} {error:.0e}" for stage, error in errors.items()))
    assert max(errors.values()) <= STAGE_TOLERANCE, errors


def test_instances(traced, expected, capsys):
    view, stages, _ = expected
    overlaps, score_errors, shares = [], [], []
    for result, theirs in zip(traced[0][: len(PHRASES)], stages, strict=True):
        scores, boxes, mask = view.instances(theirs)
        found = result["instances"]
        assert len(found) == min(50, len(scores))
        assert result["presence"] == pytest.approx(theirs["presence"].sigmoid(), abs=1e-3)
        best = np.sort(scores)[::-1][: len(found)]
        assert [one["score"] for one in found] == pytest.approx(best, abs=SCORE_TOLERANCE)
        for one in found:
            # Queries with nearly the same score may change places.
            gaps = np.abs(boxes - one["box_xyxy"]).max(axis=1)
            query = gaps.argmin()
            assert gaps[query] < 0.5
            score_errors.append(abs(one["score"] - scores[query]))
            overlaps.append(iou(mask_of(one), mask(query)))
            shares.append(mask_of(one).mean())
    with capsys.disabled():
        print(f"{len(overlaps)} instances: worst IoU {min(overlaps):.5f},", end=" ")
        print(f"scores within {max(score_errors):.1e}")
    assert np.mean([0 < share < 0.99 for share in shares]) > 0.5, "these masks would prove nothing"
    assert min(overlaps) >= LEAST_IOU
    assert max(score_errors) <= SCORE_TOLERANCE


def test_clicks_and_boxes(traced, expected):
    for result, (prompt, theirs) in zip(traced[0][len(PHRASES) :], expected[2], strict=True):
        (ours,) = result["instances"]
        assert theirs.mask.any(), "an empty mask would prove nothing"
        assert iou(mask_of(ours), theirs.mask) >= LEAST_IOU, list(prompt)
        assert ours["score"] == pytest.approx(theirs.score, abs=SCORE_TOLERANCE)
