"""The rules of DLPack, PyTorch and JAX for those who take their tensors."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import kernelopt
from kernelopt import ops
from kernelopt.runtime import arguments
from support.launch_kernels import gather, make_add, put

add = make_add()


class Producer:
    """Exports a copy unless it is told not to, and may have nothing else to give."""

    def __init__(self, array, *, must_copy=False):
        self.array, self.must_copy = array, must_copy
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, *, max_version=None, copy=None):
        if copy is False and self.must_copy:
            raise BufferError("only a copy can be exported")
        return self.array.__dlpack__(max_version=max_version, copy=copy is None)


def test_a_copy_may_be_read_but_not_written():
    x, out = np.ones(4, np.float32), np.zeros(4, np.float32)
    add[1](Producer(x, must_copy=True), x, Producer(out), 4)
    assert out.tolist() == [2] * 4
    with pytest.raises(kernelopt.LaunchError, match="'out' can be exported only as a copy"):
        put[1](Producer(out, must_copy=True), 7)


def test_a_jax_array_is_only_an_input():
    array = type("Array", (Producer,), {"__module__": "jax"})(np.ones(4, np.float32))
    out = np.zeros(4, np.float32)
    add[1](array, array, out, 4)
    assert out.tolist() == [2] * 4
    with pytest.raises(kernelopt.LaunchError, match="'out' is a JAX array, which is immutable"):
        put[1](array, 7)


@pytest.mark.parametrize(
    ("is_cupy", "stream", "told", "own"),
    [
        (False, None, 1, None),
        (False, 0, 1, None),
        (False, 0x7000, 0x7000, None),
        (True, None, -1, 0x5000),
        (True, 0x5000, -1, 0x5000),
        (True, 0, 1, 0x5000),
    ],
)
def test_a_producer_is_told_the_stream_of_the_launch(monkeypatch, is_cupy, stream, told, own):
    class OnGpu:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, *, stream, **options):
            return stream

    cuda = SimpleNamespace(get_current_stream=lambda device: SimpleNamespace(ptr=0x5000))
    monkeypatch.setitem(sys.modules, "cupy", is_cupy and SimpleNamespace(ndarray=OnGpu, cuda=cuda))
    export = arguments.adapt(OnGpu(), "x", stream)
    assert (export.capsule, export.stream) == (told, own)


def test_only_written_tensors_get_a_new_version(torch):
    x, out = torch.ones(4), torch.zeros(8)
    add.measure(x, x, out, 4, grid=1)
    with pytest.raises(kernelopt.LaunchError):
        add[-1](x, x, out, 4)
    assert out._version == 0
    add[1](x, x, out[4:], 4)
    assert (x._version, out._version) == (0, 1)
    with pytest.raises(kernelopt.KernelFault):
        gather[1](x, torch.tensor([0, 9]), out, 2)
    assert out._version == 2


def test_autograd_objects_to_an_overwritten_tensor(torch):
    weight, saved = torch.ones(1, requires_grad=True), torch.ones(1)
    loss = (weight * saved).sum()
    put[1](saved.view(torch.int32), 7)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_an_inference_tensor_has_no_version_to_bump(torch):
    with torch.inference_mode():
        out = torch.zeros(1)
        put[1](out, 3)
    put[1](out, 7)
    assert out.item() == 7


def test_lazy_tensors_are_refused(torch):
    conjugate, out = torch.ones(4, dtype=torch.complex64).conj(), torch.zeros(4)
    for lazy, message in [
        (conjugate.imag, "is negated lazily"),
        (conjugate, "has an element type|cannot be read"),
        (torch._efficientzerotensor(4), "has no memory|cannot be read"),
    ]:
        with pytest.raises(kernelopt.LaunchError, match=f"'x' ({message})"):
            add[1](lazy, out, out, 4)


def test_modes_and_tracers_see_an_op(torch):
    from torch.fx.experimental.proxy_tensor import make_fx

    positions, seen = torch.tensor([[0, 1], [2, 3]], dtype=torch.int32), []

    class Watcher(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(str(function))
            return function(*args, **kwargs or {})

    def reduce(x):
        return ops.reduce_fused(x, None, positions)

    assert (make_fx(reduce)(torch.ones(4, 4))(torch.full((4, 4), 7.0)) == 14).all()
    with Watcher():
        assert (reduce(torch.ones(4, 4)) == 2).all()
        assert (reduce(np.ones((4, 4), np.float32)) == 2).all()
    assert sum(name.startswith("kernelopt.") for name in seen) == 1
