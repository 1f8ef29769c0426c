"""Any ONNX graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import PathLike, as_array, as_dense, as_text, refuse
from ._loading import LoadOptions, load
from ._model import Model

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Session(Model):
    """Any ONNX graph whose operators Tapetum has. `info` lists its inputs and outputs.

    `model_id` is a .onnx file, or org/name/path.onnx on the hub, and the options are those of
    `from_pretrained`. The default precision is fp32. Only `from_pretrained` warms it up.
    """

    _native_class = _native.Graph

    def __init__(self, model_id: PathLike, **options: Unpack[LoadOptions]) -> None:
        self._adopt(load(_native.Graph, model_id, options, warm=False))

    def run(self, inputs: Mapping[str, ArrayLike] | None = None) -> dict[str, NDArray[Any]]:
        """Takes an array for each input and gives one for each output, by name.

        Arrays and tensors must have the graph's types. Lists and plain numbers are given them.

        Raises:
            InputError: An input is missing, unknown, or of the wrong type or shape.
            InferenceError: The graph failed on these inputs.
        """
        graph: _native.Graph = self._open()
        if inputs is not None and not isinstance(inputs, Mapping):
            refuse("inputs", "a dict from each input's name to an array", inputs)
        arrays = {
            as_text("each name in inputs", name): self._as_input(name, value)
            for name, value in (inputs or {}).items()
        }
        return graph.run(arrays)

    def _adopt(self, native: _native.Model) -> None:
        super()._adopt(native)
        self._dtypes: dict[str, str] = {
            port["name"]: port["dtype"].replace("bfloat16", "float32")
            for port in self.info["inputs"]
        }

    def _as_input(self, name: str, value: object) -> NDArray[Any]:
        label = f"inputs[{name!r}]"
        array = as_array(label, value)
        if hasattr(value, "dtype") or name not in self._dtypes:
            return as_dense(array)
        with np.errstate(invalid="ignore"):
            typed = as_dense(array, self._dtypes[name])
        if typed.dtype.kind != "f" and not np.array_equal(typed, array):
            refuse(label, f"numbers that {typed.dtype} can hold", value)
        return typed
