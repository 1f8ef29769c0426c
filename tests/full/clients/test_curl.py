"""curl, as the manual uses it, must get what the command line gives."""

import base64
import io
import json
import subprocess

import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from serving import serve

CLICK = [{"points": [[220, 150]]}]


def curl(*arguments, stdin=b""):
    command = ["curl", "--silent", "--show-error", "--noproxy", "*", *arguments]
    return json.loads(subprocess.run(command, input=stdin, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("route", ["/predict", "/models/points/predict"])
def test_json_chunks_and_multipart_match_the_command(
    route, server, models, tapetum, cat, cat_base64, tmp_path
):
    model = models.checkpoint if route == "/predict" else models.point_only
    done = tapetum("segment", cat, "-m", model, "--point=220,150", "--mask-format=png", "--json")
    expected = json.loads(done.stdout)
    request = tmp_path / "req.json"
    request.write_text(json.dumps({"image": cat_base64, "prompts": CLICK}))
    url = f"localhost:{server.port}{route}"
    chunked = ["-H", "Transfer-Encoding: chunked", "-H", "Expect: 100-continue"]
    for reply in [
        curl(url, "-H", "Content-Type: application/json", "-d", f"@{request}"),
        curl(url, *chunked, "--data-binary", "@-", stdin=request.read_bytes()),
        curl(url, "-F", f"image=@{cat}", "-F", f"prompts={json.dumps(CLICK)}"),
    ]:
        assert reply["results"] == expected["results"]
        assert set(reply) == set(expected) - {"source"} | {"image_id", "cached"}
    mask = Image.open(io.BytesIO(base64.b64decode(reply["results"][0]["instances"][0]["mask_png"])))
    assert (mask.mode, mask.size) == ("L", (451, 300))


def test_a_point_only_model_says_so(server, cat_base64):
    assert server.get("/info").json()["prompt_kinds"] == ["points", "boxes", "masks"]
    assert server.get("/models/points/info").json()["prompt_kinds"] == ["points"]
    box = {"image": cat_base64, "prompts": [{"box": [1, 1, 9, 9]}]}
    reply = server.post("/models/points/predict", box)
    assert reply.status == 400
    assert "without boxes" in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"image": "not base64!"}, 400, "image: character 11"),
        ({"image": "aGVsbG8="}, 400, "cannot read image"),
        ({"image": 5}, 400, "image must be"),
        ({"image": None, "image_id": "0" * 32}, 404, "image_id"),
        ({"promts": []}, 400, "unknown field 'promts'"),
        ({"prompts": []}, 400, "prompts: there are no prompts"),
        ({"prompts": ["car"]}, 400, "prompts: text prompts need SAM3"),
        ({"prompts": [{"points": [[451, 0]]}]}, 400, "prompts: point 451,0 is outside"),
        ({"prompts": CLICK * 1025}, 400, "prompts: 1025"),
        ({"threshold": 1.5}, 400, "threshold must be a number from 0 up to 1"),
        ({"max_instances": 0}, 400, "max_instances must be"),
        ({"mask_format": "jpeg"}, 400, "mask_format must be one of"),
    ],
)
def test_a_bad_field_is_named_and_the_next_request_works(change, status, words, server, cat_base64):
    good = {"image": cat_base64, "prompts": CLICK, "threshold": 0.5, "max_instances": 50}
    reply = server.post("/predict", {**good, **change})
    assert reply.status == status
    assert words in reply.json()["error"]["message"]
    assert server.post("/predict", good).status == 200
    assert not any(cat_base64[100:140] in line for line in server.log)


def test_an_image_that_left_the_cache_must_be_sent_again(build_dir, models, cat):
    with serve(build_dir, "-m", models.checkpoint, "--cache-mib", 1) as server:

        def embed(number):
            image = base64.b64encode(cat.read_bytes() + bytes(number)).decode()
            return server.post("/embed", {"image": image}).json()["image_id"]

        ids = [embed(number) for number in range(300)]
        first, last = (
            server.post("/predict", {"image_id": one, "prompts": CLICK}) for one in ids[::299]
        )
        assert (first.status, first.json()["error"]["code"]) == (404, "image_not_cached")
        assert last.json()["cached"]
        assert embed(0) == ids[0]

        families = text_string_to_metric_families(server.get("/metrics").body.decode())
        samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
        assert 900_000 < samples["tapetum_cache_bytes",] <= 1 << 20
        assert samples["tapetum_requests_total", "/embed", "200"] == 301
        assert samples["tapetum_stage_seconds_count", "miniature", "image-encoder"] == 301
        assert samples["tapetum_stage_seconds_count", "miniature", "prompt-decoder"] == 1
