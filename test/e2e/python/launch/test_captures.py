"""A launch computes with the compile-time values as they are now, whatever Python calls equal."""

import dataclasses
import importlib
import math
import sys
import types

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt import frontend
from support.launch_kernels import put_constant

OFFSET = 10


def run(kernel, *arguments, count=1, dtype=np.float64):
    out = np.zeros(count, dtype)
    kernel[1](out, *arguments)
    return out.tolist()


def test_whatever_was_read_is_watched():
    factor, rounding, wrapped = 2, math.floor, tl.constexpr(1)
    table, sizes, members, array = {"a": 1, "b": [1]}, [1, 2], {1}, np.ones((2, 2), np.int32)
    other, config = {"c": 1}, kernelopt.Config({"A": 1})

    class Settings:
        bias = 1
        inner = types.SimpleNamespace(depth=1)
        hidden = 1

        @property
        def doubled(self):
            return (2 * self.bias,)

    def look():
        return Settings.hidden

    settings = Settings()

    @kernelopt.jit
    def read(out):
        values = (
            factor,
            rounding(1.5),
            wrapped,
            Settings.inner.depth,
            settings.doubled[0],
            table["a"],
            table["b"][0],
            other.get("d", 1),
            sum(sizes),
            2 in members,
            array[1][0],
            config.kwargs["A"],
            look(),
        )
        for i, value in enumerate(values):
            tl.store(out + i, value)

    def rebind(**values):
        nonlocal factor, rounding
        factor, rounding = values.get("factor", factor), values.get("rounding", rounding)

    changes = [
        (lambda: rebind(factor=7), 7),
        (lambda: rebind(rounding=math.ceil), 2),
        (lambda: setattr(wrapped, "value", 7), 7),
        (lambda: setattr(Settings.inner, "depth", 7), 7),
        (lambda: setattr(Settings, "bias", 7), 14),
        (lambda: table.update(a=7), 7),
        (lambda: table["b"].insert(0, 7), 7),
        (lambda: other.update(d=7), 7),
        (lambda: sizes.append(4), 7),
        (lambda: members.add(2), 1),
        (lambda: array.fill(7), 7),
        (lambda: config.kwargs.update(A=7), 7),
        (lambda: setattr(Settings, "hidden", 7), 7),
    ]
    expected = [2, 1, 1, 1, 2, 1, 1, 1, 3, 0, 1, 1, 1]
    out = np.zeros(len(expected))
    assert read[1](out) is read[1](out)
    assert out.tolist() == expected
    for position, (change, value) in enumerate(changes):
        change()
        expected[position] = value
        read[1](out)
        assert out.tolist() == expected


def test_what_cannot_change_is_not_watched():
    @dataclasses.dataclass(frozen=True)
    class Plan:
        sizes: tuple

    @kernelopt.jit
    def read(out, PLAN: tl.constexpr):
        tl.store(out + tl.arange(0, PLAN.sizes[0]), out.dtype.element_ty.primitive_bitwidth)

    arguments = [frontend.Tensor(tl.int32), frontend.Constant(Plan((4,)))]
    assert [each.key for each in frontend.lower(read, arguments).captures] == ["tl"]


def test_a_function_that_keeps_a_log_does_not_make_kernels_stale():
    log = []

    def double(number):
        log.append(number)
        return 2 * number

    @kernelopt.jit
    def read(out, N: tl.constexpr):
        tl.store(out, double(N))

    assert [run(read, n) for n in (1, 2, 1, 2)] == [[2], [4], [2], [4]]
    assert log == [1, 2]


def test_a_global_that_a_loop_assigns_becomes_a_variable():
    @kernelopt.jit
    def count(out):
        for i in range(2):
            for j in range(2):
                OFFSET += 1  # noqa: F823
                tl.store(out + 2 * i + j, OFFSET)

    @kernelopt.jit
    def wait(out):
        steps = 0
        while OFFSET < 20 and steps < 5:  # noqa: F823
            OFFSET, steps = 30, steps + 1  # noqa: F841
        tl.store(out, steps)

    assert run(count, count=4) == [11, 12, 13, 14]
    assert run(wait) == [1]


@dataclasses.dataclass(frozen=True, slots=True)
class Slotted:
    factor: object


@dataclasses.dataclass(frozen=True)
class Partial:
    factor: object = dataclasses.field(compare=False)


class Plain:
    def __init__(self, factor):
        self.factor = factor


@kernelopt.jit
def scale(out, PLAN: tl.constexpr):
    tl.store(out, (tl.program_id(0) + 2**30) * PLAN.factor)


@pytest.mark.parametrize("kind", [Slotted, Partial])
def test_equal_objects_with_different_fields_differ(kind):
    assert [run(scale, kind(factor)) for factor in (4, 4.0)] == [[0], [2**32]]
    assert scale[1](np.zeros(1), kind(4)) is scale[1](np.zeros(1), kind(4))


def test_a_constexpr_object_may_change():
    plan = Plain(0)
    assert run(scale, plan) == [0]
    plan.factor = 1
    assert run(scale, plan) == [2**30]


def test_the_arms_of_a_branch_keep_their_numbers():
    @kernelopt.jit
    def choose(out, n):
        tl.store(out, 0.0 if n > 0 else -0.0)
        tl.store(out + 1, 1.0 if n > 0 else 1e300)

    zero, large = run(choose, -5, count=2)
    assert (math.copysign(1, zero), large) == (-1, 1e300)


def test_numpy_scalars_are_constants_like_pythons():
    @kernelopt.jit
    def fill(out, SHAPE: tl.constexpr, N: tl.constexpr):
        tl.store(out + tl.arange(0, SHAPE[0]), N + N)

    assert run(fill, (np.int64(2),), np.int8(100), count=2) == [200, 200]
    zeros = [run(put_constant, np.float32(zero))[0] for zero in (0.0, -0.0)]
    assert np.signbit(zeros).tolist() == [False, True]


def test_a_class_of_tuple_keeps_its_methods():
    class Size(tuple):
        def count_elements(self):
            return math.prod(self)

    @kernelopt.jit
    def read(out, SIZE: tl.constexpr):
        tl.store(out, SIZE.count_elements())

    assert run(read, Size((2, 3))) == [6]


FACTORY = """
import kernelopt
import kernelopt.language as tl
def make():
    @kernelopt.jit
    def seven(out):
        tl.store(out, 3 + 4)
    return seven
"""


@pytest.mark.parametrize(
    ("edited", "is_refused"),
    [
        (FACTORY.replace("3 + 4", "3 - 4"), True),
        (FACTORY.replace("seven", "other") + FACTORY, True),
        ("\n\n" + FACTORY, True),
        (FACTORY + "LATER = 1\n", False),
        (FACTORY + "def unfinished(\n", False),
    ],
)
def test_a_kernel_is_not_compiled_from_edited_source(tmp_path, monkeypatch, edited, is_refused):
    path = tmp_path / "edited_kernels.py"
    path.write_text(FACTORY)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("edited_kernels")
    module = sys.modules.pop("edited_kernels")
    before = module.make()
    path.write_text(edited)
    assert run(before) == [7]
    if is_refused:
        with pytest.raises(kernelopt.CompileError, match="has changed since it was imported"):
            run(module.make())
    else:
        assert run(module.make()) == [7]
