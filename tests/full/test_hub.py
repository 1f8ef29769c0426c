"""The cache is shared with the huggingface_hub package, in both directions."""

import json
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub.utils import WeakFileLock
from mock_hub import COMMIT, etag, serving

MODEL = "org/name"
CONFIG = {"config.json": b'{"model_type": "sam"}'}
WHOLE = CONFIG | {"model.safetensors": safetensors.numpy.save({"a": np.arange(9.0)})}
SHARDS = {"a": "model-00001-of-00002.safetensors", "b": "model-00002-of-00002.safetensors"}
SHARDED = (
    CONFIG
    | {"model.safetensors.index.json": json.dumps({"weight_map": SHARDS}).encode()}
    | {shard: safetensors.numpy.save({name: np.ones(3)}) for name, shard in SHARDS.items()}
)


@pytest.fixture
def hub(tmp_path):
    with serving(WHOLE, tmp_path) as server:
        yield server


def official_download(hub, name, **options):
    endpoint = hub.env["HF_ENDPOINT"]
    path = huggingface_hub.hf_hub_download(
        MODEL, name, cache_dir=hub.cache, endpoint=endpoint, token=False, **options
    )
    return Path(path)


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
            path = official_download(hub, name, revision=revision, local_files_only=True)
            assert (path.parent, path.read_bytes()) == (snapshot, contents)

        scan = huggingface_hub.scan_cache_dir(hub.cache)
        assert not scan.warnings
        assert [(repo.repo_id, repo.nb_files) for repo in scan.repos] == [(MODEL, len(files))]

    def test_we_read_what_the_package_cached(self, hub, pull, files, revision):
        hub.files = files
        [snapshot] = {official_download(hub, name, revision=revision).parent for name in files}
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
