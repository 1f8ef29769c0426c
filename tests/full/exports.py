"""ONNX exports of SAM and SAM 2, made as their publishers make them, once, and then cached.

`python exports.py NAME...` prints each one's folder, which is laid out as on the hub.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from revisions import REVISIONS

HERE = Path(__file__).resolve().parent
REQUIREMENTS = HERE.parents[1] / "requirements"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tapetum"

SAM_BASE = "facebook/sam-vit-base"
SAM2_TINY = "facebook/sam2.1-hiera-tiny"
# Lists in requirements/, for tools that cannot share an environment with the oracles.
OLD_OPTIMUM = "optimum-1.17"
NEW_OPTIMUM = "optimum-onnx"
# Checkpoints with generated weights, and the environment that saves each.
GENERATED = {"slimsam": OLD_OPTIMUM, "small-sam": None, "small-sam2": None}


@dataclass(frozen=True)
class Recipe:
    checkpoint: str
    """A name on the hub, or in GENERATED."""
    command: tuple[str, ...]
    """A script in exporters/ and its arguments, less the source and the target."""
    environment: str | None = None
    source: str | None = None
    """The export that it starts from, if not the checkpoint."""


def by_torch(checkpoint, flags):
    return Recipe(checkpoint, ("with_torch.py", *flags.split()))


def by_optimum(checkpoint, environment):
    return Recipe(checkpoint, ("with_optimum.py",), environment)


def torch_variants(prefix, checkpoint):
    return {
        f"{prefix}-opset13": by_torch(checkpoint, "--opset=13 --free-batch"),
        f"{prefix}-opset17": by_torch(checkpoint, "--opset=17"),
        f"{prefix}-dynamo": by_torch(checkpoint, "--opset=20 --dynamo --attention=sdpa"),
    }


TRACED_SDPA = "--opset=17 --free-batch --attention=sdpa"
RECIPES = {
    "slimsam": by_optimum("slimsam", OLD_OPTIMUM),
    "sam-vit-base": by_optimum(SAM_BASE, OLD_OPTIMUM),
    "sam-vit-base-optimum-onnx": by_optimum(SAM_BASE, NEW_OPTIMUM),
    **torch_variants("sam2-tiny", SAM2_TINY),
    "small-sam": by_optimum("small-sam", OLD_OPTIMUM),
    "small-sam-sdpa": by_torch("small-sam", TRACED_SDPA),
    "small-sam2-sdpa": by_torch("small-sam2", TRACED_SDPA),
    "small-sam-optimum-onnx": by_optimum("small-sam", NEW_OPTIMUM),
    **torch_variants("small-sam", "small-sam"),
    "small-sam-dynamo-batch": by_torch("small-sam", "--opset=18 --dynamo --free-batch"),
    **torch_variants("small-sam2", "small-sam2"),
    "small-sam2-dynamo-batch": by_torch("small-sam2", "--opset=18 --dynamo --free-batch"),
}
RECIPES |= {
    f"{source}-{tool}": Recipe(RECIPES[source].checkpoint, ("convert.py", tool), tools, source)
    for tool, tools, sources in [
        ("folded", OLD_OPTIMUM, ["slimsam", "small-sam"]),
        ("slim", None, ["sam2-tiny-opset17", "small-sam", "small-sam2-opset17"]),
        ("fp16", None, ["sam-vit-base", "sam2-tiny-opset17", "slimsam", "small-sam"]),
    ]
    for source in sources
}


def run(*command):
    variables = {**os.environ, "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-4000:]}")


def python_of(environment):
    if environment is None:
        return sys.executable
    folder = CACHE / "environments" / environment
    wanted = REQUIREMENTS / f"{environment}.txt"
    installed = folder / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin" / "python", "-m", "pip", "install", "--no-compile", "-r", wanted)
        shutil.copyfile(wanted, installed)
    return folder / "bin" / "python"


@contextmanager
def building(folder):
    """A scratch folder that becomes `folder` only once it is complete."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as parent:
        scratch = Path(parent) / folder.name
        scratch.mkdir()
        yield scratch
        scratch.rename(folder)


def checkpoint_of(name):
    """The folder of the checkpoint that the export of that name came from."""
    checkpoint = RECIPES[name].checkpoint
    if checkpoint not in GENERATED:
        from huggingface_hub import snapshot_download

        files = ["*.json", "*.safetensors"]
        return Path(
            snapshot_download(checkpoint, revision=REVISIONS[checkpoint], allow_patterns=files)
        )
    folder = CACHE / "exports" / f"{checkpoint}-checkpoint"
    if not folder.exists():
        with building(folder) as scratch:
            script = HERE / "exporters" / "generate.py"
            run(python_of(GENERATED[checkpoint]), script, checkpoint, scratch)
    return folder


def export(name):
    folder = CACHE / "exports" / name
    if folder.exists():
        return folder
    recipe = RECIPES[name]
    checkpoint = checkpoint_of(name)
    source = export(recipe.source) / "onnx" if recipe.source else checkpoint
    script, *arguments = recipe.command
    with building(folder) as scratch:
        graphs = scratch / "onnx"
        graphs.mkdir()
        run(python_of(recipe.environment), HERE / "exporters" / script, *arguments, source, graphs)
        for settings in graphs.glob("*.json"):
            settings.unlink()
        for settings in ("config.json", "preprocessor_config.json"):
            shutil.copyfile(checkpoint / settings, scratch / settings)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=RECIPES, metavar="NAME")
    parser.add_argument("--checkpoint", action="store_true", help="its checkpoint's folder instead")
    options = parser.parse_args()
    for chosen in options.names:
        print(checkpoint_of(chosen) if options.checkpoint else export(chosen))
