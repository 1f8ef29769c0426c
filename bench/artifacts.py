"""The peers' graphs and masks. Each is made once, and named after all that it is made from."""

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from coco import labelled_images
from peer import product_features
from processes import HERE, run, say, script


def digest(*ingredients: str) -> str:
    return hashlib.sha256(" ".join(ingredients).encode()).hexdigest()[:12]


def contents(*files: Path) -> list[str]:
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


@dataclass(frozen=True)
class Artifacts:
    checkpoint: Path
    cache: Path

    def graph(self, role: str) -> Path:
        tools = map(version, ("torch", "transformers", "onnxruntime", "onnxslim"))
        key = digest(self.checkpoint.name, *tools, (HERE / "export.py").read_text())
        graph = self.cache / f"{role}-{key}.onnx"
        if not graph.exists():
            say(f"Exporting the {role} of {self.checkpoint}")
            run(script("export.py", self.checkpoint, role, graph))
        return graph

    def int8_encoder(self, peer: str) -> Path:
        graph = self.graph("image-encoder")
        photos = sorted(HERE.parent.glob("examples/*.jpg"))
        sources = contents(HERE / "quantise.py", HERE / "photos.py", *photos)
        key = digest(graph.name, *sources, version(peer), version("nncf"), *product_features())
        folder = self.cache / f"int8-{peer}-{key}"
        if not folder.exists():
            say(f"Quantising the encoder for {peer}")
            run(script("quantise.py", peer, graph, self.checkpoint, folder))
        return folder / ("model.xml" if peer == "openvino" else "model.onnx")

    def masks(self, peer: str, encoder: Path, dataset: Path) -> Any:
        code = [HERE / name for name in ("masks.py", "coco.py", "photos.py", "peer.py")]
        sources = contents(*code, dataset, *(image for image, _ in labelled_images(dataset)))
        name = str(encoder.relative_to(self.cache))
        key = digest(name, *sources, version(peer), *product_features())
        result = self.cache / f"masks-{peer}-{key}.json"
        if not result.exists():
            say(f"Segmenting {dataset} with {peer} and {name}")
            run(script("masks.py", peer, encoder, self.checkpoint, dataset, result))
        return json.loads(result.read_text())
