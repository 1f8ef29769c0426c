"""A stand-in for Label Studio sends what its version 1.23 does, and serves the task's image."""

import base64
import json
from http.server import BaseHTTPRequestHandler

import pytest
from serving import mask_from_rle, serve, serve_mock

CONFIG = """<View><Image name="image" value="$photo"/>
  <BrushLabels name="mask" toName="image"><Label value="Cat"/></BrushLabels>
  <KeyPointLabels name="click" toName="image" smart="true"><Label value="Cat"/></KeyPointLabels>
</View>"""
UPLOAD = "/data/upload/1/cat.jpg"
PERSONAL_TOKEN = "head.claims.signature"
SIZE = {"original_width": 451, "original_height": 300}
REGIONS = [
    {**SIZE, "type": "keypointlabels", "is_positive": True, "value": {"x": 50, "y": 50}},
    {**SIZE, "type": "keypointlabels", "is_positive": False, "value": {"x": 100, "y": 0}},
    {
        **SIZE,
        "type": "rectanglelabels",
        "value": {"x": 0, "y": 10, "width": 50, "height": 80, "rectanglelabels": ["Cat"]},
    },
]
PROMPT = {"points": [[225.5, 150], [450, 0]], "labels": [1, 0], "box": [0, 30, 225.5, 270]}


def click_on(url, regions=REGIONS):
    return {
        "tasks": [{"id": 1, "data": {"photo": url}}],
        "project": "1.1",
        "label_config": CONFIG,
        "params": {"login": None, "password": None, "context": {"result": regions}},
    }


def mask_from_brush(rle):
    """The alpha of each pixel, 0 or 1."""
    bits = iter("".join(f"{byte:08b}" for byte in rle))

    def read(count):
        return int("".join(next(bits) for _ in range(count)), 2)

    total, value_bits, length_bits = read(32), read(5) + 1, [read(4) + 1 for _ in range(4)]
    values = bytearray()
    while len(values) < total:
        assert read(1), "only repeats are written"
        length = read(length_bits[read(2)]) + 1
        values += bytes([read(value_bits)]) * length
    return [value // 255 for value in values[3::4]]


@pytest.fixture
def studio(cat):
    """Gives its address, and the paths that were fetched."""
    fetched = []

    class Studio(BaseHTTPRequestHandler):
        def answer(self, status, body=b""):
            self.send_response(status)
            self.send_header("Location", UPLOAD)
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            fetched.append(self.path)
            if self.headers["Authorization"] not in ("Token legacy", "Bearer granted"):
                return self.answer(401)
            return self.answer(200, cat.read_bytes()) if self.path == UPLOAD else self.answer(302)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            right = (self.path, body) == ("/api/token/refresh/", {"refresh": PERSONAL_TOKEN})
            self.answer(200 if right else 401, b'{"access": "granted"}')

    with serve_mock(Studio) as url:
        yield url, fetched


@pytest.mark.parametrize("token", ["legacy", PERSONAL_TOKEN])
def test_clicks_become_a_brush_mask(token, studio, build_dir, models, cat_base64):
    url, fetched = studio
    env = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": token, "TAPETUM_API_KEY": "key"}
    basic = {"Authorization": "Basic " + base64.b64encode(b"studio:key").decode()}
    with serve(build_dir, "-m", models.checkpoint, env=env) as server:

        def post(path, body):
            return server.post(path, body, basic).json()

        assert server.get("/label-studio/health").status == 200
        assert post("/label-studio/setup", {"schema": CONFIG})["model_version"]
        assert post("/label-studio/predict", click_on(UPLOAD, None)) == {"results": []}
        expected = post(
            "/predict", {"image": cat_base64, "prompts": [PROMPT], "mask_format": "rle"}
        )
        instance = expected["results"][0]["instances"][0]
        assert 0 < instance["mask_area"] < 451 * 300
        for image in [UPLOAD, UPLOAD, f"data:image/jpeg;base64,{cat_base64}"]:
            [prediction] = post("/label-studio/predict", click_on(image))["results"]
            [region] = prediction["result"]
            assert (region["from_name"], region["to_name"]) == ("mask", "image")
            assert region["value"]["brushlabels"] == ["Cat"]
            assert region["score"] == instance["score"]
            assert mask_from_brush(region["value"]["rle"]) == mask_from_rle(instance["mask_rle"])
    assert fetched == [UPLOAD]


def test_only_its_files_are_fetched_and_no_redirect_is_followed(studio, build_dir, models):
    url, fetched = studio
    env = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": "legacy"}
    with serve(build_dir, "-m", models.checkpoint, env=env) as server:
        for image, code in [
            (f"{url}/api/users", "foreign_image"),
            (url.replace("127.0.0.1", "localhost") + UPLOAD, "foreign_image"),
            ("/data/upload/moved.jpg", "label_studio_failed"),
        ]:
            reply = server.post("/label-studio/predict", click_on(image))
            assert reply.json()["error"]["code"] == code
    assert fetched == ["/data/upload/moved.jpg"]
