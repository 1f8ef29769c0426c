"""The ASGI app, under tt-model's uvicorn command, beside `tapetum serve`."""

import base64
import contextlib
import os
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from places import BUILD, EXAMPLES, PACKAGE, ROOT, python
from serving import Server, serve

KEY = {"TAPETUM_API_KEY": "sesame"}
ALLOWED = {"Authorization": "Bearer sesame"}
IMAGE = base64.b64encode((EXAMPLES / "cat.jpg").read_bytes()).decode()
CLICK = {"image": IMAGE, "prompts": [{"points": [[220, 150]]}]}
# Those that say when, or name the one request or the transport.
PASSING = ("date", "server", "connection", "x-request-id", "content-length", "server-timing")


@contextlib.contextmanager
def uvicorn(**env):
    words = "-m uvicorn --host 127.0.0.1 --port 0 --lifespan on --no-access-log tapetum_app:app"
    path = os.pathsep.join([str(PACKAGE), str(ROOT / "bundles/code")])
    server = Server([sys.executable, *words.split()], {**os.environ, "PYTHONPATH": path, **env})
    try:
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="module")
def hosted(miniature):
    with uvicorn(
        HF_MODEL=str(miniature), MESH_DEVICE="P150", TAPETUM_DEVICE="cpu", **KEY
    ) as server:
        server.wait_for_log("Application startup complete")
        server.port = int(server.wait_for_log(r"running on http://\S+:(\d+)")[1])
        yield server
    assert any("Application shutdown complete" in line for line in server.log)


@pytest.fixture(scope="module")
def native(miniature):
    with serve(BUILD, "-m", miniature, env=KEY) as server:
        yield server


def essence(reply):
    headers = {k.lower(): v for k, v in reply.headers.items() if k.lower() not in PASSING}
    body = reply.body
    if body and "json" in headers.get("content-type", ""):
        body = {k: v for k, v in reply.json().items() if not k.endswith("_ms")}
    return reply.status, headers, body


@pytest.mark.parametrize(
    ("status", "method", "path", "body", "headers"),
    [
        (200, "POST", "/predict", CLICK, ALLOWED),
        (200, "POST", "/models/miniature/predict?x=%20", {**CLICK, "mask_format": "rle"}, ALLOWED),
        (200, "GET", "/health", None, {}),
        (200, "HEAD", "/health", None, {}),
        (200, "GET", "/v1/models", None, {}),
        (200, "GET", "/openapi.json", None, ALLOWED),
        (200, "GET", "/", None, ALLOWED),
        (400, "POST", "/predict", {"image": "?", "prompts": []}, ALLOWED),
        (401, "POST", "/predict", CLICK, {}),
        (403, "GET", "/health", None, {"Host": "elsewhere.example"}),
        (404, "GET", "/no%20where", None, ALLOWED),
        (405, "GET", "/predict", None, ALLOWED),
        (413, "POST", "/predict", None, {**ALLOWED, "Content-Length": str(1 << 30)}),
    ],
)
def test_replies_are_the_servers_own(hosted, native, status, method, path, body, headers):
    ours = essence(hosted.request(method, path, body, headers))
    assert ours == essence(native.request(method, path, body, headers))
    assert ours[0] == status


def test_a_body_of_unknown_length_is_held_to_the_limit(hosted):
    chunks = (b" " * (1 << 20) for _ in range(65))
    assert hosted.post("/predict", chunks, ALLOWED).status == 413


def test_clients_come_and_go_at_once(hosted):
    with socket.create_connection(("127.0.0.1", hosted.port)) as leaving:
        head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer sesame\r\n"
        leaving.sendall(f"{head}Content-Length: 100\r\n\r\n{{".encode())
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: hosted.post("/predict", CLICK, ALLOWED), range(16)))
    assert all(reply.json()["results"] == replies[0].json()["results"] for reply in replies)


def test_a_model_that_does_not_load_ends_the_server(tmp_path):
    words = "-m uvicorn --port 0 --lifespan on tapetum.asgi:app"
    done = python(*words.split(), env={"HF_MODEL": tmp_path}, check=False)
    assert done.returncode != 0
    assert "config.json" in done.stderr
    assert "Application startup complete" not in done.stderr


@pytest.mark.parametrize("model", ["sam", "sam3", "ptv3", "bevformer"])
def test_our_manifests_pass_their_checks(model, tmp_path):
    shutil.copytree(ROOT / "bundles", tmp_path / "bundles")
    manifest = tmp_path / "bundles" / model / "tt-model.yaml"
    # Only the hub could turn a tag into a commit.
    manifest.write_text(manifest.read_text().replace("revision: v4.0", f"revision: {'a' * 40}"))
    words = ["-m", "tapetum", "package", "--builder", "none", "--offline", "--container", manifest]
    done = python(*words, "--out", tmp_path, env={"TAPETUM_PYTHON": None})
    assert "passed on this machine's Python" in done.stdout
