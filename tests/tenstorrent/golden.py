"""Stands in for the module `ttnn`, and computes each call with TT-NN's own golden function.

Every result is rounded as the card would store it, and fp32 is cut to TF32 on its way into a
product. Math fidelity, approximations and the order of sums are not modelled.

Traces behave as tt-metal documents them, at their worst: a capture refuses transfers and new
programs, and a replay ruins whatever was allocated after it.
"""

import itertools
import weakref
from collections import Counter
from functools import partial
from types import SimpleNamespace

import torch
import ttnn
from torch.nn import functional

PRODUCTS = ("linear", "matmul", "conv2d")
# The mock checks these; a golden function would ignore them, or return a narrower type.
NOT_ARITHMETIC = {
    "compute_config",
    "compute_kernel_config",
    "device",
    "dtype",
    "layout",
    "memory_config",
    "numeric_stable",
    "program_config",
    "return_weights_and_bias",
}
births = itertools.count()


def rounded(data, dtype):
    if dtype == ttnn.uint32:
        return data.long()
    if dtype == ttnn.bfloat8_b:
        held = ttnn.Tensor(data.contiguous().numpy(), dtype, layout=ttnn.TILE_LAYOUT)
        return torch.from_numpy(ttnn.to_dtype(held, ttnn.float32).to_numpy().copy())
    return data.bfloat16().float() if dtype == ttnn.bfloat16 else data.float()


def as_tf32(data):
    return (data.contiguous().view(torch.int32) & ~0x1FFF).view(torch.float32)


class Tensor:
    def __init__(self, data, dtype, layout):
        if not isinstance(data, torch.Tensor):
            data = torch.tensor(data.astype("int64") if dtype == ttnn.uint32 else data)
        self.data, self.dtype, self.layout = rounded(data, dtype), dtype, layout
        self.shape, self.birth = tuple(data.shape), next(births)

    def cpu(self):
        return self

    def to_numpy(self):
        return self.data.numpy()


# What follows are the functions whose goldens the wheel lacks, or cannot import.


def create_heads(x, num_heads, num_kv_heads, transpose_k_heads):
    assert (num_kv_heads, transpose_k_heads) == (0, False)
    return x[:, 0].unflatten(2, (num_heads, -1)).transpose(1, 2)


def concat_heads(x):
    return x.transpose(1, 2).flatten(2)[:, None]


def rotate(x, cosines, sines, matrix, is_decode_mode):
    assert not is_decode_mode
    return x * cosines + (x.unflatten(3, (-1, 32)) @ matrix[0, 0]).flatten(3) * sines


def max_pool(x, batch_size, input_h, input_w, channels, kernel_size, stride, padding, dilation):
    image = x.reshape(batch_size, input_h, input_w, channels).permute(0, 3, 1, 2)
    image = functional.pad(image, (*padding[2:], *padding[:2]), value=-torch.inf)
    pooled = functional.max_pool2d(image, kernel_size, stride, 0, dilation)
    return pooled.permute(0, 2, 3, 1).reshape(1, 1, -1, channels)


def grid_sample(x, grid, align_corners, batch_output_channels):
    assert batch_output_channels == (grid.shape[3] > 2)
    places = grid.reshape(*grid.shape[:2], -1, 2)
    samples = functional.grid_sample(x.permute(0, 3, 1, 2), places, align_corners=align_corners)
    return samples.permute(0, 2, 3, 1).reshape(*grid.shape[:3], -1)


OURS = {
    "nlp_create_qkv_heads": create_heads,
    "nlp_concat_heads": concat_heads,
    "rotary_embedding_llama": rotate,
    "max_pool2d": max_pool,
    "grid_sample": grid_sample,
    "typecast": lambda x, dtype: x,
}


def tensors_in(argument):
    if isinstance(argument, (list, tuple)):
        return [tensor for item in argument for tensor in tensors_in(item)]
    return [argument] if isinstance(argument, Tensor) else []


def compute(operation, name, arguments, keywords):
    def unwrap(argument):
        if isinstance(argument, list):
            return [unwrap(item) for item in argument]
        if not isinstance(argument, Tensor):
            return argument
        is_cut = name in PRODUCTS and argument.dtype == ttnn.float32
        return as_tf32(argument.data) if is_cut else argument.data

    function = OURS.get(name) or ttnn.get_golden_function(operation)
    named = {key: unwrap(item) for key, item in keywords.items() if key not in NOT_ARITHMETIC}
    return function(*unwrap(list(arguments)), **named)


def form_of_result(name, arguments, keywords):
    first = tensors_in([*arguments, *keywords.values()])[1 if name == "embedding" else 0]
    dtype = arguments[1] if name == "typecast" else keywords.get("dtype", first.dtype)
    fixed = {"conv2d": ttnn.TILE_LAYOUT, "max_pool2d": ttnn.ROW_MAJOR_LAYOUT}
    layout = arguments[1] if name == "to_layout" else keywords.get("layout", first.layout)
    return dtype, fixed.get(name, layout)


class Golden:
    """The module, and also its one device. `counts` says what was asked of it."""

    Tensor = Tensor
    Shape = tuple

    def __init__(self):
        self.counts = Counter()
        self.on_card = weakref.WeakSet()
        self.programs = set()
        self.traces = {}
        self.recording = None
        self.experimental = self._family(ttnn.experimental, *list(OURS)[:3])
        self.transformer = self._family(ttnn.transformer, "scaled_dot_product_attention")

    def __getattr__(self, name):
        member = getattr(ttnn, name)
        return partial(self._call, member, name) if hasattr(member, "golden_function") else member

    def _family(self, module, *names):
        calls = {name: partial(self._call, getattr(module, name), name) for name in names}
        return SimpleNamespace(**calls)

    def _call(self, operation, name, *arguments, **keywords):
        self._compile(name, *tensors_in([*arguments, *keywords.values()]))
        self.counts["calls"] += 1
        run = partial(compute, operation, name, arguments, keywords)
        result = self._hold(Tensor(run(), *form_of_result(name, arguments, keywords)))
        if self.recording is not None:
            self.recording.append((run, result))
        if keywords.get("return_weights_and_bias"):
            return result, (keywords["weight_tensor"], keywords.get("bias_tensor"))
        return result

    def _compile(self, name, *tensors):
        program = (name, *((tensor.shape, tensor.dtype, tensor.layout) for tensor in tensors))
        assert self.recording is None or program in self.programs, "compiling inside a capture"
        self.programs.add(program)

    def _hold(self, tensor):
        self.on_card.add(tensor)
        return tensor

    def _transfer(self, direction, tensor):
        assert self.recording is None, "a transfer inside a capture"
        self.counts[direction] += tensor.data.numel()
        return tensor

    def GetNumAvailableDevices(self):
        return 1

    def open_device(self, **options):
        self.counts["opened"] += 1
        return self

    def close_device(self, device):
        self.counts["closed"] += 1

    def arch(self):
        return ttnn.Arch.BLACKHOLE

    def compute_with_storage_grid_size(self):
        return ttnn.CoreCoord(11, 10)

    def num_program_cache_entries(self):
        return len(self.programs)

    def allocate_tensor_on_device(self, shape, dtype, layout, device):
        return self._hold(Tensor(torch.full(shape, torch.nan), dtype, layout))

    def to_device(self, tensor, device):
        return self._hold(self._transfer("stored", tensor))

    def to_dtype(self, tensor, dtype):
        return self._transfer("downloaded", tensor)

    def copy_host_to_device_tensor(self, source, target):
        self._assign(self._transfer("uploaded", source), target)

    def copy(self, source, target):
        self._compile("copy", source)
        self._assign(source, target)

    def _assign(self, source, target):
        assert (source.shape, source.dtype, source.layout) == (
            target.shape,
            target.dtype,
            target.layout,
        )
        target.data = source.data

    def begin_trace_capture(self, device, cq_id):
        self.recording = []
        return next(births)

    def end_trace_capture(self, device, trace, cq_id):
        self.counts["captures"] += 1
        self.traces[trace], self.recording = (self.recording, next(births)), None
        # A capture only records.
        self._ruin(result for _, result in self.traces[trace][0])

    def execute_trace(self, device, trace, cq_id, blocking):
        self.counts["replays"] += 1
        calls, end = self.traces[trace]
        self._ruin(tensor for tensor in self.on_card if tensor.birth > end)
        for run, result in calls:
            result.data = rounded(run(), result.dtype)

    def release_trace(self, device, trace):
        del self.traces[trace]

    def _ruin(self, tensors):
        for tensor in list(tensors):
            tensor.data = rounded(torch.full(tensor.shape, torch.nan), tensor.dtype)
