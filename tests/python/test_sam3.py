"""Sam3, on a miniature."""

import pickle

import numpy as np
import pytest

from tapetum import InputError, ModelError, Sam3, TapetumWarning


@pytest.fixture(scope="module")
def sam3(miniature):
    return Sam3.from_pretrained(miniature.with_name("sam3"))


def test_phrases_give_arrays_and_the_json_form(sam3, pixels):
    out = sam3(
        pixels, prompts=["car", {"text": "cat", "threshold": 1}], threshold=0, max_instances=3
    )
    assert out.masks.shape == (3, 30, 40)
    assert out.prompt_indices.tolist() == [0, 0, 0]
    assert out.truncated == (True, False)
    assert out.areas.tolist() == out.masks.sum(axis=(1, 2)).tolist()

    body = pickle.loads(pickle.dumps(out)).to_dict("rle")
    car, cat = body["results"]
    assert (body["threshold"], car["prompt"], car["truncated"]) == (0, "car", True)
    assert [car["presence"], cat["presence"]] == list(out.presence)
    assert np.array_equal(np.float32([one["box_xyxy"] for one in car["instances"]]), out.boxes)
    assert cat["instances"] == []
    assert not np.array_equal(out.plot(), pixels)


def test_no_match_is_an_empty_result(sam3, pixels):
    out = sam3(pixels, "car", threshold=1, return_logits=True)
    assert (out.masks.shape, out.boxes.shape, out.logits.shape) == (
        (0, 30, 40),
        (0, 4),
        (0, 16, 16),
    )
    assert out.to_coco() == []
    assert np.array_equal(out.plot(), pixels)


def test_the_last_image_stays_encoded(sam3, pixels):
    assert sam3(pixels[::-1], "car").timing_ms["preprocess"] > 0
    assert sam3(pixels[::-1], "cat").timing_ms["preprocess"] == 0
    assert sam3(pixels, "cat").timing_ms["preprocess"] > 0


def test_examples_and_clicks_share_an_embedding(sam3, pixels):
    example = {"example_boxes": np.array([[2, 2, 20, 20]]), "example_labels": [False]}
    out = sam3.embed(pixels)([example, {"points": [[5, 5]]}], threshold=0, max_instances=1)
    assert out.prompts[0] == {"example_boxes": [[2, 2, 20, 20]], "example_labels": [0]}
    assert out.presence[1] is None
    assert np.array_equal(out.masks[1], sam3(pixels, points=[[5, 5]]).masks[0])


def test_long_text_warns_its_caller(sam3, pixels):
    with pytest.warns(TapetumWarning, match="only the first 6") as caught:
        sam3(pixels, "car " * 9)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"prompts": [""]}, r"prompts\[0\]: the text is empty"),
        ({"prompts": ["car"] * 65}, "the limit is 64"),
        ({"prompts": [{"text": "car", "box": [0, 0, 5, 5]}]}, "keys among text"),
        ({"prompts": [{"example_boxes": [[0, 0, 5, np.nan]]}]}, "must be finite"),
        ({"prompts": [{"example_boxes": [0, 0, 5, 5], "example_labels": [np.nan]}]}, "a 1 .like"),
        ({"prompts": "caf\udce9"}, "lone surrogate"),
        ({"prompts": "car", "threshold": 50}, "threshold must be a number from 0 to 1"),
        ({"prompts": "car", "input_size": 512}, "supports is 56"),
    ],
)
def test_bad_arguments(sam3, pixels, query, words):
    with pytest.raises(InputError, match=words):
        sam3(pixels, **query)


def test_another_sam_is_refused(miniature):
    with pytest.raises(ModelError, match="is not SAM3"):
        Sam3.from_pretrained(miniature)
