"""A user's kernels under `torch.compile` and `torch.export`."""

import dataclasses
import enum
import os
import subprocess
import sys
from typing import NamedTuple

import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt import Config, TensorDescriptor
from support.locations import ROOT

torch = pytest.importorskip("torch")


@pytest.fixture
def make(device):
    return lambda n: torch.arange(
        n, dtype=torch.float32, device="cpu" if device == "sim" else device
    )


@pytest.fixture
def compile_(device):
    # On the CPU, Inductor would spend most of a minute in a C++ compiler.
    backend = "aot_eager" if device == "sim" else "inductor"
    torch.compiler.reset()
    return lambda function, **options: torch.compile(
        function, **{"fullgraph": True, "backend": backend} | options
    )


@kernelopt.jit
def scale(x, out, copy, factor, n, BLOCK: tl.constexpr, COPIES: tl.constexpr = False):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i, i < n)
    tl.store(out + i, values * factor, i < n)
    if COPIES:
        tl.store(copy + i, values, i < n)


def cover(named):
    return (kernelopt.cdiv(named["n"], named["BLOCK"]),)


class Layer(torch.nn.Module):
    def __init__(self, copies=False):
        super().__init__()
        self.copies = copies

    def forward(self, x):
        out, copy = torch.empty_like(x), torch.zeros_like(x)
        scale[cover](x + 1, out, copy, 2.0, x.shape[0], 64, COPIES=self.copies, num_warps=2)
        return out + copy


@pytest.mark.parametrize("options", [{}, {"backend": "eager"}])
def test_one_graph_serves_every_size(compile_, make, options):
    layer = compile_(Layer(copies=True), dynamic=True, **options)
    assert torch.equal(layer(make(100)), 3 * make(100) + 3)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert torch.equal(layer(make(256)), 3 * make(256) + 3)


def test_a_warm_kernel_is_traced_while_compiles_are_forbidden(compile_, make):
    with kernelopt.warm_up():
        expected = Layer()(make(100))
    kernelopt.forbid_compiles()
    try:
        assert torch.equal(compile_(Layer())(make(100)), expected)
    finally:
        kernelopt.forbid_compiles(False)


def test_a_constexpr_that_changes_is_traced_again_and_writes_to_views_show(compile_, make):
    def in_place(x, block):
        scale[kernelopt.cdiv(50, block)](x[:50], x[50:], None, 3, 50, block)

    compiled = compile_(in_place)
    for block in (32, 64, 16):
        x = make(100)
        compiled(x, block)
        assert torch.equal(x, torch.cat([make(50), 3 * make(50)]))


@pytest.mark.parametrize(("copies", "strict"), [(False, False), (True, True)])
def test_an_exported_graph_knows_what_the_compiler_writes(make, copies, strict):
    shapes = ({0: torch.export.Dim("n", min=2)},)
    program = torch.export.export(Layer(copies), (make(100),), dynamic_shapes=shapes, strict=strict)
    (node,) = (x for x in program.graph.nodes if x.target is torch.ops.kernelopt.launch.default)
    assert [len(each) for each in node.args[:2]] == [1 + copies, 2 - copies]
    assert torch.equal(program.run_decompositions().module()(make(7)), Layer(copies)(make(7)))


def test_another_process_runs_an_exported_program(make, tmp_path):
    torch.export.save(torch.export.export(Layer(), (make(3),)), tmp_path / "layer.pt2")
    script = f"""
import torch, kernelopt.ops.pytorch
x = torch.ones(3, device="{make(1).device}")
assert torch.export.load("layer.pt2").module()(x).tolist() == [4, 4, 4]
"""
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path, env=variables)


def test_tuning_and_heuristics_choose_the_grid_and_the_writes(compile_, make):
    rules = kernelopt.heuristics({"COPIES": lambda named: named["n"] > 80})
    configs = [Config({"BLOCK": size}) for size in (-1, 16, 128)]
    tuned = kernelopt.autotune(configs, key=["n"])(rules(scale))

    def layer(x):
        out, copy = torch.zeros_like(x), torch.zeros_like(x)
        tuned[cover](x, out, copy, 2, len(x))
        return out + copy

    compiled = compile_(layer, dynamic=True)
    assert torch.equal(compiled(make(70)), 2 * make(70))
    assert torch.equal(compiled(make(90)), 3 * make(90))


class Sign(enum.IntEnum):
    MINUS = -1


class Pair(NamedTuple):
    source: object
    target: object


@dataclasses.dataclass(frozen=True)
class Settings:
    dtype: tl.dtype
    sign: Sign


@kernelopt.jit
def halve(x):
    return x / 2


def test_tuples_descriptors_and_constants_of_every_kind(compile_, make):
    @kernelopt.jit
    def apply(pair, function: tl.constexpr, SETTINGS: tl.constexpr, MODE: tl.constexpr):
        tl.static_assert(MODE == "round")
        values = function(pair.source.load([0])).to(SETTINGS.dtype)
        tl.store(pair.target + tl.arange(0, 32), values * SETTINGS.sign.value)

    def layer(x):
        out = torch.empty_like(x)
        pair = Pair(TensorDescriptor.from_tensor(x, [32]), out)
        apply.run(pair, halve, Settings(tl.int32, Sign.MINUS), grid=(1,), MODE="round")
        return out

    assert torch.equal(compile_(layer)(make(32)), -(make(32) // 2))


masked_copy = kernelopt.MLIRKernel(ROOT / "docs" / "examples" / "masked-copy.mlir")


class Copy(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        out = torch.empty_like(x)
        masked_copy[1](x, out)
        return out

    @staticmethod
    def backward(_, gradient):
        out = gradient.new_empty(gradient.shape)
        scale[1](gradient.contiguous(), out, None, 5, len(out), 16)
        return out


def test_a_kernel_in_the_dialect_traces_inside_a_custom_gradient(compile_, make):
    x = make(9).requires_grad_()
    result = compile_(lambda x: Copy.apply(x))(x)
    result.sum().backward()
    assert torch.equal(result, x) and (x.grad == 5).all()


def test_a_refusal_is_raised_while_tracing_and_a_fault_while_running(compile_, make):
    with pytest.raises(Exception, match=r"power of two|must be positive"):
        compile_(lambda x: scale[1](x, x, None, 2, 4, -1))(make(4))
    with pytest.raises(kernelopt.KernelFault, match="out-of-bounds"):
        compile_(lambda x: scale[1](x, x, None, 2, 5, 16))(make(4))
        kernelopt.synchronize()
