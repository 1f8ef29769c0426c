"""NVIDIA's tritonclient must get the masks that /predict gives."""

import numpy as np
import pytest
import tritonclient.http as triton
from PIL import Image
from serving import mask_from_rle
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

POINTS = np.float32([[[220, 150], [0, 0]], [[100, 50], [300, 200]]])
LABELS = np.int32([[1, -1], [1, 0]])
PROMPTS = [{"points": [[220, 150]]}, {"points": [[100, 50], [300, 200]], "labels": [1, 0]}]


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


def inputs(binary=True, **arrays):
    return [
        triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(
            array, binary_data=binary
        )
        for name, array in arrays.items()
    ]


def strings(*items):
    return np.array(items, dtype=object)


def test_health_and_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("miniature", "1")
    assert not client.is_model_ready("absent")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    for model, takes_boxes in [("miniature", True), ("points", False)]:
        names = [tensor["name"] for tensor in client.get_model_metadata(model)["inputs"]]
        assert ("boxes" in names) == takes_boxes


@pytest.mark.parametrize("model", ["miniature", "points"])
@pytest.mark.parametrize("binary", [True, False])
def test_tensors_match_predict(model, binary, client, server, cat, cat_base64):
    request = {"image": cat_base64, "prompts": PROMPTS, "mask_format": "rle", "candidates": True}
    expected = server.post(f"/models/{model}/predict", request).json()
    instances = [result["instances"] for result in expected["results"]]

    image = strings(cat.read_bytes() if binary else cat_base64)
    names = ["masks", "scores", "box_xyxy", "image_id"]
    result = client.infer(
        model,
        inputs(binary, image=image, points=POINTS, labels=LABELS),
        outputs=[triton.InferRequestedOutput(name, binary_data=binary) for name in names],
        parameters={"candidates": True},
        request_id="mine",
    )
    assert result.get_response()["id"] == "mine"
    masks = [[mask_from_rle(one["mask_rle"]) for one in row] for row in instances]
    assert np.array_equal(result.as_numpy("masks"), np.reshape(masks, (2, 3, 300, 451)))
    for name, key in [("scores", "score"), ("box_xyxy", "box_xyxy")]:
        wanted = np.float32([[one[key] for one in row] for row in instances])
        assert np.array_equal(result.as_numpy(name), wanted)
    assert result.as_numpy("image_id").astype(str).tolist() == [expected["image_id"]]


def test_pixels_then_refining_by_id(client, cat):
    boxes = np.float32([[40, 30, 400, 280]])
    first = client.infer("miniature", inputs(pixels=np.asarray(Image.open(cat)), boxes=boxes))
    known = {"image_id": first.as_numpy("image_id"), "boxes": boxes}
    again = client.infer("miniature", inputs(**known))
    refined = client.infer("miniature", inputs(**known, mask_input=first.as_numpy("logits")[:, 0]))
    assert first.as_numpy("masks").shape == (1, 1, 300, 451)
    assert np.array_equal(again.as_numpy("logits"), first.as_numpy("logits"))
    assert not np.array_equal(refined.as_numpy("logits"), first.as_numpy("logits"))


def test_errors_reach_the_client_as_text(client):
    with pytest.raises(InferenceServerException, match="input points: datatype must be FP32"):
        client.infer("miniature", inputs(points=POINTS.astype(np.float64)))
