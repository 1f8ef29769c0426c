"""`package`, `serve BUNDLE`, `stop`, `pull` and `push`, against a mock hub and mock builders."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
import yaml
from conftest import ROOT
from huggingface_hub import ModelCard
from mock_hub import COMMIT, serving
from serving import miniatures

MANIFEST = """\
schema: "5.1"
repo: me/toy
name: toy
weights: {repo: org/name, allow_patterns: ["*.safetensors"]}
kind: tt-dit-server
arch: blackhole
source:
  tt_metal: metal
  code: [models/common/module.py]
  extra_code: [{root: code, paths: [toy]}]
  ubuntu: "22.04"
  python: "3.12"
runtime: {app: "toy.server:app", packages: ["numpy>=1.26,<2"]}
serve:
  hardware: p150
  mesh_device: P150
  env: {TAPETUM_DEVICE: cpu, HF_ENDPOINT: nowhere, GREETING: '"$HOME" \\'}
verify:
  - import toy.server; assert toy.server.app == "it's here"
  - from pathlib import Path; assert Path('/opt/tt-metal/toy/server.py').is_file()
serve_profiles:
  - {name: exact, env: {TAPETUM_PRECISION: fp32}}
  - {name: rough, env: {TAPETUM_PRECISION: int8}}
default_profile: exact
card:
  description: A toy.
  license: {id: other, name: "toy: terms"}
  performance: None to speak of.
  limitations: Many.
"""

BUILDER = """\
#!{python}
import io, json, pathlib, sys, tarfile
words = sys.argv[1:]
with open({log!r}, "a") as log:
    print(json.dumps([pathlib.Path(sys.argv[0]).name, *words]), file=log)
if words[0] == {fails!r}:
    sys.exit("no space left")
index = b'{{"manifests": [{{"digest": "sha256:feed"}}]}}'
if words[0] == "push" or "oci-dir" in words:
    folder = pathlib.Path(words[-1].split(":")[1] if words[0] == "push" else words[-2])
    folder.mkdir()
    (folder / "index.json").write_bytes(index)
elif words[0] == "save":
    with tarfile.open(words[-2], "w") as archive:
        entry = tarfile.TarInfo("index.json")
        entry.size = len(index)
        archive.addfile(entry, io.BytesIO(index))
"""


@pytest.fixture(scope="module")
def models(build_dir, tmp_path_factory):
    """Each miniature's files."""
    folder = miniatures(build_dir, tmp_path_factory.mktemp("models")).checkpoint.parent
    return {
        model.name: {path.name: path.read_bytes() for path in model.iterdir()}
        for model in folder.iterdir()
    }


@pytest.fixture
def hub(models, tmp_path):
    with serving(models["miniature"], tmp_path / "hf") as server:
        yield server


@pytest.fixture
def project(tmp_path):
    files = {
        "tt-model.yaml": MANIFEST,
        "metal/models/common/module.py": "",
        "code/toy/server.py": 'app = "it\'s here"\n',
        "code/toy/.env": "SECRET=1\n",
    }
    for name, text in files.items():
        (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / name).write_text(text)
    return tmp_path / "project"


@pytest.fixture
def env(hub, tmp_path):
    """PATH holds no real container tool, so that none is ever reached."""
    (tmp_path / "bin").mkdir()
    for program in ("git", "tar"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    return {
        **hub.env,
        "PATH": tmp_path / "bin",
        "TAPETUM_PYTHON": sys.executable,
        "XDG_STATE_HOME": tmp_path / "state",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": None,
        "HF_TOKEN": "hf_mock",
    }


@pytest.fixture
def run(tapetum, env, tmp_path):
    def run(*arguments, check=True, **more):
        return tapetum(*arguments, env={**env, **more}, check=check, cwd=tmp_path)

    yield run
    for record in tmp_path.glob("state/tapetum/servers/*.json"):
        run("stop", record.stem, "--timeout", "5", check=False)


@pytest.fixture
def package(run, project):
    def package(*flags, old="", new="", check=True):
        assert old in MANIFEST
        (project / "tt-model.yaml").write_text(MANIFEST.replace(old, new, 1))
        manifest = project / "tt-model.yaml"
        return run("package", "--container", manifest, "--out", "out/new", *flags, check=check)

    return package


@pytest.fixture
def bundle(package, tmp_path):
    package("--no-verify")
    return tmp_path / "out/new/toy"


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def published(folder):
    return json.loads((folder / "tt_kernel_manifest.json").read_text())


def add_builder(tmp_path, name, fails=""):
    program = tmp_path / "bin" / name
    program.write_text(
        BUILDER.format(python=sys.executable, log=str(tmp_path / "log"), fails=fails)
    )
    program.chmod(0o755)


def ask(server, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(server["url"] + path) as reply:
        return json.load(reply)


def test_a_bundle_points_at_pinned_weights(package, hub, tmp_path):
    done = package("--json")
    folder = tmp_path / "out/new/toy"
    assert json.loads(done.stdout)["verified"] == "host"
    assert "none of docker, podman and buildah works" in done.stderr
    assert files_in(folder) == [
        "Containerfile",
        "README.md",
        "code/models/common/module.py",
        "code/toy/server.py",
        "requirements.txt",
        "tt_kernel_manifest.json",
    ]
    assert published(folder)["weights"] == {
        "repo": "org/name",
        "allow_patterns": ["*.safetensors"],
        "revision": COMMIT,
    }
    assert hub.downloads() == []
    assert published(folder)["container"]["serve"] == yaml.safe_load(MANIFEST)["serve"]

    card = ModelCard.load(folder / "README.md")
    assert card.data.license_name == "toy: terms"
    assert all(words in card.text for words in ("A toy.", "## Limitations", COMMIT, "`rough`"))
    lines = (folder / "Containerfile").read_text().splitlines()
    checks = [json.loads(line[4:])[2] for line in lines if line.startswith("RUN [")]
    assert checks[1:] == yaml.safe_load(MANIFEST)["verify"]
    assert r'ENV GREETING="\"\$HOME\" \\"' in lines
    command = "python -m uvicorn --host 0.0.0.0 --port 20000 --lifespan on toy.server:app"
    assert json.loads(lines[-1].removeprefix("CMD ")) == command.split()


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        ("p150\n", "p150x2\n", 2, "yaml:16: serve.mesh_device is a 1x1 mesh"),
        ("[toy]", "[toy, gone]", 2, "yaml:10: source.extra_code[0].paths[1] names 'gone'"),
        ("it's here", "it's not", 1, "yaml:19: verify[0] fails: AssertionError"),
        ("server:app", "server:ap", 1, "yaml:13: runtime.app fails: AttributeError"),
        ("metal\n", "{repo: ./none, ref: x}\n", 1, "yaml:8: source.tt_metal cannot be fetched"),
    ],
)
def test_a_failure_leaves_nothing(package, tmp_path, old, new, code, message):
    done = package(old=old, new=new, check=False)
    assert (done.returncode, message in done.stderr) == (code, True), done.stderr
    assert {path.name for path in tmp_path.iterdir()} <= {"bin", "hf", "project"}


def test_an_interruption_leaves_nothing(build_dir, env, project, tmp_path):
    slow = f"open('{project}/begun', 'w'); import time; time.sleep(600)"
    (project / "tt-model.yaml").write_text(MANIFEST.replace("import toy.server;", slow + ";"))
    process = subprocess.Popen(
        [build_dir / "tapetum", "package", "--container", "project/tt-model.yaml", "--out", "out"],
        env={name: str(value) for name, value in env.items() if value is not None},
        cwd=tmp_path,
    )
    while not (project / "begun").exists() and process.poll() is None:
        time.sleep(0.01)
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert {path.name for path in tmp_path.iterdir()} <= {"bin", "hf", "project"}


def test_only_a_bundle_is_replaced_and_only_when_asked(package, bundle):
    (bundle / "code/stale.py").touch()
    assert "--overwrite" in package(check=False).stderr
    assert package("--overwrite", old="it's here", new="no", check=False).returncode == 1
    assert (bundle / "code/stale.py").exists()
    package("--overwrite")
    assert not (bundle / "code/stale.py").exists()
    (bundle / "tt_kernel_manifest.json").unlink()
    assert "is not just a bundle" in package("--overwrite", check=False).stderr


def test_a_link_out_of_the_code_is_not_shipped(package, project):
    (project / "code/toy/notes").symlink_to(project / "tt-model.yaml")
    assert "a link that leads out" in package(check=False).stderr


def test_code_in_git_is_fetched_and_pinned(package, project, tmp_path):
    git = ["git", "-C", project / "metal", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "One"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    package(old="metal\n", new=f"{{repo: '{project}/metal', ref: main}}\n")
    assert published(tmp_path / "out/new/toy")["container"]["built"]["sources"][0]["sha"] == commit
    assert (tmp_path / "out/new/toy/code/models/common/module.py").exists()


@pytest.mark.parametrize("builder", ["docker", "podman", "buildah"])
def test_the_image_is_handed_to_a_builder_that_works(package, tmp_path, builder):
    add_builder(tmp_path, "docker", fails="info")
    add_builder(tmp_path, builder)
    report = json.loads(package("--json").stdout)
    name, _, *flags = json.loads((tmp_path / "log").read_text().splitlines()[-2])
    assert (name, flags[2:4], report["verified"]) == (builder, ["--tag", report["image"]], "image")
    assert published(tmp_path / "out/new/toy")["container"]["image"]["digest"] == "sha256:feed"
    assert (tmp_path / "out/new/toy/image/index.json").exists()


def test_a_failed_build_leaves_nothing(package, tmp_path):
    add_builder(tmp_path, "podman", fails="build")
    assert "no space left" in package(check=False).stderr
    assert not (tmp_path / "out").exists()
    assert not list(tmp_path.glob(".*"))


def test_our_own_bundle_installs_its_wheel_and_never_a_namesake(run, tmp_path):
    (tmp_path / "tapetum-1-py3-none-any.whl").touch()
    flags = ["--out", ".", "--no-verify", "--offline", "--wheel", "tapetum-1-py3-none-any.whl"]
    run("package", "--container", ROOT / "bundles/sam/tt-model.yaml", *flags)
    folder = tmp_path / "tapetum-sam"
    assert "tapetum" not in (folder / "requirements.txt").read_text()
    assert ' "$(ls ./wheels/*.whl)[tenstorrent]"\n' in (folder / "Containerfile").read_text()
    assert (folder / "wheels/tapetum-1-py3-none-any.whl").exists()


def test_the_wheel_is_installed_beside_a_lock(package, project, tmp_path):
    for name in ("pins.lock", "tapetum-1-py3-none-any.whl"):
        (project / name).touch()
    flags = ("--no-verify", "--wheel", project / "tapetum-1-py3-none-any.whl")
    package(*flags, old="packages:", new="lock: pins.lock, packages:")
    containerfile = (tmp_path / "out/new/toy/Containerfile").read_text()
    assert '-r requirements.lock "$(ls ./wheels/*.whl)"\n' in containerfile


def test_other_profiles_inherit_nothing_from_the_default(package, tmp_path):
    package("--no-verify", old="fp32}", new="fp32, TT_TRACE: '0'}")
    lines = (tmp_path / "out/new/toy/Containerfile").read_text().splitlines()
    assert [line for line in lines if "TT_TRACE" in line] == lines[-1:]
    assert lines[-1].replace(", ", ",").startswith('CMD ["env","TT_TRACE=0","python"')


def test_a_folder_is_no_lock(package):
    done = package("--no-verify", old="packages:", new="lock: code, packages:", check=False)
    assert "runtime.lock must name a file" in done.stderr


@pytest.mark.parametrize("model", ["sam", "sam3", "ptv3", "bevformer"])
def test_each_of_our_manifests_is_packaged_published_pulled_and_served(run, hub, models, model):
    manifest = ROOT / "bundles" / model / "tt-model.yaml"
    weights = yaml.safe_load(manifest.read_text())["weights"]
    hub.files = models["miniature" if model == "sam" else model]
    hub.commit = weights["revision"] if len(weights["revision"]) == len(COMMIT) else COMMIT
    run("package", "--container", manifest, "--out", "out", "--no-verify")
    run("push", "out", "--publish", "--repo", "me/ours")
    run("pull", "me/ours")
    done = run("serve", "me/ours", "--offline", "--port", "0", "--detach", "--json")
    assert "serving on the CPU" in done.stderr
    info = ask(json.loads(done.stdout), "/info")
    assert (info["model"], info["revision"]) == (weights["repo"], hub.commit)
    assert (info["device"], info["ep"]) == ("cpu", "cpu")
    assert run("stop", f"tapetum-{model}").stdout == f"Stopped tapetum-{model}-auto\n"


def test_a_profile_reaches_the_vocabulary_that_its_bundle_ships(run, package, project, hub, models):
    hub.files = dict(models["sam3"])
    (project / "code/toy/merges.txt").write_bytes(hub.files.pop("merges.txt"))
    variables = (
        "SAM3_BPE_PATH: /opt/tt-metal/toy/merges.txt, TT_TRACE: '0', TT_FUSED: '1', GREETING"
    )
    package("--no-verify", old="GREETING", new=variables)
    done = run("serve", "out/new", "--port", "0", "--detach")
    assert "profile's GREETING, HF_ENDPOINT, TT_FUSED\n" in done.stderr


def test_profiles_serve_side_by_side_until_stopped(run, package, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        package("--no-verify", old="serve:\n", new=f"serve:\n  port: {port}\n")
        first = run("serve", "out/new", "--detach", "--json")
        rough = ["out/new/toy/tt_kernel_manifest.json", "--profile", "rough", "--port", "0"]
        servers = [
            json.loads(done.stdout) for done in (first, run("serve", *rough, "-d", "--json"))
        ]
    assert "profile's GREETING, HF_ENDPOINT" in first.stderr
    assert port < int(servers[0]["url"].rpartition(":")[2]) < port + 100
    assert [server["name"] for server in servers] == ["toy-exact", "toy-rough"]
    infos = [ask(server, "/info") for server in servers]
    assert [(info["precision"], info["revision"]) for info in infos] == [
        ("fp32", COMMIT),
        ("int8", COMMIT),
    ]
    assert "toy-rough is already running" in run("serve", *rough, "-d", check=False).stderr
    assert "running now: toy-exact, toy-rough" in run("stop", "other", check=False).stderr

    assert run("stop", "toy-rough").stdout == "Stopped toy-rough\n"
    assert ask(servers[0], "/health")["status"] == "ok"
    assert run("stop", tmp_path / "out/new/toy").stdout == "Stopped toy-exact\n"
    assert Path(servers[0]["log"]).read_text().endswith('"Stopped"}\n')
    assert "none is running" in run("stop", "toy", check=False).stderr


def test_a_server_that_will_not_stop_is_killed(run, bundle):
    server = json.loads(run("serve", bundle, "--port", "0", "--detach", "--json").stdout)
    os.kill(server["pid"], signal.SIGSTOP)
    assert run("stop", "toy", "--timeout", "0").stdout == "Killed toy-exact\n"


def test_what_cannot_be_served_says_why(run, bundle, project):
    done = run("serve", bundle, "--port", "0", "--detach", "--offline", check=False)
    assert (done.returncode, "org/name" in done.stderr, done.stdout) == (3, True, "")
    assert "it has exact, rough" in run("serve", bundle, "--profile", "x", check=False).stderr
    assert "tapetum package" in run("serve", project / "tt-model.yaml", check=False).stderr


def test_push_then_pull_then_serve_offline(run, bundle, hub):
    (bundle / "code/old.py").write_text("gone = True\n")
    assert json.loads(run("push", bundle, "--json").stdout)["private"]
    (bundle / "code/old.py").unlink()
    run("push", bundle)
    pushed = hub.repositories["me/toy"]
    assert pushed.private
    assert pushed.files == {name: (bundle / name).read_bytes() for name in files_in(bundle)}

    pulled = json.loads(run("pull", "me/toy", "--json").stdout)
    assert (pulled["bundle"], pulled["model"], pulled["revision"]) == ("toy", "org/name", COMMIT)
    hub.requests.clear()
    done = run("serve", "me/toy", "--offline", "--port", "0", "--detach", "--json")
    assert ask(json.loads(done.stdout), "/info")["model"] == "org/name"
    assert hub.requests == []
    assert run("stop", "me/toy").stdout == "Stopped toy-exact\n"


def test_publishing_needs_a_full_card_and_a_token(run, package, bundle, hub):
    assert "hf auth login" in run("push", bundle, check=False, HF_TOKEN=None).stderr
    run("push", bundle, "--publish", "--repo", "me/other")
    pushed = hub.repositories["me/other"]
    assert not pushed.private
    assert "tt-model-catalog" in ModelCard(pushed.files["README.md"].decode()).data.tags
    assert b"tapetum serve me/other\n" in pushed.files["README.md"]

    package("--overwrite", "--no-verify", old="  limitations: Many.\n")
    assert "card.limitations" in run("push", bundle, "--publish", check=False).stderr
    assert list(hub.repositories) == ["me/other"]
