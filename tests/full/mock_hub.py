"""A stand-in for the Hugging Face hub, whose every repository holds the same files."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "0123456789abcdef0123456789abcdef01234567"


def etag(name, contents):
    if name.endswith((".safetensors", ".onnx")):
        return hashlib.sha256(contents).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(contents) + contents).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        name = self.path.partition("/resolve/")[2].partition("/")[2]
        contents = self.server.files.get(name)
        if "/revision/" in self.path:
            self.reply(200, {}, json.dumps({"id": "org/name", "sha": self.server.commit}).encode())
        elif "/tree/" in self.path:
            entries = [
                {"type": "file", "path": path, "size": len(data), "oid": etag(path, data)}
                for path, data in self.server.files.items()
            ]
            self.reply(200, {}, json.dumps(entries).encode())
        elif contents is None:
            self.reply(404, {"X-Error-Code": "EntryNotFound"}, b"")
        else:
            self.reply(200, {"ETag": f'"{etag(name, contents)}"'}, contents)

    def do_HEAD(self):
        self.do_GET()

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in {
            "X-Repo-Commit": self.server.commit,
            "Content-Length": len(body),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    """A hub on the loopback interface, with a cache of its own."""

    def __init__(self, files, home, commit):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = files
        self.commit = commit
        self.requests = []
        self.cache = home / "hub"
        self.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": home,
            "HF_HUB_CACHE": self.cache,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_OFFLINE": None,
            "TRANSFORMERS_OFFLINE": None,
            "no_proxy": "127.0.0.1",
        }

    def downloads(self):
        return [path for method, path in self.requests if method == "GET" and "/resolve/" in path]


@contextmanager
def serving(files, home, commit=COMMIT):
    with Hub(files, home, commit) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
