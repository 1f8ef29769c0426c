"""The cache is shared with the huggingface_hub package, in both directions."""

import hashlib
import json
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub.utils import WeakFileLock

MODEL = "org/name"
COMMIT = "0123456789abcdef0123456789abcdef01234567"
CONFIG = {"config.json": b'{"model_type": "sam"}'}
WHOLE = CONFIG | {"model.safetensors": safetensors.numpy.save({"a": np.arange(9.0)})}
SHARDS = {"a": "model-00001-of-00002.safetensors", "b": "model-00002-of-00002.safetensors"}
SHARDED = (
    CONFIG
    | {"model.safetensors.index.json": json.dumps({"weight_map": SHARDS}).encode()}
    | {shard: safetensors.numpy.save({name: np.ones(3)}) for name, shard in SHARDS.items()}
)


def etag(name, contents):
    if name.endswith(".safetensors"):
        return hashlib.sha256(contents).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(contents) + contents).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        name = self.path.rsplit("/", 1)[-1]
        contents = self.server.files.get(name)
        if "/revision/" in self.path:
            self.reply(200, {}, json.dumps({"id": MODEL, "sha": COMMIT}).encode())
        elif contents is None:
            self.reply(404, {"X-Error-Code": "EntryNotFound"}, b"")
        else:
            self.reply(200, {"ETag": f'"{etag(name, contents)}"'}, contents)

    def do_HEAD(self):
        self.do_GET()

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in {
            "X-Repo-Commit": COMMIT,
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

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = WHOLE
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

    def official_download(self, name, **options):
        endpoint = self.env["HF_ENDPOINT"]
        path = huggingface_hub.hf_hub_download(
            MODEL, name, cache_dir=self.cache, endpoint=endpoint, token=False, **options
        )
        return Path(path)

    def downloads(self):
        return [path for method, path in self.requests if method == "GET" and "/resolve/" in path]


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def pull(tapetum, hub):
    def run(*options):
        return Path(
            json.loads(tapetum("pull", MODEL, "--json", *options, env=hub.env).stdout)["path"]
        )

    return run


@pytest.mark.parametrize("files", [WHOLE, SHARDED], ids=["whole", "sharded"])
@pytest.mark.parametrize("revision", ["main", "refs/pr/1", COMMIT])
class TestSharedCache:
    def test_the_package_reads_what_we_cached(self, hub, pull, files, revision):
        hub.files = files
        snapshot = pull("--revision", revision)
        for name, contents in files.items():
            path = hub.official_download(name, revision=revision, local_files_only=True)
            assert (path.parent, path.read_bytes()) == (snapshot, contents)

        scan = huggingface_hub.scan_cache_dir(hub.cache)
        assert not scan.warnings
        assert [(repo.repo_id, repo.nb_files) for repo in scan.repos] == [(MODEL, len(files))]

    def test_we_read_what_the_package_cached(self, hub, pull, files, revision):
        hub.files = files
        [snapshot] = {hub.official_download(name, revision=revision).parent for name in files}
        hub.requests.clear()
        assert pull("--revision", revision, "--offline") == snapshot
        assert not hub.requests
        assert pull("--revision", revision) == snapshot
        assert not hub.downloads()


def test_the_package_learns_which_files_do_not_exist(hub, pull):
    hub.files = SHARDED
    pull()
    known = huggingface_hub.try_to_load_from_cache(MODEL, "model.safetensors", cache_dir=hub.cache)
    assert known is huggingface_hub._CACHED_NO_EXIST


def test_we_wait_for_the_packages_lock(hub, pull):
    weights = WHOLE["model.safetensors"]
    lock = hub.cache / ".locks/models--org--name" / f"{etag('model.safetensors', weights)}.lock"
    lock.parent.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        with WeakFileLock(lock):
            pulling = pool.submit(pull)
            with pytest.raises(TimeoutError):
                pulling.result(timeout=1)
            assert not any(path.endswith(".safetensors") for path in hub.downloads())
        assert (pulling.result() / "model.safetensors").read_bytes() == weights


@pytest.mark.parametrize("variable", ["CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_private_certificate_is_trusted_only_when_named(tapetum, hub, tmp_path, variable):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=mock"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    hub.socket = context.wrap_socket(hub.socket, server_side=True)
    env = hub.env | dict.fromkeys(["CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
    env["HF_ENDPOINT"] = env["HF_ENDPOINT"].replace("http", "https")

    refused = tapetum("pull", MODEL, env=env, check=False)
    assert refused.returncode != 0
    assert "CURL_CA_BUNDLE" in refused.stderr
    assert not hub.requests

    tapetum("pull", MODEL, env=env | {variable: tmp_path / "certificate.pem"})
    assert len(hub.downloads()) == len(WHOLE)
