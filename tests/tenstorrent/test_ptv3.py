"""PTv3, from a PyTorch model that is exported as Autoware exports its own."""

from pathlib import Path

import numpy as np
import pytest
from full_size import FullSizeChecks
from modes import LEAST_PCC, on_goldens, on_the_mock, pcc
from ptv3.network import TINY, Config, Networks
from ptv3.package import export_package, made_up_scan

from tapetum import InputError, PTv3

SCAN = Path(__file__).resolve().parents[3] / "shared/data/lidar/autoware_test.pcd"
COLD = {"warmup_variants": "none"}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return export_package(Networks(TINY), tmp_path_factory.mktemp("ptv3"))


@pytest.fixture(scope="module")
def points():
    return made_up_scan(TINY.grid, 3000, seed=1)


def label(model, cloud, **options):
    with PTv3.from_pretrained(model, **COLD, **options) as loaded:
        return loaded(cloud, min_voxels=0, score_threshold=0)


def expect_agreement(actual, expected, record):
    # A place counts once: a quarter of a real scan can be missing returns, all at the origin.
    distinct = np.unique(expected.points[:, :3], axis=0, return_index=True)[1]
    inside = distinct[expected.label_ids[distinct] != 255]
    assert (
        record("labels the same", (actual.label_ids == expected.label_ids)[inside].mean()) >= 0.97
    )
    assert record("PCC of scores", pcc(actual.scores[inside], expected.scores[inside])) >= LEAST_PCC
    # The head ranks cells, and near-ties change places, so boxes are paired by class and place.
    ours, theirs = actual.detections, expected.detections
    gaps = np.linalg.norm(theirs.boxes[:, None, :2] - ours.boxes[:, :2], axis=2)
    gaps[theirs.label_ids[:, None] != ours.label_ids] = np.inf
    found, partners = gaps.min(1) < 0.25, gaps.argmin(1)
    assert record("boxes found again", found.mean()) >= 0.75
    sizes = ours.boxes[partners[found], 2:6], theirs.boxes[found, 2:6]
    assert record("PCC of their heights and sizes", pcc(*sizes)) >= LEAST_PCC


@pytest.mark.parametrize("precision", ["fast", pytest.param("accurate", marks=pytest.mark.slow)])
def test_a_tiny_export(tiny, points, precision, monkeypatch, record):
    monkeypatch.setenv("PTV3_BUCKETS", "9k")
    with on_goldens():
        actual = label(tiny, points, device="tenstorrent", precision=precision)
    expect_agreement(actual, label(tiny, points, device="cpu", precision="fp32"), record)
    with (
        on_the_mock() as p150,
        PTv3.from_pretrained(tiny, device="tenstorrent", precision=precision, **COLD) as model,
    ):
        for _ in range(2):
            model(points, min_voxels=0)
    assert p150.traceable_count >= 3


def test_results_do_not_depend_on_the_bucket(tiny, points, monkeypatch):
    results, uploads = [], []
    for buckets in ("9k", "20k"):
        monkeypatch.setenv("PTV3_BUCKETS", buckets)
        with on_goldens() as golden:
            results.append(label(tiny, points, device="tenstorrent"))
        uploads.append(golden.counts["uploaded"])
    assert 1.5 * uploads[0] < uploads[1] < 3 * uploads[0]
    assert np.array_equal(results[0].scores, results[1].scores)
    assert np.array_equal(results[0].detections.boxes, results[1].detections.boxes)


def test_after_its_warm_up_no_frame_compiles(tiny, p150, monkeypatch, capsys):
    monkeypatch.setenv("PTV3_BUCKETS", " 4K ")
    monkeypatch.setenv("PTV3_POOL_PROFILES", "p2")
    with PTv3.from_pretrained(tiny, device="tenstorrent") as model, p150.compiling_nothing():
        for count in (30, 2000, 9000):
            model(made_up_scan(TINY.grid, count), min_voxels=0)
    lines = capsys.readouterr().err.splitlines()
    assert (lines[0], lines[-1]) == ("tapetum: warm-up 1/6 n4k", "tapetum: warm-up 6/6 n256k")


@pytest.mark.parametrize("buckets", ["32", "0k", "300k", "32k,,80k", "big"])
def test_a_bad_list_of_buckets_is_refused(tiny, golden, monkeypatch, buckets):
    monkeypatch.setenv("PTV3_BUCKETS", buckets)
    with pytest.raises(InputError, match="PTV3_BUCKETS must be"):
        PTv3.from_pretrained(tiny, device="tenstorrent")
    assert golden.counts["opened"] == 0


class TestPtv3AtFullSize(FullSizeChecks):
    @pytest.fixture
    def made_up(self):
        return "AutowareFoundation/ptv3", "--random-weights"

    @pytest.fixture(scope="class")
    def model(self, tmp_path_factory):
        return export_package(Networks(Config()), tmp_path_factory.mktemp("ptv3"))

    @pytest.mark.parametrize(("precision", "buckets"), [("fast", "ladder"), ("accurate", "32k")])
    def test_the_mock_accepts_every_bucket(self, model, precision, buckets, p150, monkeypatch):
        monkeypatch.setenv("PTV3_BUCKETS", buckets)
        with (
            PTv3.from_pretrained(model, device="tenstorrent", precision=precision) as loaded,
            p150.compiling_nothing(),
        ):
            loaded(made_up_scan(Config().grid, 60_000), min_voxels=0)

    def test_a_scan_agrees(self, model, record):
        cloud = SCAN if SCAN.exists() else made_up_scan(Config().grid, 40_000)
        with on_goldens(trace=False):
            actual = label(model, cloud, device="tenstorrent")
        expect_agreement(actual, label(model, cloud, device="cpu", precision="fp32"), record)
