"""Starts `tapetum serve` on a free port. Needs only the standard library.

with serve(build_dir, "-m", miniatures(build_dir, tmp_path).checkpoint) as server:
    server.get("/info").json()
"""

import contextlib
import http.client
import http.server
import json
import os
import re
import signal
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

PATIENCE_SECONDS = 300
SERVER_VARIABLES = ("TAPETUM_API_KEY", "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY")


@dataclass(frozen=True)
class Miniatures:
    """Models that load and run in a moment. Their masks mean nothing."""

    checkpoint: Path
    point_only: Path


def miniatures(build_dir, folder):
    subprocess.run([build_dir / "src/server/write_miniatures", folder], check=True)
    return Miniatures(folder / "miniature", folder / "point-only")


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def exchange(connection, method, path, body=None, headers=None):
    """A body that is a dict goes as JSON."""
    if isinstance(body, dict):
        body = json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **(headers or {})}
    connection.request(method, path, body, headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


class Server:
    def __init__(self, command, env):
        self.process = subprocess.Popen(
            command, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8"
        )
        self.log = []
        self.port = None
        self._ended = False
        self._logged = threading.Condition()
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def _read_log(self):
        with self.process.stderr as lines:
            for line in lines:
                with self._logged:
                    self.log.append(line.removesuffix("\n"))
                    self._logged.notify_all()
        with self._logged:
            self._ended = True
            self._logged.notify_all()

    def wait_for_log(self, pattern):
        def match():
            return next(filter(None, (re.search(pattern, line) for line in self.log)), None)

        with self._logged:
            self._logged.wait_for(lambda: self._ended or match(), PATIENCE_SECONDS)
            assert match(), f"the log never said {pattern!r}:\n" + "\n".join(self.log[-20:])
            return match()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)

    def request(self, method, path, body=None, headers=None):
        with contextlib.closing(self.connect()) as connection:
            return exchange(connection, method, path, body, headers)

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, path, body, headers=None):
        return self.request("POST", path, body, headers)

    def stop(self):
        """Sends SIGTERM, and gives the exit code."""
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
            self._reader.join()


@contextlib.contextmanager
def serve(build_dir, *arguments, env=None, wait_until_ready=True):
    """Gives a Server, and afterwards expects it to stop cleanly. `env` adds variables."""
    inherited = {name: text for name, text in os.environ.items() if name not in SERVER_VARIABLES}
    command = [build_dir / "tapetum", "serve", "--port", "0", *map(str, arguments)]
    server = Server(command, {**inherited, **(env or {})})
    try:
        server.port = int(server.wait_for_log(r"Listening on http://\S+:(\d+)")[1])
        if wait_until_ready:
            server.wait_for_log("Application startup complete")
        yield server
    finally:
        code = server.stop()
    assert code == 0, f"the server exited {code}:\n" + "\n".join(server.log[-20:])


@contextlib.contextmanager
def serve_mock(handler):
    """Runs an http.server handler on a free port, and gives its URL."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{mock.server_port}"
        finally:
            mock.shutdown()


def mask_from_rle(rle):
    """COCO's runs down each column, as 0 or 1 for each pixel, row after row."""
    height, width = rle["size"]
    columns = b"".join(bytes([run % 2]) * count for run, count in enumerate(rle["counts"]))
    assert len(columns) == height * width
    return list(b"".join(columns[row::height] for row in range(height)))
