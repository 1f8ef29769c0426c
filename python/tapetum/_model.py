"""The base of every model."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from . import _native
from ._arguments import PathLike
from ._errors import ClosedError
from ._loading import LoadOptions, load

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Model:
    """A loaded model. Any number of threads may call it at once, and calls release the GIL."""

    _native_class: ClassVar[type[_native.Model]]
    _variants: ClassVar[tuple[str, ...]] = ()
    _loaded: _native.Model | None

    def __init__(self, *args: NoReturn, **kwargs: NoReturn) -> None:
        raise TypeError(f"load a model with {type(self).__name__}.from_pretrained()")

    @classmethod
    def from_pretrained(
        cls, model_id: PathLike | None = None, **options: Unpack[LoadOptions]
    ) -> Self:
        """Loads the model, downloading it if need be, and warms it up.

        The weights come from the first of `weights_dir`, the model's own variable (such as
        SAM_WEIGHTS_DIR), a folder `model_id`, and the hub or else its cache.

        Args:
            model_id: A hub id or a folder. None means the class's default model.
            revision: The hub's branch, tag or commit.
            weights_dir: A folder that holds the model. The hub is never asked.
            graphs: An ONNX file for each role, in place of the model's own networks.
            offline: Use only what has been downloaded.
            precision: "auto" (or "fast"), "fp32" (or "accurate"), "bf16", "int8" or "fp16".
            device: "cpu", "gpu", "npu", "tenstorrent" or an opened TT-NN device. The default is
                TAPETUM_DEVICE, or else "cpu".
            ep: The execution provider; `tapetum sys` lists them.
            device_options: The provider's own options, such as {"use_tf32": 1}.
            threads: The default is one for each available CPU.
            variant: "default", or one of the class's own, such as PTv3's "seg".
            warmup_variants: "none" leaves the warming to `warmup` or the first call.
            verbose: Print `info` to standard error once loaded.
            device_id, dispatch, num_command_queues: Ask for a Tenstorrent card. Without one the
                model runs on the CPU, with a warning.

        Raises:
            InputError: An argument is wrong.
            ModelError: The model cannot be found, read or compiled.
        """
        model = cls.__new__(cls)
        model._adopt(load(cls._native_class, model_id, options, warm=True, variants=cls._variants))
        return model

    def warmup(self) -> None:
        """Makes the first call as quick as the second. Does nothing the second time."""
        self._open().warm_up()

    @property
    def info(self) -> dict[str, Any]:
        """The model, its weights, its precision, where it runs and how long it took to load."""
        info: dict[str, Any] = json.loads(self._open().info())
        return info

    def close(self) -> None:
        """Frees the model. Calls that are running finish; later ones raise ClosedError.

        Results stay usable, and closing again does nothing.
        """
        native, self._loaded = self._loaded, None
        if native is not None:
            native.close()

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._loaded is None

    def __enter__(self) -> Self:
        self._open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._summary}{', closed' if self.closed else ''}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"a loaded {type(self).__name__} cannot be pickled or copied; "
            "load it in each process, or before the processes fork"
        )

    def _adopt(self, native: _native.Model) -> None:
        self._loaded = native
        self._summary = "{model!r}, {precision}, {device}".format_map(self.info)

    def _open(self) -> Any:
        native = self._loaded
        if native is None:
            raise ClosedError(f"this {type(self).__name__} is closed; load it again")
        return native
