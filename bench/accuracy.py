"""What lower precision does to the default model's masks, for a COCO file's boxes."""

from pathlib import Path
from statistics import fmean
from typing import Any

from cases import DEFAULT_ENCODER, DEFAULTS, INT8, ONNXRUNTIME, TAPETUM
from coco import iou
from processes import run_json, say
from report import Accuracy, Race
from rig import Rig


def score_tapetum(precision: str, dataset: Path, rig: Rig) -> Accuracy:
    say(f"Segmenting {dataset} with Tapetum in {precision} and in fp32")
    compare = rig.command("compare", DEFAULT_ENCODER.model, precision)
    # The threshold spares us the search for the first layer that diverges.
    result = run_json([*compare, "--dataset", dataset, "--threshold-db=0"])
    if result["failures"]:
        raise SystemExit(f"error: Tapetum could not score an object: {result['failures'][0]}")
    metrics = result["metrics"]
    return Accuracy(
        objects=metrics["num_samples"],
        mask_iou=metrics["mask_iou"],
        miou=metrics["mIoU"],
        fp32_miou=metrics["reference_mIoU"],
    )


def score_masks(found: list[Any], reference: list[Any]) -> Accuracy:
    pairs = zip(found, reference, strict=True)
    return Accuracy(
        objects=len(found),
        mask_iou=fmean(iou(first["mask"], second["mask"]) for first, second in pairs),
        miou=fmean(one["label_iou"] for one in found),
        fp32_miou=fmean(one["label_iou"] for one in reference),
    )


def score_peer(peer: str, dataset: Path, rig: Rig) -> Accuracy:
    _, artifacts = rig.prepare(DEFAULT_ENCODER)
    reference = artifacts.masks(ONNXRUNTIME, artifacts.graph(DEFAULT_ENCODER.role), dataset)
    return score_masks(artifacts.masks(peer, artifacts.int8_encoder(peer), dataset), reference)


def score(races: list[Race], dataset: Path, rig: Rig) -> dict[str, dict[str, Accuracy]]:
    """Tapetum in each race, once for each precision that it ran in, and the peers in int8."""
    ours: dict[str, Accuracy] = {}
    scores = {}
    for race in races:
        precision = race["timings"][TAPETUM]["precision"]
        if precision not in ours:
            asked = "auto" if race["heat"] == DEFAULTS.name else precision
            ours[precision] = score_tapetum(asked, dataset, rig)
        scores[race["heat"]] = {TAPETUM: ours[precision]}
    if INT8.name in scores:
        peers = [name for name in INT8.precisions if name != TAPETUM]
        scores[INT8.name] |= {peer: score_peer(peer, dataset, rig) for peer in peers}
    return scores
