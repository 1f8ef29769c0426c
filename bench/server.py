"""Measures `tapetum serve`, for the figures in docs/serving.md. Exits 1 if a target is missed."""

import argparse
import base64
import json
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from PIL import Image
from processes import HERE

SIZE = (1800, 1200)
MOST_ADDED_MS = 5
MOST_GROWTH_MIB = 16
"""One embedding, which is what may be in flight when the memory is read."""


@dataclass(frozen=True)
class Subject:
    build: Path
    model: str
    photo: Path

    def image(self, variant: int) -> str:
        """Bytes after a JPEG's end make it a new file to the cache."""
        return base64.b64encode(self.photo.read_bytes() + bytes(variant)).decode()


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection("127.0.0.1", self.port))

    def post(self, path: str, body: Any) -> tuple[int, Any]:
        with self.connect() as connection:
            return post(connection, path, body)

    def resident_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


@contextmanager
def serve(subject: Subject, *flags: str) -> Iterator[Server]:
    command = [str(subject.build / "tapetum"), "serve", "--port=0", "-m", subject.model, *flags]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as process:
        try:
            while not (ports := re.findall(r"complete.*:(\d+)", Path(log.name).read_text())):
                if process.poll() is not None:
                    raise SystemExit(Path(log.name).read_text())
                time.sleep(0.05)
            yield Server(process, int(ports[0]))
        finally:
            process.terminate()


def post(connection: HTTPConnection, path: str, body: Any) -> tuple[int, Any]:
    connection.request("POST", path, json.dumps(body).encode())
    response = connection.getresponse()
    return response.status, json.load(response)


def point(number: int) -> list[int]:
    return [(870 + 137 * number) % SIZE[0], (600 + 71 * number) % SIZE[1]]


def click(number: int, **fields: Any) -> dict[str, Any]:
    return {"prompts": [{"points": [point(number)]}], "mask_format": "rle", **fields}


def click_ms(connection: HTTPConnection, number: int, image_id: str) -> float:
    """From making the request to having parsed its reply."""
    start = time.perf_counter()
    status, _ = post(connection, "/predict", click(number, image_id=image_id))
    assert status == 200
    return (time.perf_counter() - start) * 1000


def spread(times: list[float]) -> str:
    return f"median {median(times):.1f} ms, 95th percentile {quantiles(times, n=20)[-1]:.1f} ms"


def measure_click(subject: Subject) -> bool:
    command = [str(subject.build / "bench/tapetum_click_bench"), subject.model, str(subject.photo)]
    pipe = subprocess.PIPE
    with (
        serve(subject) as server,
        server.connect() as connection,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as library,
    ):
        assert library.stdin and library.stdout
        image_id = server.post("/embed", {"image": subject.image(0)})[1]["image_id"]
        direct, served = [], []
        for number in range(100):
            print(*point(number), file=library.stdin, flush=True)
            direct.append(float(library.stdout.readline()))
            served.append(click_ms(connection, number, image_id))
        added = median(http - own for http, own in zip(served, direct, strict=True))
        print(f"Click in process: {spread(direct)}")
        print(f"Click over HTTP: {spread(served)}; {added:.2f} ms more")

        with ThreadPoolExecutor(3) as pool:
            start = time.perf_counter()
            uploads = [
                pool.submit(server.post, "/embed", {"image": subject.image(1 + n)})
                for n in range(3)
            ]
            contended: list[float] = []
            while not all(upload.done() for upload in uploads):
                contended.append(click_ms(connection, len(contended), image_id))
                time.sleep(0.5)
        seconds = time.perf_counter() - start
        print(f"Click while 3 images take {seconds:.1f} s to encode: {spread(contended)}")
    return added <= MOST_ADDED_MS


def measure_crowd(subject: Subject, clients: int = 200) -> bool:
    """Every other client brings one of two new images, and the rest an image_id."""
    with serve(subject) as server:
        image_id = server.post("/embed", {"image": subject.image(0)})[1]["image_id"]
        answers = [server.post("/predict", click(n, image_id=image_id))[1] for n in range(25)]
        start = threading.Barrier(clients)

        def client(number: int) -> str:
            image = {"image": subject.image(number % 4)} if number % 2 else {"image_id": image_id}
            start.wait()
            status, reply = server.post("/predict", click(number % 25, **image))
            right = status == 200 and reply["results"] == answers[number % 25]["results"]
            return "right" if right else "503" if status == 503 else "wrong"

        with ThreadPoolExecutor(clients) as pool:
            outcomes = Counter(pool.map(client, range(clients)))
    print(f"{clients} clients at once: {dict(outcomes)}")
    return outcomes["wrong"] == 0


def measure_memory(subject: Subject, requests: int = 10_000) -> bool:
    """Each request has its own connection. A new image every 250 keeps the cache turning over."""
    variants, image_id, resident = count(), "", []
    with serve(subject, "--cache-mib=64") as server:
        for number in range(-1000, requests + 1):
            if number % 250 == 0:
                image = subject.image(next(variants))
                image_id = server.post("/embed", {"image": image})[1]["image_id"]
            expected, body = [
                (200, click(number, image_id=image_id)),
                (200, click(number, image_id=image_id, mask_format="png")),
                (404, click(number, image_id=str(number))),
                (400, click(number, image=image[1000:200_000])),
            ][number % 4]
            assert server.post("/predict", body)[0] == expected
            if number >= 0 and number % 1000 == 0:
                resident.append(server.resident_mib())
    print("Resident MiB at each 1,000 requests:", *(f"{mib:.0f}" for mib in resident))
    return max(resident) - resident[0] <= MOST_GROWTH_MIB


def measure_drain(subject: Subject, clients: int = 4) -> bool:
    with serve(subject) as server:
        sockets = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(clients)]
        for number, one in enumerate(sockets):
            body = json.dumps(click(number, image=subject.image(number)))
            one.sendall(f"POST /predict HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n".encode())
            one.sendall(body.encode())
        start = time.perf_counter()
        server.process.terminate()
        answered = 0
        for one in sockets:
            with one, one.makefile("rb") as reply:
                answered += reply.read().startswith(b"HTTP/1.1 200")
        code = server.process.wait()
    seconds = time.perf_counter() - start
    print(f"SIGTERM: {answered} of {clients} answered, exit code {code} after {seconds:.1f} s")
    return (answered, code) == (clients, 0)


def main() -> int:
    sections: dict[str, Callable[[Subject], bool]] = {
        "click": measure_click,
        "crowd": measure_crowd,
        "memory": measure_memory,
        "drain": measure_drain,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("-m", "--model", default="facebook/sam2.1-hiera-tiny")
    parser.add_argument("--only", action="append", choices=sections)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        photo = Path(folder) / "photo.jpg"
        small = Image.open(HERE.parent / "examples/coffee.jpg")
        small.resize(SIZE, Image.Resampling.LANCZOS).save(photo, quality=90)
        subject = Subject(arguments.build, arguments.model, photo)
        met = [sections[name](subject) for name in arguments.only or sections]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
