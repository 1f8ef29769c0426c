"""One plan, loaded on a card. docs/tenstorrent.md describes the notation."""

import json
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from .._errors import InferenceError, ModelError

PLAN_VERSION = 1


class Form(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    layout: str

    @classmethod
    def of(cls, slot: dict[str, Any]) -> "Form":
        return cls(tuple(slot["shape"]), slot["dtype"], slot["layout"])

    def allocate(self, ttnn: Any, device: Any) -> Any:
        dtype, layout = getattr(ttnn, self.dtype), getattr(ttnn, self.layout)
        return ttnn.allocate_tensor_on_device(ttnn.Shape(self.shape), dtype, layout, device)

    def fill(self, ttnn: Any, array: Any) -> Any:
        """A tensor on the host, rounded and laid out as the card will hold it."""
        return ttnn.Tensor(array, getattr(ttnn, self.dtype), layout=getattr(ttnn, self.layout))


class Slot(NamedTuple):
    number: int


class Call(NamedTuple):
    name: str
    function: Any
    arguments: list[Any]
    keywords: dict[str, Any]
    result: int
    form: Form
    frees: list[int]
    node: str


def reason_for(error: BaseException) -> str:
    """TT-NN's messages end in a native backtrace."""
    return " ".join(str(error).partition("backtrace:")[0].split())[:600] or type(error).__name__


class Stage:
    def __init__(self, ttnn: Any, device: Any, text: str, constants: Sequence[Any]) -> None:
        plan = json.loads(text)
        if plan["version"] != PLAN_VERSION:
            raise ModelError(
                f"this executor runs plans of version {PLAN_VERSION}, not {plan['version']}"
            )
        self._ttnn, self._device = ttnn, device
        self._calls = [self._bind(call) for call in plan["calls"]]
        self._results = [output["slot"] for output in plan["outputs"]]
        self.outputs = [(Form.of(output), output["resident"]) for output in plan["outputs"]]
        # A trace reads fixed addresses, so every run's inputs go to the same buffers.
        self.inputs = [(Form.of(s), Form.of(s).allocate(ttnn, device)) for s in plan["inputs"]]
        slots = [slot["slot"] for slot in (*plan["inputs"], *plan["constants"])]
        tensors = [*(buffer for _, buffer in self.inputs), *constants]
        self._lasting = dict(zip(slots, tensors, strict=True))
        self.has_run = False

    def issue(self) -> list[Any]:
        """Makes every call, and returns the outputs' tensors. The first time, it checks each."""
        # A tensor is freed with its last reference, so a view keeps its source.
        tensors = dict(self._lasting)

        def fetch(argument: Any) -> Any:
            if isinstance(argument, Slot):
                return tensors[argument.number]
            return [fetch(item) for item in argument] if isinstance(argument, list) else argument

        for call in self._calls:
            keywords = {name: fetch(argument) for name, argument in call.keywords.items()}
            try:
                tensors[call.result] = self._make(call, fetch(call.arguments), keywords)
            except Exception as error:
                message = f"ttnn.{call.name} failed for {call.node}: {reason_for(error)}"
                raise InferenceError(message) from error
            for slot in call.frees:
                del tensors[slot]
        self.has_run = True
        return [tensors[slot] for slot in self._results]

    def _make(self, call: Call, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if call.name == "conv2d" and not self.has_run:
            # It arranges weights from the host to suit this input. A trace needs them to stay.
            result, arranged = call.function(**keywords, return_weights_and_bias=True)
            for name, tensor in zip(("weight_tensor", "bias_tensor"), arranged, strict=True):
                if name in keywords:
                    call.keywords[name] = tensor
        else:
            result = call.function(*arguments, **keywords)
        if isinstance(result, (list, tuple)):
            result = result[0]
        if call.name == "max_pool2d":
            # Its shape depends on whether it had to slice its work.
            result = self._ttnn.reshape(result, call.form.shape)
        if not self.has_run:
            self._check(result, call.form)
        return result

    def _check(self, result: Any, form: Form) -> None:
        found = (tuple(result.shape), result.dtype, result.layout)
        if found != (form.shape, self._member(form.dtype), self._member(form.layout)):
            raise ValueError(f"it gave {found}, where the plan expects {tuple(form)}")

    def _bind(self, call: dict[str, Any]) -> Call:
        return Call(
            call["function"],
            self._member(call["function"]),
            self._read(call["arguments"]),
            {name: self._read(argument) for name, argument in call["keywords"].items()},
            call["result"]["slot"],
            Form.of(call["result"]),
            call["frees"],
            call["node"],
        )

    def _member(self, path: str) -> Any:
        return reduce(getattr, path.split("."), self._ttnn)

    def _read(self, argument: Any) -> Any:
        match argument:
            case list():
                return [self._read(item) for item in argument]
            case {"tensor": number}:
                return Slot(number)
            case {"float": word}:
                return float(word)
            case {"ttnn": path, "arguments": arguments, "keywords": keywords}:
                named = {name: self._read(item) for name, item in keywords.items()}
                return self._member(path)(*self._read(arguments), **named)
            case {"ttnn": path}:
                return self._member(path)
            case {"card": "device"}:
                return self._device
            case {"card": "arch"}:
                return self._device.arch()
            case {"card": "grid"}:
                return self._device.compute_with_storage_grid_size()
        return argument
