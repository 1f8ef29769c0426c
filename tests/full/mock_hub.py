"""A stand-in for the Hugging Face hub, whose repositories are all alike until pushed to."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "0123456789abcdef0123456789abcdef01234567"


def etag(name, contents):
    if name.endswith((".safetensors", ".onnx")):
        return hashlib.sha256(contents).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(contents) + contents).hexdigest()


@dataclass
class Pushed:
    private: bool
    files: dict[str, bytes] = field(default_factory=dict)


class Handler(BaseHTTPRequestHandler):
    def repository(self):
        """The id in the path, and what was pushed to it, if anything was."""
        name = re.match(r"(?:/api/models)?/([^/?]*/?[^/?]*)", self.path)[1]
        return name, self.server.repositories.get(name)

    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        name = self.path.partition("/resolve/")[2].partition("/")[2]
        repository, pushed = self.repository()
        files = pushed.files if pushed else self.server.files
        contents = files.get(name)
        if pushed and self.path.partition("?")[0] == f"/api/models/{repository}":
            siblings = [{"rfilename": path} for path in files]
            self.answer({"id": repository, "private": pushed.private, "siblings": siblings})
        elif "/revision/" in self.path:
            self.reply(200, {}, json.dumps({"id": "org/name", "sha": self.server.commit}).encode())
        elif "/tree/" in self.path:
            entries = [
                {"type": "file", "path": path, "size": len(data), "oid": etag(path, data)}
                for path, data in files.items()
            ]
            self.reply(200, {}, json.dumps(entries).encode())
        elif contents is None:
            self.reply(404, {"X-Error-Code": "EntryNotFound"}, b"")
        else:
            self.reply(200, {"ETag": f'"{etag(name, contents)}"'}, contents)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.server.requests.append((self.command, self.path))
        lines = self.rfile.read(int(self.headers["Content-Length"])).splitlines()
        sent = [json.loads(line) for line in lines]
        repository, pushed = self.repository()
        address = self.server.env["HF_ENDPOINT"]
        if self.path == "/api/validate-yaml":
            self.answer({})
        elif "Authorization" not in self.headers:
            self.reply(401, {}, b"")
        elif self.path == "/api/repos/create":
            repository = f"{sent[0]['organization']}/{sent[0]['name']}"
            private = sent[0].get("private", sent[0].get("visibility") == "private")
            self.server.repositories.setdefault(repository, Pushed(private))
            self.answer({"url": f"{address}/{repository}"})
        elif "/preupload/" in self.path:
            modes = {"uploadMode": "regular", "shouldIgnore": False}
            self.answer({"files": [{"path": file["path"], **modes} for file in sent[0]["files"]]})
        elif "/commit/" in self.path:
            for change in sent:
                value = change["value"]
                if change["key"] == "file":
                    pushed.files[value["path"]] = base64.b64decode(value["content"])
                elif change["key"] == "deletedFile":
                    del pushed.files[value["path"]]
            commit = self.server.commit
            self.answer(
                {"commitOid": commit, "commitUrl": f"{address}/{repository}/commit/{commit}"}
            )
        else:
            pushed.private = sent[0].get("private", sent[0].get("visibility") == "private")
            self.answer({})

    def do_PUT(self):
        self.do_POST()

    def answer(self, document):
        self.reply(200, {"Content-Type": "application/json"}, json.dumps(document).encode())

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in {
            "X-Repo-Commit": self.server.commit,
            "Content-Length": len(body),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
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
        self.repositories = {}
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
