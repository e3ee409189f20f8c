"""What the tests of every shipped op share.

Tests are written in NumPy. The `run` fixture calls an op on the simulator or, under
`--device=cuda`, on the GPU. The `torch` fixture is PyTorch, and `gpu` is the same but skips
without `--device=cuda`. Each `call` below takes no arguments and calls one or more ops.
"""

import contextlib
import sys
from unittest import mock

import ml_dtypes  # noqa: F401
import numpy as np
import pytest

import kernelopt
from kernelopt import ops
from kernelopt.ops.operators import record_launches
from kernelopt.ops.tensors import get_dtype, get_strides, is_tensor, is_torch


def map_tensors(convert, value):
    """Converts the tensors in nested tuples, lists, dictionaries and dataclasses."""
    if is_tensor(value):
        return convert(value)
    if isinstance(value, dict):
        return {key: map_tensors(convert, each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        members = [map_tensors(convert, each) for each in value]
        return type(value)(*members) if hasattr(value, "_fields") else type(value)(members)
    if hasattr(value, "__dataclass_fields__"):
        return type(value)(**map_tensors(convert, vars(value)))
    return value


def list_tensors(value):
    found = []
    map_tensors(found.append, value)
    return found


def _span(tensor):
    extents = zip(tensor.shape, get_strides(tensor), strict=True)
    return 0 if 0 in tensor.shape else 1 + sum((n - 1) * stride for n, stride in extents)


def to_torch(value, device="cpu"):
    """Copies arrays to PyTorch, keeping their strides and their misalignment."""
    import torch

    def convert(array):
        if is_torch(array):
            return array
        size, span = array.itemsize, _span(array)
        skipped = array.ctypes.data % 16 // size
        flat = np.zeros(skipped + span + 1, array.dtype)
        flat[skipped:-1] = np.lib.stride_tricks.as_strided(
            array.view(f"u{size}"), (span,), (size,)
        ).view(array.dtype)
        memory = torch.from_numpy(flat.view(np.uint8)).to(device)
        typed = memory.view(getattr(torch, get_dtype(array)))
        return typed.as_strided(array.shape, get_strides(array), skipped)

    return map_tensors(convert, value)


def to_numpy(value):
    """Copies PyTorch's tensors to NumPy, keeping their strides."""

    def convert(tensor):
        if not is_torch(tensor):
            return tensor
        size = tensor.element_size()
        bits = tensor.detach().view(getattr(sys.modules["torch"], f"int{8 * size}"))
        flat = bits.as_strided((_span(tensor),), (1,)).cpu().numpy().copy()
        strides = [size * stride for stride in tensor.stride()]
        array = np.lib.stride_tricks.as_strided(flat, tensor.shape, strides)
        return array.view(get_dtype(tensor))

    return map_tensors(convert, value)


def run_on(device, op, *args, **kwargs):
    """Calls `op` with arrays and gives arrays. Its writes to arguments and its faults show too."""
    if device == "sim":
        return op(*args, **kwargs)
    moved = to_torch((args, kwargs), device)
    result = op(*moved[0], **moved[1])
    kernelopt.synchronize()
    for array, tensor in zip(list_tensors((args, kwargs)), list_tensors(moved), strict=True):
        if array.flags.writeable:
            array[...] = to_numpy(tensor)
    return to_numpy(result)


def run_to_fault(device, op, *args, **kwargs):
    """As `run_on`, but gives the fault or None, and the writes of a launch that faults show too."""
    faults = []

    def call(*args, **kwargs):
        try:
            op(*args, **kwargs)
            kernelopt.synchronize()
        except kernelopt.KernelFault as fault:
            faults.append(fault)

    run_on(device, call, *args, **kwargs)
    return faults[0] if faults else None


def assert_same_bits(actual, expected):
    """Of two tensors, or two structures of them."""
    pairs = zip(list_tensors(to_numpy(actual)), list_tensors(to_numpy(expected)), strict=True)
    for number, (ours, theirs) in enumerate(pairs):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), f"result {number}"
        bits = f"u{ours.itemsize}"
        np.testing.assert_array_equal(ours.view(bits), theirs.view(bits), f"result {number}")


def assert_proved(call, tools):
    """Its kernels have no guard or race, and compile as exported, with no local memory."""
    with record_launches() as launches:
        call()
    assert {each.compile(guarded=True).report["guards"] for each in launches} == {0}
    for path in ops.export(tools.scratch / "exported", call):
        assert "guarded" not in path.read_text()
        assert ".local" not in tools.compile(path, "--races=error").expect().stdout


@contextlib.contextmanager
def _edited(function, old, new):
    assert function.src.count(old) == 1, f"{function.__name__} must say {old!r} exactly once"
    saved = dict(vars(function))
    function.src = function.src.replace(old, new)
    vars(function).pop("tree", None)
    try:
        yield
    finally:
        vars(function).clear()
        vars(function).update(saved)


def assert_refused(call, function, old, new, tag="out-of-bounds"):
    """With `old` replaced by `new` in a kernel or helper, one of its kernels does not compile."""
    with record_launches() as launches:
        call()
    with _edited(function, old, new), pytest.raises(kernelopt.CompileError) as refusal:
        for each in launches:
            # A dispatcher keeps what it has lowered, so the edit gets one of its own.
            with mock.patch.dict(vars(each.kernel)):
                vars(each.kernel).pop("_dispatcher", None)
                each.compile()
    assert refusal.value.tag == tag, str(refusal.value)


def assert_traces(device, op, *args, canonical=lambda result: result):
    """`torch.compile` takes `op` whole, and the results stay the same.

    `canonical` removes whatever the op leaves unspecified, such as an order.
    """
    import torch

    on_gpu = device == "cuda"
    args = to_torch(args, "cuda" if on_gpu else "cpu")
    torch.compiler.reset()
    # On the CPU, Inductor would spend most of a minute in a C++ compiler.
    compiled = torch.compile(op, fullgraph=True, backend="inductor" if on_gpu else "aot_eager")
    assert_same_bits(canonical(compiled(*args)), canonical(op(*args)))


def assert_repeatable(op, first, second, canonical=lambda result: result, times=100):
    """Two streams at once, and then two graphs at once, give the serial results every time.

    `first` and `second` are two tuples of arguments.
    """
    import torch

    def get_bytes(result):
        tensors = list_tensors(canonical(result))
        return torch.cat([each.flatten().contiguous().view(torch.uint8) for each in tensors])

    inputs = to_torch((first, second), "cuda")
    serial = [get_bytes(op(*args)) for args in inputs]
    streams = [torch.cuda.Stream() for _ in inputs]

    def repeat(calls):
        for _ in range(times):
            torch.cuda.synchronize()
            # Both streams wait for one delay, so that their kernels start together.
            torch.cuda._sleep(500_000)
            results = []
            for stream, call in zip(streams, calls, strict=True):
                stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(stream):
                    results.append(call())
            kernelopt.synchronize()
            for result, expected in zip(results, serial, strict=True):
                assert torch.equal(get_bytes(result), expected)
            # The next round gets this memory again, and must not find the answer in it.
            for each in list_tensors(results):
                each.view(getattr(torch, f"int{8 * each.element_size()}")).fill_(-86)

    def capture(args):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = op(*args)
        return lambda: (graph.replay(), result)[1]

    repeat([lambda args=args: op(*args) for args in inputs])
    repeat([capture(args) for args in inputs])
