"""Miniatures exported by PyTorch with Meta's and samexporter's signatures give their own masks."""

import meta_exports
import pytest
from PIL import Image
from sam_oracle import EXAMPLES, segment
from test_sam_miniatures import assert_alike, save_miniature

pytestmark = pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")

SAM = "sam, as wide as SlimSAM"


def answers(tapetum, tmp_path, miniature, export, size, *flags):
    """The oracle's view, and for each kind of prompt its own answer and ours."""
    oracle = save_miniature(miniature, tmp_path / "checkpoint")
    graphs = tmp_path / "graphs"
    graphs.mkdir()
    export(oracle.model, graphs)
    image = Image.open(EXAMPLES / "cat.jpg").resize(size)
    view = oracle.view(image, resize_with_pillow=True)
    cases = view.cases(inside=(0.4, 0.6), outside=(0.9, 0.1), box=(0.1, 0.2, 0.7, 0.9))
    prompts = [prompt for prompt, _ in cases.values()]
    ours = segment(tapetum, graphs, image, prompts, tmp_path, *flags)
    return view, {kind: (*cases[kind], found) for kind, found in zip(cases, ours, strict=True)}


@pytest.mark.parametrize("size", [(211, 140), (37, 59)], ids=str)
@pytest.mark.parametrize("preprocess", [False, True], ids=["normalised", "raw"])
def test_metas_decoder(tapetum, tmp_path, preprocess, size):
    def export(model, folder):
        meta_exports.export_sam(model, folder, preprocess=preprocess)

    _, found = answers(tapetum, tmp_path, SAM, export, size)
    for kind, (_, theirs, (ours,)) in found.items():
        assert_alike(ours, theirs, kind)


def test_a_single_mask_decoder_chooses_by_the_number_of_points(tapetum, tmp_path):
    def export(model, folder):
        meta_exports.export_sam(model, folder, preprocess=True, single=True)

    view, found = answers(tapetum, tmp_path, SAM, export, (211, 140))
    for kind, (prompt, _, (ours,)) in found.items():
        multimask = kind in ("point", "box", "earlier mask")
        assert_alike(ours, view.answers(prompt, multimask)[0], kind)


def test_samexporters_sam2(tapetum, tmp_path):
    export = meta_exports.export_sam2
    view, found = answers(tapetum, tmp_path, "sam2", export, (211, 140), "--candidates")
    for kind, (prompt, _, candidates) in found.items():
        for ours, theirs in zip(candidates, view.answers(prompt, multimask=True), strict=True):
            assert_alike(ours, theirs, kind)
