"""The emitters that come from ODS. The language's tests have MLIR parse what they spell."""

import inspect

import pytest

from kernelopt.frontend.buffers import Handle
from kernelopt.frontend.dialects import arith, kernel, math

A, B = Handle("%a", "f32"), Handle("%b", "f32")


def test_a_key_holds_all_that_tells_two_ops_apart():
    ops = [
        arith.addf(A, B),
        arith.addf(B, A),
        arith.subf(A, B),
        arith.addf(A, B, fastmath="contract"),
        arith.cmpf("olt", A, B),
        arith.cmpf("ole", A, B),
        math.exp(A),
        kernel.splat(A, "tensor<2xf32>"),
        kernel.splat(A, "tensor<4xf32>"),
    ]
    assert len({op.key for op in ops}) == len(ops)
    assert arith.addf(Handle("%a", "f32"), B).key == ops[0].key
    assert ops[3].spell() == "arith.addf %a, %b fastmath<contract> : f32"


@pytest.mark.parametrize("name", ["guard", "convert_layout", "async_dot", "ring_wait"])
def test_the_compilers_own_ops_have_none(name):
    assert not hasattr(kernel, name)


def test_nor_have_the_attributes_that_it_sets():
    parameters = inspect.signature(kernel.store).parameters
    assert "unordered" in parameters
    assert parameters.keys().isdisjoint({"zero_fill", "mask_shape", "vector_bits"})
