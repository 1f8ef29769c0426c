"""An opened card, as the extension uses it."""

import itertools
import json
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import ClosedError
from .._progress import show_progress
from .stage import Form, Stage
from .traces import Traces


class Resident(NamedTuple):
    form: Form
    buffer: Any


class Card:
    """The extension knows what the card keeps by numbers. Calls from several threads take turns."""

    def __init__(self, ttnn: Any, device: Any, dispatch: str | None, trace: bool) -> None:
        """`dispatch` is None for a device that its user opened, and will close."""
        self._ttnn, self._device, self._dispatch = ttnn, device, dispatch
        self._lock = threading.RLock()
        self._closed = False
        self._numbers = itertools.count(1)
        self._kept: dict[int, Any] = {}
        self._traces = Traces(ttnn, device, trace)
        # Buffers for resident outputs are reused, since allocating one costs every trace.
        self._spare: defaultdict[Form, list[Any]] = defaultdict(list)
        self._lent: Counter[Form] = Counter()
        self._newest_inputs: dict[tuple[Stage, int], int] = {}

    def store(self, array: NDArray[Any], dtype: str, layout: str, on_host: bool) -> int:
        with self._turn():
            tensor = Form(array.shape, dtype, layout).fill(self._ttnn, array)
            if on_host:
                return self._keep(tensor)
            self._traces.drop()
            return self._keep(self._ttnn.to_device(tensor, self._device))

    def load(self, plan: str, constants: Sequence[int]) -> int:
        with self._turn():
            self._traces.drop()
            tensors = [self._kept[number] for number in constants]
            return self._keep(Stage(self._ttnn, self._device, plan, tensors))

    def run(self, plan: int, inputs: Sequence[NDArray[Any] | int]) -> list[NDArray[Any] | int]:
        """A number stands for a resident tensor."""
        with self._turn():
            stage: Stage = self._kept[plan]
            self._stock(Counter(form for form, resident in stage.outputs if resident))
            for place, given in enumerate(inputs):
                self._write(stage, place, given)
            tensors = self._traces.run(stage)
            outputs: list[NDArray[Any] | int] = [
                self._keep_copy(form, tensor) if resident else self._download(tensor)
                for (form, resident), tensor in zip(stage.outputs, tensors, strict=True)
            ]
            self._traces.finish(stage)
            return outputs

    def read(self, resident: int) -> NDArray[np.float32]:
        with self._turn():
            return self._download(self._kept[resident].buffer)

    def capture(self) -> None:
        with self._turn():
            for stage in self._stages():
                self._traces.capture(stage)

    def report(self, variant: str, done: int, total: int) -> None:
        show_progress(f"tapetum: warm-up {done}/{total} {variant}\n")

    def describe(self) -> str:
        with self._turn():
            grid = self._device.compute_with_storage_grid_size()
            return json.dumps({"dispatch": self._dispatch, "grid": [grid.x, grid.y]})

    def forget(self, numbers: Sequence[int]) -> None:
        with self._lock:
            for thing in [self._kept.pop(number, None) for number in numbers]:
                if isinstance(thing, Resident):
                    self._lent[thing.form] -= 1
                    self._spare[thing.form].append(thing.buffer)
                elif isinstance(thing, Stage):
                    self._unload(thing)

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            self._traces.drop()
            for holder in (self._kept, self._spare, self._newest_inputs):
                holder.clear()
            if self._dispatch is not None:
                self._ttnn.close_device(self._device)
            # TT-NN complains at exit of every object of its own that is still held.
            del self._device, self._traces

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise ClosedError("the Tenstorrent card has been closed")
            yield

    def _keep(self, thing: object) -> int:
        number = next(self._numbers)
        self._kept[number] = thing
        return number

    def _stages(self) -> list[Stage]:
        return [thing for thing in self._kept.values() if isinstance(thing, Stage)]

    def _unload(self, stage: Stage) -> None:
        self._traces.forget(stage)
        for place in range(len(stage.inputs)):
            self._newest_inputs.pop((stage, place), None)
        wanted = {form for other in self._stages() for form, _ in other.outputs}
        for form in set(self._spare) - wanted:
            del self._spare[form]

    def _stock(self, wanted: Counter[Form]) -> None:
        """Doubles what runs short, so that it seldom does."""
        for form, count in wanted.items():
            spare = self._spare[form]
            if len(spare) < count:
                self._traces.drop()
                while len(spare) < self._lent[form] + 2 * count:
                    spare.append(form.allocate(self._ttnn, self._device))

    def _write(self, stage: Stage, place: int, given: NDArray[Any] | int) -> None:
        form, buffer = stage.inputs[place]
        held = self._newest_inputs.pop((stage, place), None)
        if not isinstance(given, int):
            self._ttnn.copy_host_to_device_tensor(form.fill(self._ttnn, given), buffer)
            return
        if held != given:
            self._ttnn.copy(self._kept[given].buffer, buffer)
        self._newest_inputs[stage, place] = given

    def _keep_copy(self, form: Form, tensor: Any) -> int:
        self._ttnn.copy(tensor, self._spare[form][-1])
        self._lent[form] += 1
        return self._keep(Resident(form, self._spare[form].pop()))

    def _download(self, tensor: Any) -> NDArray[np.float32]:
        on_host = self._ttnn.to_dtype(tensor.cpu(), self._ttnn.float32)
        return np.ascontiguousarray(on_host.to_numpy(), np.float32)
