"""Many clients at once, and a server that is stopped among them."""

import base64
import contextlib
import functools
import io
import json
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import pytest
from PIL import Image
from serving import exchange, serve, serve_mock

CLIENTS = 200
PICTURES = 50


@functools.cache
def picture(number, cat):
    file = io.BytesIO()
    Image.open(cat).rotate(7 * number).save(file, "JPEG")
    return base64.b64encode(file.getvalue()).decode()


def request_of(number, cat):
    """Clients share pictures, and share clicks, but no two share both."""
    prompts = [{"points": [[100 * (number // PICTURES), 150]]}]
    return {"image": picture(number % PICTURES, cat), "prompts": prompts, "mask_format": "rle"}


@pytest.fixture(scope="module")
def answers(server, cat):
    found = [server.post("/predict", request_of(n, cat)).json()["results"] for n in range(CLIENTS)]
    assert len({json.dumps(results[0]["instances"]) for results in found}) == CLIENTS
    return found


@pytest.mark.parametrize("limit", ["--max-queue=64", "--max-queue=2", "--max-connections=8"])
def test_each_client_gets_its_own_answer_or_503(limit, build_dir, models, cat, answers):
    start = threading.Barrier(CLIENTS)
    with serve(build_dir, "-m", models.checkpoint, limit) as server:

        def client(number):
            body = json.dumps(request_of(number, cat))
            start.wait()
            with contextlib.closing(server.connect()) as connection:
                return [exchange(connection, "POST", "/predict", body) for _ in range(3)]

        with ThreadPoolExecutor(CLIENTS) as pool:
            replies = list(pool.map(client, range(CLIENTS)))
    for own, answer in zip(replies, answers, strict=True):
        for reply in own:
            if reply.status == 200:
                assert reply.json()["results"] == answer
            else:
                assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert Counter(reply.status for own in replies for reply in own)[200] > 0


def test_sigterm_answers_every_request_that_was_sent(build_dir, models, cat, answers):
    with serve(build_dir, "-m", models.checkpoint, f"--max-queue={CLIENTS}") as server:
        connections = [server.connect() for _ in range(CLIENTS)]
        # Stopped, it cannot answer anything before the signal arrives.
        server.process.send_signal(signal.SIGSTOP)
        try:
            for number, connection in enumerate(connections):
                connection.request("POST", "/predict", json.dumps(request_of(number, cat)))
            server.process.send_signal(signal.SIGTERM)
        finally:
            server.process.send_signal(signal.SIGCONT)
        for connection, answer in zip(connections, answers, strict=True):
            with contextlib.closing(connection):
                assert json.load(connection.getresponse())["results"] == answer
        assert server.process.wait() == 0


def test_it_is_alive_while_the_model_downloads(build_dir, tmp_path):
    asked, released = threading.Event(), threading.Event()

    class StalledHub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.set()
            released.wait()

        do_HEAD = do_GET

    with serve_mock(StalledHub) as hub:
        env = {"HF_ENDPOINT": hub, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": "600"}
        env |= {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
        with serve(build_dir, "-m", "org/name", env=env, wait_until_ready=False) as server:
            assert asked.wait(60)
            assert server.get("/v2/health/live").status == 200
            assert server.get("/v2/health/ready").status == 503
            assert server.get("/health").json() == {"status": "loading"}
            assert server.post("/predict", {}).json()["error"]["code"] == "loading"
        released.set()
    assert not any("Application startup complete" in line for line in server.log)
