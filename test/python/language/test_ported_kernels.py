"""The kernels that are benchmarked beside Triton, at small sizes against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ported_kernels
from ported_launches import Array, describe_launches


def swiglu(x, *_):
    gate, value = np.hsplit(x, 2)
    return gate / (1 + np.exp(-gate)) * value


def dropout(x, out, _, rate, *__):
    assert abs(np.mean(out == 0) - rate) < 0.02
    return np.where(out == 0, 0, x / (1 - rate))


def rms_norm(x, weight, *_):
    return x / np.sqrt(np.mean(x * x, 1, keepdims=True) + 1e-5) * weight


def rms_norm_backward(x, weight, dy, dx, *_):
    normal = rms_norm(x, 1)
    across = dy * weight - normal * np.mean(dy * weight * normal, 1, keepdims=True)
    assert_allclose(dx, across / np.sqrt(np.mean(x * x, 1, keepdims=True)), rtol=2e-3, atol=1e-3)
    return np.sum(dy * normal, 0, keepdims=True)


def layer_norm(x, weight, bias, *_):
    return rms_norm(x - x.mean(1, keepdims=True), weight) + bias


def softmax(x, *_):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


def cross_entropy(logits, labels, *_):
    return np.where(labels < 0, 0, -np.log(softmax(logits)[range(len(labels)), labels]))


def rope(x, cosines, sines, positions, *_):
    first, second = np.split(x, 2, 2)
    turned = (first + 1j * second) * (cosines + 1j * sines)[positions, None]
    return np.concatenate([turned.real, turned.imag], 2)


def scatter_add(x, ids, *_):
    sums = np.zeros_like(x)
    np.add.at(sums, ids, x)
    return sums


def quantize(x, codes, *_):
    groups = np.pad(x.ravel(), (0, -x.size % 128)).reshape(-1, 128)
    scales = abs(groups).max(1) / 448
    exponent, fraction = (codes.astype(int) >> 3) & 15, codes & 7
    sizes = np.where(exponent, (8 + fraction) * 2.0 ** (exponent - 10), fraction * 2.0**-9)
    decoded = np.where(codes & 128, -sizes, sizes).ravel() * scales.repeat(128)[: x.size]
    assert_allclose(decoded, x.ravel(), rtol=1 / 16, atol=scales.max() / 1024)
    return scales


#: From a kernel's arguments after the launch, what its last output should be.
REFERENCES = {
    "add": lambda x, y, *_: x + y,
    "swiglu": swiglu,
    "dropout": dropout,
    "rms_norm": rms_norm,
    "rms_norm_backward": rms_norm_backward,
    "layer_norm": layer_norm,
    "softmax": softmax,
    "cross_entropy": cross_entropy,
    "rope": rope,
    "gather_rows": lambda table, ids, *_: table[ids],
    "scatter_add": scatter_add,
    "transpose": lambda x, *_: x.T,
    "quantize": quantize,
    "cumulative_sum": lambda x, *_: x.cumsum(1),
    "argmax": lambda x, *_: x.argmax(1),
    "column_sums": lambda x, *_: x.sum(0, keepdims=True),
}


def make_argument(description, rng):
    if not isinstance(description, Array):
        return description
    shape, dtype, bounds, is_output = description
    if is_output:
        return np.zeros(shape, dtype)
    return (rng.integers(*bounds, shape) if bounds else rng.normal(size=shape)).astype(dtype)


def widen(value):
    is_float = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    return value.astype(np.float64) if is_float else value


@pytest.mark.parametrize("size", [(16, 1040), (7, 2101)], ids=["aligned", "odd"])
@pytest.mark.parametrize("name", describe_launches(1, 1))
def test_a_ported_kernel_matches_numpy(name, size):
    launch = describe_launches(*size)[name]
    rng = np.random.default_rng(0)
    arguments = [make_argument(each, rng) for each in launch.arguments]
    getattr(ported_kernels, name)[launch.grid](*arguments, num_warps=launch.num_warps)

    pairs = zip(arguments, launch.arguments, strict=True)
    out = [value for value, each in pairs if isinstance(each, Array) and each.is_output][-1]
    tolerance = 2e-3 if out.dtype == np.float16 else 2e-5
    expected = REFERENCES[name](*map(widen, arguments))
    assert_allclose(out, expected, rtol=tolerance, atol=tolerance * np.std(expected))
