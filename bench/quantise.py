"""Quantises SAM 2's encoder to int8 with a peer's own tool."""

import argparse
import logging
import tempfile
from pathlib import Path

from peer import import_onnxruntime, import_openvino, product_features
from photos import pixels_of, upright

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def with_onnxruntime(graph: Path, _checkpoint: Path, folder: Path) -> None:
    """Dynamic quantisation, which ONNX Runtime's guide advises for transformers."""
    import_onnxruntime()
    from onnxruntime.quantization import QuantType, quantize_dynamic

    features = product_features()
    quantize_dynamic(
        graph,
        folder / "model.onnx",
        # Convolutions stay in fp32, as the linears do most of the work.
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        weight_type=QuantType.QInt8,
        # Without VNNI, sums of full-range products saturate on x86.
        reduce_range="avx2" in features and not any("vnni" in name for name in features),
    )


def with_openvino(graph: Path, checkpoint: Path, folder: Path) -> None:
    """NNCF's recipe for transformers, calibrated on photos that are not scored."""
    openvino = import_openvino()
    import nncf
    import skimage.data

    bundled = [Path(skimage.data.data_dir) / name for name in ("rocket.jpg", "motorcycle_left.png")]
    photos = [*sorted(EXAMPLES.glob("*.jpg")), *bundled]
    model = nncf.quantize(
        openvino.Core().read_model(graph),
        nncf.Dataset([pixels_of(upright(photo), checkpoint) for photo in photos]),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(photos),
    )
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)


TOOLS = {"onnxruntime": with_onnxruntime, "openvino": with_openvino}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=TOOLS)
    parser.add_argument("graph", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("output", type=Path, help="a folder, which appears once it is complete")
    arguments = parser.parse_args()
    # ONNX Runtime advises folding the graph first, which export.py has done.
    logging.disable(logging.WARNING)

    with tempfile.TemporaryDirectory(dir=arguments.output.parent) as parent:
        folder = Path(parent) / "model"
        folder.mkdir()
        TOOLS[arguments.peer](arguments.graph, arguments.checkpoint, folder)
        folder.rename(arguments.output)


if __name__ == "__main__":
    main()
