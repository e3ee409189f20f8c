"""What a flat pointer may reach: its tensor's span, or its storage."""

import pickle
import types

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def copy(x, out, step):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.load(x + i * step))


@kernelopt.jit(bounds="storage")
def read_on(x, out):
    """The tensor's first element and its length, and the bytes of the element after its last."""
    tl.store(out, tl.load(tl.global_ptr(x, (0,)), x.shape[0] > 0))
    tl.store(out + 1, x.shape[0])
    tl.store(out + 2, tl.load((x + x.shape[0]).to(tl.pointer_type(tl.int8))))


@pytest.mark.parametrize("start", [0, 3, 4])
def test_a_zero_or_negative_stride_gives_the_storage(start):
    x, out = np.arange(16, dtype=np.float32), np.zeros(8, np.float32)
    copy[1](np.broadcast_to(x[start : start + 1], 8), out, 1)
    assert out.tolist() == list(range(start, start + 8))
    copy[1](x[start + 7 : start + 5 : -1], out, -1)
    assert out.tolist() == list(range(start + 7, start - 1, -1))
    with pytest.raises(kernelopt.KernelFault, match=r"index -\d, extent 16"):
        copy[1](x[start + 1 :: -1], out, -1)


def test_a_new_axis_of_numpy_does_not():
    x = np.arange(16, dtype=np.float32)
    with pytest.raises(kernelopt.KernelFault, match="extent 4"):
        copy[1](x[:4, None], x[8:], 1)


@pytest.mark.parametrize("start", [0, 3, 4])
def test_a_kernel_may_ask_for_the_storage_and_keep_the_shape(start):
    x, out = np.arange(16, dtype=np.int32), np.zeros(3, np.int32)
    pickle.loads(pickle.dumps(read_on))[1](x[start : start + 5], out)
    assert out.tolist() == [start, 5, start + 5]
    with pytest.raises(kernelopt.KernelFault):
        read_on[1](x[start:], out)
    with pytest.raises(kernelopt.LaunchError, match="'x' has a negative stride"):
        read_on[1](x[::-1], out)
    with pytest.raises(ValueError, match="'span' or 'storage', not 'all'"):
        kernelopt.jit(copy.fn, bounds="all")


def test_an_object_that_only_points_into_a_storage(torch):
    x, out = torch.arange(16.0), torch.zeros(8)

    def point(offset, **members):
        members = members or {"untyped_storage": x.untyped_storage}
        address = x.data_ptr() + 4 * offset
        return types.SimpleNamespace(dtype=x.dtype, data_ptr=lambda: address, **members)

    inner = types.SimpleNamespace(other=torch.ones(16), data=x)
    for pointer in (point(9), point(9, base=x), point(9, storage=inner)):
        out.zero_()
        copy[1](pointer, out, -1)
        assert out.tolist() == list(range(9, 1, -1))
    with pytest.raises(kernelopt.KernelFault, match="index 16, extent 16"):
        copy[1](point(9), out, 1)
    for kernel, arguments, complaint in [
        (copy, (point(17), out, 1), "points outside its storage"),
        (copy, (point(0, base=None), out, 1), "its bounds are unknown"),
        (copy, (point(0, data=torch.ones(2)), out, 1), "its bounds are unknown"),
        (read_on, (point(0), out), "is only a pointer"),
    ]:
        with pytest.raises(kernelopt.LaunchError, match=complaint):
            kernel[1](*arguments)


def test_a_restrided_column_of_pytorch(torch):
    x, out = torch.arange(16.0), torch.zeros(8)
    copy[1](x.as_strided((2, 1), (1, 0)), out, 2)
    assert torch.equal(out, x[::2])
